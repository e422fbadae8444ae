"""The command line of axdsp-lsl."""

from __future__ import annotations

import argparse
import functools
import logging
import os
import signal
import sys
from pathlib import Path
from typing import Any

import numpy as np

import axdsp
from axdsp._bridging import LastingSession, Recipe, log_event
from axdsp._core import connecting
from axdsp._transport.runtimes import BlockingRuntime, run_to_end
from axdsp.lsl.buffers import small_reserves

_EXAMPLE = """examples:
  axdsp-lsl --type EEG -p "common_rereference | butterworth_filter(order=4, cuton=1, cutoff=40)"
  axdsp-lsl --type EEG --markers cues -p "inputs x, t; (x, t) | sampler(buffer_dur=2, period=[-0.2, 0.8])"

Streams go to the pipeline's inputs in order. To choose, write INPUT=STREAM, as in --name left=cap-1.
"""


def _pair(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise argparse.ArgumentTypeError(f"{text!r} lacks its =")
    return name, value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "axdsp-lsl",
        description="Runs Lab Streaming Layer streams through a pipeline, and publishes each output.",
        epilog=_EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    for field, metavar, meaning in (
        ("name", "NAME", "read the stream of this name; repeat for several inputs"),
        ("type", "TYPE", "read the only stream of this type"),
        ("markers", "NAME", "read the stream of this name as triggers"),
    ):
        tagged = functools.partial(lambda field, value: (field, value), field)
        add(f"--{field}", action="append", dest="streams", type=tagged, metavar=metavar, help=meaning)
    pipeline = parser.add_mutually_exclusive_group(required=True)
    pipeline.add_argument("-p", "--pipeline", metavar="TEXT")
    pipeline.add_argument("-f", "--file", type=Path, help="read the pipeline from this file")
    pairs: dict[str, Any] = {"action": "append", "default": [], "type": _pair}
    add("--array", **pairs, metavar="NAME=FILE", help="a .npy that the pipeline names")
    add("--prefix", help="call the new streams PREFIX-OUTPUT (default: the first signal's name)")
    add("--unit", **pairs, metavar="OUTPUT=UNIT", help="state the unit of an output's channels")
    add("--server", action="append", metavar="URL", help="repeat for failover (default: run it here)")
    add("--tls-ca", metavar="FILE", help="trust this authority; a token is read from AXDSP_TOKEN")
    add("--gap-tolerance", type=float, metavar="SECONDS", help="reset when the stamps jump by more")
    add("--on-layout-change", choices=["reset", "remap"], help="when a device returns with other channels")
    add("--dejitter", action="store_true", help="smooth the signals' time stamps between gaps")
    add("--wait", type=float, default=30, metavar="SECONDS", help="for a stream to appear (default: 30)")
    add("--version", action="version", version=f"%(prog)s {axdsp.__version__}")
    return parser


def _recipe_for(arguments: argparse.Namespace, runtime: BlockingRuntime) -> Recipe:
    text = arguments.file.read_text(encoding="utf-8-sig") if arguments.file else arguments.pipeline
    arrays = {name: np.load(path) for name, path in arguments.array}
    tls = axdsp.Tls(arguments.tls_ca) if arguments.tls_ca else None
    address = (
        "embedded" if arguments.server == ["embedded"] else arguments.server or connecting.local_address()
    )
    options: axdsp.Options = {"gap_tolerance": arguments.gap_tolerance}
    if arguments.on_layout_change:
        options["on_layout_change"] = arguments.on_layout_change
    connect = functools.partial(connecting.connect, runtime, address, os.environ.get("AXDSP_TOKEN"), tls)
    return Recipe(connect, text, arrays, options)


def _run(arguments: argparse.Namespace) -> None:
    from axdsp.lsl.bridge import Bridge, Choices
    from axdsp.lsl.inlets import Wanted

    wanted = [
        Wanted("name", value, is_markers=True) if field == "markers" else Wanted(field, value)
        for field, value in arguments.streams
    ]
    choices = Choices(wanted, arguments.prefix, dict(arguments.unit), arguments.dejitter, arguments.wait)
    runtime = BlockingRuntime()
    session = LastingSession(runtime, _recipe_for(arguments, runtime), log_event)
    run_to_end(session.start())
    try:
        Bridge(session, choices).run()
    finally:
        run_to_end(session.close())


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    if not arguments.streams:
        parser.error("one of the arguments --name --type is required")
    logging.basicConfig(format="axdsp-lsl: %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with small_reserves():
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
