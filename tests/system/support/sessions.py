"""Sessions at the level of the protocol, over any client that has call(**request)."""

import os

import grpc

from axdsp.v1 import service_pb2
from support.raw import chunk, header
from support.traffic import FILTER, noise

LABELS = ["c0", "c1", "c2", "c3"]
ROWS = 20
_CODE_NAMES = {code.value[0]: code.name for code in grpc.StatusCode}


def accepted(response):
    """The response within a StreamResponse. Fails the test on an error."""
    assert not response.HasField("error"), response.error
    return getattr(response, response.WhichOneof("response"))


def refused(response, code, reason, *words):
    """Asserts that a StreamResponse is this error and names these words. Returns the Error."""
    error = response.error
    assert (_CODE_NAMES[error.code], error.reason) == (code, reason), str(response)[:600]
    assert all(word in error.message for word in words), error.message
    return error


def piece(index, **changes):
    """Chunk number `index` of one endless four-channel stream."""
    return chunk(noise(ROWS, seed=index), **({"offset": index * ROWS / 1000, "labels": LABELS} | changes))


def opening(text=FILTER, **options):
    """An OpenRequest for a new session, with an open_id."""
    return service_pb2.OpenRequest(open_id=os.urandom(16), pipeline={"text": text}, options=options)


def restoring(snapshot):
    return {"restore": {"data": snapshot}}


def data_of(response):
    """All the samples in the response to a process request."""
    return b"".join(each.dense for output in accepted(response).outputs for each in output.chunks)


class Session:
    """Fills in headers, and numbers each change with the next free number."""

    def __init__(self, client, response):
        self.client = client
        self.opened = accepted(response)
        self.next_sequence = self.opened.next_sequence

    @classmethod
    def open(cls, client, text=FILTER, **options):
        return cls(client, client.call(open=opening(text, **options)))

    @classmethod
    def restore(cls, client, snapshot):
        return cls(client, client.call(open=restoring(snapshot)))

    def header(self, sequence=0, **fields):
        return header(self.opened, sequence, **fields)

    def ask(self, call, sequence=0, **fields):
        return self.client.call(**{call: {"header": self.header(sequence), **fields}})

    def change(self, call, **fields):
        response = self.ask(call, self.next_sequence, **fields)
        self.next_sequence += not response.HasField("error")
        return response

    def process(self, message):
        return self.change("process", chunk=message)

    def run(self, indices):
        """The output for these pieces of the stream."""
        return [data_of(self.process(piece(index))) for index in indices]

    def resume(self, **fields):
        return self.ask("open", resume={}, **fields)

    def snapshot(self):
        part = accepted(self.ask("snapshot")).part
        assert len(part.data) == part.total_size
        return part.data

    def close(self):
        accepted(self.ask("close"))


def every_call(session):
    """The fields of one sound request of each kind, for a FILTER session that has run piece 0."""
    stage = "butterworth_filter"
    state = accepted(session.ask("read_state", stage=stage)).state
    return {
        "process": {"chunk": piece(1)},
        "update": {"updates": [{"stage": stage, "settings": [{"name": "cutoff", "value": {"number": 150}}]}]},
        "reset": {"stage": stage},
        "load_state": {"stage": stage, "state": state},
        "read_state": {"stage": stage},
        "snapshot": {},
        "ping": {},
        "open": {"resume": {}},
        "close": {},
        "check": {"pipeline": {"text": FILTER}},
        "list_processors": {"name": stage},
        "get_server_info": {},
    }
