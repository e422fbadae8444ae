"""The command line of axdsp-lsl."""

from __future__ import annotations

import argparse
import itertools
import logging
import math
import os
import signal
import sys
from pathlib import Path

import numpy as np

import axdsp

_EXAMPLE = """example:
  axdsp-lsl --type EEG -p "common_rereference | butterworth_filter(order=4, cuton=1, cutoff=40)"
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "axdsp-lsl",
        description="Runs a Lab Streaming Layer stream through a pipeline, and publishes each output.",
        epilog=_EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--name", help="read the stream of this name")
    source.add_argument("--type", help="read the only stream of this type")
    pipeline = parser.add_mutually_exclusive_group(required=True)
    pipeline.add_argument("-p", "--pipeline", metavar="TEXT")
    pipeline.add_argument("-f", "--file", type=Path, help="read the pipeline from this file")
    add = parser.add_argument
    add("--array", action="append", default=[], metavar="NAME=FILE", help="a .npy that the pipeline names")
    add("--prefix", help="call the new streams PREFIX-OUTPUT (default: the input's name)")
    add("--server", action="append", metavar="URL", help="repeat for failover (default: a private server)")
    add("--tls-ca", metavar="FILE", help="trust this authority; a token is read from AXDSP_TOKEN")
    add("--gap-tolerance", type=float, metavar="SECONDS", help="reset when the stamps jump by more")
    add("--dejitter", action="store_true", help="smooth the input's time stamps")
    add("--wait", type=float, default=30, metavar="SECONDS", help="for the stream to appear (default: 30)")
    add("--version", action="version", version=f"%(prog)s {axdsp.__version__}")
    return parser


def _run(arguments: argparse.Namespace) -> None:
    from axdsp.lsl import bridge

    text = arguments.file.read_text(encoding="utf-8-sig") if arguments.file else arguments.pipeline
    arrays = {name: np.load(path) for name, _, path in (item.partition("=") for item in arguments.array)}
    tls = axdsp.Tls(arguments.tls_ca) if arguments.tls_ca else None
    with (
        axdsp.connect(arguments.server, token=os.environ.get("AXDSP_TOKEN"), tls=tls) as client,
        client.open(text, arrays, gap_tolerance=arguments.gap_tolerance) as session,
    ):
        wanted = ("name", arguments.name) if arguments.name is not None else ("type", arguments.type)
        outlets: dict[str, bridge.Outlet] = {}
        for wait in itertools.chain([arguments.wait], itertools.repeat(math.inf)):
            inlet = bridge.Inlet(bridge.find_stream(*wanted, wait, session), arguments.dejitter)
            for name, layout in client.check(text, inlet.example(), arrays).outputs.items():
                outlet = bridge.Outlet(f"{arguments.prefix or inlet.name}-{name}", inlet, layout)
                if name not in outlets or outlets[name].source_id != outlet.source_id:
                    outlets[name] = outlet
                    outlet.publish()
                    print(f"publishing {outlet}", flush=True)
            bridge.run(inlet, session, outlets)


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    if not all("=" in item for item in arguments.array):
        parser.error("--array takes NAME=FILE")
    logging.basicConfig(format="axdsp-lsl: %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _run(arguments)
    except KeyboardInterrupt:
        return 0
    except ModuleNotFoundError as error:
        print(f"axdsp-lsl: {error}; pip install 'axdsp[lsl]'", file=sys.stderr)
    except (axdsp.Error, OSError, ValueError, RuntimeError) as error:
        print(f"axdsp-lsl: {error}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
