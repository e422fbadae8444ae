"""Writes inputs for the fuzz targets to start from, each into the folder of its target's name."""

import os
import random
import sys
from pathlib import Path

import axdsp
from support import paths


def pipeline_text(client):
    return [example.encode() for processor in client.processors() for example in processor.examples]


def engine(client):
    generator = random.Random(1)
    return [
        bytes([0, i]) + generator.randbytes(100) for i in range(len(client.processors())) for _ in range(3)
    ]


TARGETS = [pipeline_text, engine]


def main(corpus):
    os.environ["AXDSP_SERVER_PROGRAM"] = str(paths.SERVER)
    with axdsp.connect() as client:
        for target in TARGETS:
            folder = corpus / target.__name__
            for number, seed in enumerate(target(client) if folder.is_dir() else []):
                (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
