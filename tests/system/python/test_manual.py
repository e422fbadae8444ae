"""The Python snippets in the manual run."""

import re

import pytest

from support import paths

PAGES = [paths.ROOT / "docs" / "python.md", paths.ROOT / "client" / "python" / "README.md"]
SNIPPETS = [
    code for page in PAGES for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
]


@pytest.mark.parametrize("index", range(len(SNIPPETS)))
def test_a_snippet_runs(monkeypatch, index):
    monkeypatch.setenv("AXDSP_SERVER_PROGRAM", str(paths.SERVER))
    exec(SNIPPETS[index], {"__name__": "snippet"})
