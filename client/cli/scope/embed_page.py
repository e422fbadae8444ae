"""Turns the page's files into the C table that page_files.h declares: embed_page.py OUTPUT FILE..."""

import sys
from pathlib import Path

TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

rows = []
for path in map(Path, sys.argv[2:]):
    content = path.read_bytes()
    numbers = ",".join(map(str, content))
    name = "" if path.name == "index.html" else path.name
    kind = f"{TYPES[path.suffix]}; charset=utf-8"
    rows.append(f'{{"{name}", "{kind}", {len(content)}, (const unsigned char[]){{{numbers}}}}},\n')
Path(sys.argv[1]).write_text(
    f'#include "cli/scope/page_files.h"\nconst ax_page_file ax_page_files[] = {{\n{"".join(rows)}{{0}}}};\n'
)
