"""Runs clang-tidy once on each of the repository's C files that a build compiles."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def own_commands(build: Path) -> dict[Path, dict[str, str]]:
    """One command for each file that is not generated, though a kernel is compiled many times."""
    commands: dict[Path, dict[str, str]] = {}
    for command in json.loads((build / "compile_commands.json").read_text()):
        source = (Path(command["directory"]) / command["file"]).resolve()
        if build not in source.parents:
            commands.setdefault(source, command)
    return commands


def is_clean(database: str, source: Path) -> bool:
    result = subprocess.run(["clang-tidy", "--quiet", "-p", database, source], capture_output=True, text=True)
    if result.returncode:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    commands = own_commands(Path(sys.argv[1]).resolve())
    sources = [source for source in commands if any(part in str(source) for part in sys.argv[2:] or [""])]
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        (Path(database) / "compile_commands.json").write_text(json.dumps(list(commands.values())))
        results = list(pool.map(lambda source: is_clean(database, source), sources))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
