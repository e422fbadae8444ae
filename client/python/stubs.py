"""Generates the package's protobuf stubs. The wheel's build and the tests both run this."""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGE = Path("axdsp", "v1")
STUB_DIRECTORY = HERE / "src" / PACKAGE
SCHEMA_ROOT = HERE.parents[1] / "proto"


def generate() -> None:
    """Brings src/axdsp/v1 up to date. Several processes may call this at once."""
    schemas = sorted((SCHEMA_ROOT / PACKAGE).glob("*.proto"))
    stamp = STUB_DIRECTORY / "schema.sha256"
    if not schemas:
        if stamp.exists():  # A source archive has the stubs and no schema.
            return
        raise FileNotFoundError(f"no .proto files in {SCHEMA_ROOT / PACKAGE}; build from a whole checkout")

    sources = [metadata.version("grpcio-tools").encode(), *(schema.read_bytes() for schema in schemas)]
    digest = hashlib.sha256(b"\0".join(sources)).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return

    STUB_DIRECTORY.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=STUB_DIRECTORY) as scratch:
        outputs = [f"--{kind}_out={scratch}" for kind in ("python", "pyi", "grpc_python")]
        command = [sys.executable, "-m", "grpc_tools.protoc", f"-I{SCHEMA_ROOT}", *outputs]
        subprocess.run([*command, *map(str, schemas)], check=True)
        made = Path(scratch, PACKAGE)
        (made / "__init__.py").write_text('"""Stubs generated from the axdsp.v1 schema."""\n')
        (made / stamp.name).write_text(digest)
        # Each file appears whole and the stamp comes last, so racing callers need no lock.
        for path in sorted(made.iterdir(), key=lambda path: path.name == stamp.name):
            os.replace(path, STUB_DIRECTORY / path.name)


if __name__ == "__main__":
    generate()
