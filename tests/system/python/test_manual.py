"""The Python snippets in the manual run."""

import re

import numpy as np
import pytest
from google.protobuf import text_format

from axdsp.v1.service_pb2 import StreamRequest
from support import paths
from support.frames import FrameClient

PAGES = [
    paths.ROOT / "docs" / "python.md",
    paths.ROOT / "docs" / "ezmsg.md",
    paths.ROOT / "client" / "python" / "README.md",
]
SNIPPETS = [
    code for page in PAGES for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
]


@pytest.mark.parametrize("index", range(len(SNIPPETS)))
def test_a_snippet_runs(monkeypatch, index):
    monkeypatch.setenv("AXDSP_SERVER_PROGRAM", str(paths.SERVER))
    exec(SNIPPETS[index], {"__name__": "snippet"})


def test_the_whole_exchange_for_other_languages_works(server):
    page = (paths.ROOT / "docs" / "writing-a-client.md").read_text()
    opening, processing, closing = re.findall(r"```textproto\n(.*?)```", page, re.DOTALL)
    with FrameClient(server.url) as client:

        def call(text):
            ((field, request),) = text_format.Parse(text, StreamRequest()).ListFields()
            return client.call(**{field.name: request})

        session_id = call(opening).open.session_id
        reply = call(processing.replace('"ID"', f'"{session_id}"'))
        assert np.frombuffer(reply.process.outputs[0].chunks[0].dense, "<f4").tolist() == [1, 2, 3, 4]
        assert call(closing.replace('"ID"', f'"{session_id}"')).HasField("close")
