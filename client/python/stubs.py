"""Generates the package's protobuf stubs, in src/axdsp/v1 or a folder that is named."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGE = Path("axdsp", "v1")
STUB_DIRECTORY = HERE / "src" / PACKAGE
SCHEMA_ROOT = HERE.parents[1] / "proto"

# Generated code demands libraries as new as its generator, though this schema needs nothing new of them.
# Without these parts it is what their older releases generate. It is tested on the oldest that we declare.
DEMANDS = re.compile(
    r"""^from\ google\.protobuf\ import\ runtime_version.*?\n
      | ^_runtime_version\.Validate.*?^\)\n
      | ^GRPC_GENERATED_VERSION.*?^\ {4}\)\n
      | \s*_registered_method=True
      | ^\ +server\.add_registered_method_handlers.*?\n""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


def generate(directory: Path = STUB_DIRECTORY) -> None:
    """Brings the folder up to date. Several processes may call this at once."""
    schemas = sorted((SCHEMA_ROOT / PACKAGE).glob("*.proto"))
    stamp = directory / "schema.sha256"
    if not schemas:
        if stamp.exists():  # A source archive has the stubs and no schema.
            return
        raise FileNotFoundError(f"no .proto files in {SCHEMA_ROOT / PACKAGE}; build from a whole checkout")

    sources = [metadata.version("grpcio-tools").encode(), *map(Path.read_bytes, [Path(__file__), *schemas])]
    digest = hashlib.sha256(b"\0".join(sources)).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return

    directory.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        outputs = [f"--{kind}_out={scratch}" for kind in ("python", "pyi", "grpc_python")]
        command = [sys.executable, "-m", "grpc_tools.protoc", f"-I{SCHEMA_ROOT}", *outputs]
        subprocess.run([*command, *map(str, schemas)], check=True)
        made = Path(scratch, PACKAGE)
        for path in made.glob("*.py"):
            path.write_text(DEMANDS.sub("", path.read_text("utf-8")), "utf-8")
        (made / "__init__.py").write_text('"""Stubs generated from the axdsp.v1 schema."""\n')
        (made / stamp.name).write_text(digest)
        # Each file appears whole and the stamp comes last, so racing callers need no lock.
        for path in sorted(made.iterdir(), key=lambda path: path.name == stamp.name):
            os.replace(path, directory / path.name)


if __name__ == "__main__":
    generate(*map(Path, sys.argv[1:]))
