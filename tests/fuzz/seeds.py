"""Writes inputs for the fuzz targets to start from, each into the folder of its target's name."""

import os
import random
import sys
from pathlib import Path

import axdsp
from support import fixtures, paths


def pipeline_text(client):
    return [example.encode() for processor in client.processors() for example in processor.examples]


def engine(client):
    generator = random.Random(1)
    return [
        bytes([0, i]) + generator.randbytes(100) for i in range(len(client.processors())) for _ in range(3)
    ]


def snapshot(client):
    with client.open("ewma | diff", max_streams=2, non_finite="hold", gap_tolerance=1) as session:
        fixtures.feed(session, fixtures.PAST)
        session.load_state("ewma", session.read_state("ewma"), key="later")
        return [session.snapshot(), *(fixtures.path_of(name).read_bytes() for name in fixtures.pipelines())]


def token(_):
    claims = b'{"sub":"a","aud":"b","exp":"2030-01-01T00:00:00.5+01:00","nbf":"2020-02-29T23:59:60Z"}'
    return [claims, b"v4.public." + b"A" * 120 + b".e30"]


TARGETS = [pipeline_text, engine, snapshot, token]


def main(corpus):
    os.environ["AXDSP_SERVER_PROGRAM"] = str(paths.SERVER)
    with axdsp.connect() as client:
        for target in TARGETS:
            folder = corpus / target.__name__
            for number, seed in enumerate(target(client) if folder.is_dir() else []):
                (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
