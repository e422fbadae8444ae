"""Checks the shape of the C code: which folder includes which, circles, and names used twice."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from os.path import commonpath
from pathlib import Path, PurePosixPath

Sources = Mapping[PurePosixPath, str]
Include = tuple[PurePosixPath, PurePosixPath]

PROTO = ["proto/codec", "proto/link", "proto/auth", "proto/usage"]

# Each layer may include its own files, the layers that it points to, and whatever those may include.
# A star makes a layer of each folder, so that one family of stages cannot include another.
ARROWS = {
    "proto/base": [],
    "proto/array": ["proto/base"],
    "proto/codec": ["proto/array"],
    "proto/link": ["proto/array"],
    "proto/auth": ["proto/array"],
    "proto/usage": ["proto/array"],
    "processors/api": PROTO,
    "processors/numerics": PROTO,
    "processors/support": ["processors/api", "processors/numerics"],
    "processors/stages/*": ["processors/support"],
    "processors/engine": ["processors/api", "processors/numerics"],
    "processors/host": ["processors/engine", "processors/stages/*"],
    "processors/plugins/*": ["processors/api"],
    "server/platform": PROTO,
    "server/service": ["server/platform", "processors/host"],
    "server/net": ["server/service"],
    "server/fronts": ["server/net"],
    "server/main.c": ["server/fronts"],
    "client/include": [],
    "client/lib/common": ["client/include", *PROTO],
    "client/lib/remote": ["client/lib/common"],
    "client/lib/embedded": ["client/lib/common", "processors/host"],
    "client/lib/api": ["client/lib/remote", "client/lib/embedded"],
    "client/formats": ["client/include", *PROTO],
    "client/cli": ["client/formats"],
    "client/python": ["client/lib/api"],
}

# These configure a library's header, so each file that includes it defines them.
LIBRARY_SWITCHES = re.compile(r"XXH_|PCRE2_|PY_|Py_|NPY_|_[A-Z_]+_SOURCE$")
# Every stage has these two private types, as docs/adding-a-processor.md shows.
STAGE_TYPES = {"settings", "instance"}

COMMENT_OR_STRING = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
DEFINITIONS = [
    re.compile(pattern, re.MULTILINE | re.DOTALL)
    for pattern in (
        r"^\s*#\s*define\s+(\w+)",
        r"\b(?:struct|union|enum)\s+(\w+)\s*\{",
        r"^typedef\s+(?:struct|union|enum)[\w\s]*\{(?:[^\n]*?|[^\n}]*\n.*?^)\}\s*(\w+)\s*;",
        r"^typedef\s[^;{(]*\(\s*\*?\s*(\w+)\s*\)\s*\(",
        r"^typedef\s+\w+\b[^;{(]*?\b(\w+)\s*\((?!\s*[*(])",
        # A function that is not static, since a wheel links all of the layers into one program.
        r"^(?!static|typedef)[a-z][\w *]*?\b(?!main\b)([a-z_]\w+)\([^;{}]*\)\n\{",
        # "typedef struct name name;" only announces a type.
        r"^typedef\s+(?!(?:struct|union)\s+(?P<tag>\w+)\s+(?P=tag)\s*;)[^;{(]*?(\w+)\s*(?:\[[^;]*|__attribute__[^;]*)?;",
    )
]


def read_product(root: Path) -> Sources:
    """The C files that are neither tests nor examples."""
    return {
        PurePosixPath(path.relative_to(root)): path.read_text()
        for top in ("proto", "processors", "server", "client")
        for path in sorted((root / top).rglob("*.[ch]"))
        if "examples" not in path.relative_to(root).parts
    }


def includes(sources: Sources) -> Iterator[Include]:
    """Who includes whom. Of several files that a name could mean, it means the nearest."""
    by_name = defaultdict(list)
    for path in sources:
        by_name[path.name].append(path)
    for path, text in sources.items():
        for name in INCLUDE.findall(text):
            ending = "/" + name.replace("../", "")
            found = [other for other in by_name[PurePosixPath(name).name] if f"/{other}".endswith(ending)]
            if found and (f'"{name}"' in text or name.startswith("axdsp")):
                yield path, max(found, key=lambda other: len(commonpath([other, path])))


def layer_of(path: PurePosixPath) -> tuple[str, PurePosixPath] | None:
    """The row of ARROWS that holds a file, and the folder that it stands for there."""
    for folder in (path, *path.parents):
        for row in (str(folder), f"{folder.parent}/*"):
            if row in ARROWS:
                return row, folder
    return None


def reachable(row: str) -> set[str]:
    return {further for below in ARROWS[row] for further in (below, *reachable(below))}


def against_the_arrows(sources: Sources, edges: list[Include]) -> Iterator[str]:
    for folder in sorted({path.parent for path in sources if not layer_of(path)}):
        yield f"layer: {folder} has files that are in no layer"
    for path, header in edges:
        above, below = layer_of(path), layer_of(header)
        if above and below and above != below and below[0] not in reachable(above[0]):
            yield f"arrow: {path} includes {header}"


def circles(kind: str, edges: Mapping[Include, Include]) -> Iterator[str]:
    """Edges lead from node to node, and each has an include that causes it."""
    graph = defaultdict(set)
    for start, end in edges:
        if start != end:
            graph[start].add(end)
    while True:
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            nodes = error.args[1][::-1]
        steps = list(pairwise(nodes))
        yield f"circle of {kind}: " + ", ".join("{} includes {}".format(*edges[step]) for step in steps)
        graph[steps[0][0]].remove(steps[0][1])


def defined_twice(sources: Sources) -> Iterator[str]:
    """One file may define a name in several branches of an #if."""
    files = defaultdict(set)
    for path, text in sources.items():
        code = COMMENT_OR_STRING.sub(" ", text)
        for pattern in DEFINITIONS:
            for match in pattern.finditer(code):
                name = match.groups()[-1]
                if not (name in STAGE_TYPES and path.parts[0] == "processors" and path.suffix == ".c"):
                    files[name].add(str(path))
    for name, paths in sorted(files.items()):
        if len(paths) > 1 and not LIBRARY_SWITCHES.match(name):
            yield f"name: {name} is defined in {', '.join(sorted(paths))}"


def named_alike(sources: Sources) -> Iterator[str]:
    files = defaultdict(list)
    for path in sources:
        files[path.name].append(str(path))
    for name, paths in sorted(files.items()):
        if len(paths) > 1 and name != "main.c":
            yield f"file name: {', '.join(paths)}"


def findings(sources: Sources) -> list[str]:
    """A module is a .c file with its .h."""
    edges = list(includes(sources))
    return [
        *against_the_arrows(sources, edges),
        *circles("folders", {(a.parent, b.parent): (a, b) for a, b in edges}),
        *circles("modules", {(a.with_suffix(""), b.with_suffix("")): (a, b) for a, b in edges}),
        *defined_twice(sources),
        *named_alike(sources),
    ]


if __name__ == "__main__":
    found = findings(read_product(Path.cwd()))
    print(*found, f"{len(found)} findings", sep="\n")
    sys.exit(bool(found))
