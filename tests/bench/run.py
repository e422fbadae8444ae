"""Measures axdsp beside its peers, and prints Markdown. docs/performance.md explains the method."""

import argparse
import importlib
import logging
import os
import re
import sys
import warnings
from pathlib import Path

GROUPS = {
    "engine": "the spike chain, the example pipelines and the layout check",
    "embedded_python": "sessions inside Python; the parts are spikes, pipelines and threads",
    "c_library": "embedded sessions from C beside the engine alone",
    "state": "what state costs; the parts are remap, buffers, untouched and wide",
    "kernels": "IIR, FIR, FFT and matrix stages beside specialised libraries",
    "transport": "round trips from C; the parts are echo, tls, spikes and paced",
    "lanes": "round trips from C on a lane; the parts are echo, spikes and minute",
    "subscribers": "what a stalled subscriber and a recorder cost a loop; the parts are stalled and recorder",
    "scope": "axdsp watch in headless Chromium; the parts are drawing and stalled",
    "clients": "the parts are python, lane, ezmsg, go, failover and pause",
    "failover": "its cost by the size of the state, and a partition; the parts are state and partition",
    "files": "axdsp run, which needs 1 GB of temporary space",
    "readers": "SpikeGLX and CSV files, beside Neo and pandas",
    "scaling": "more channels, rows, sessions and workers; few and dead channels",
    "stages": "every processor; the parts are their names",
    "formulas": "expr beside NumPy, numexpr and the built-in stages",
    "plugins": "plug-ins and neural networks; the parts are interface, step and decoder",
    "eeg": "the parts are stages, beside SciPy, and evoked, an hour beside MNE, which needs 4 GB of memory",
    "probes": "Neuropixels on one core; the parts are first_chain, destriping and peaks",
    "threads": "one session on two threads; the parts are first_chain, matrix, others and command",
    "decoders": "learners from Python; the parts are kalman, loop, ridge and riemann",
    "soak": "ten minutes of 200 sessions; the parts are other numbers of seconds and of sessions",
}
CHARTED = ("embedded_python", "lanes", "clients", "files", "eeg", "probes", "plugins")


def prepare() -> None:
    """Must come before NumPy is imported."""
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # these would hold OpenBLAS back
        os.environ.pop(name, None)
    os.environ["EZMSG_LOGLEVEL"] = "WARNING"
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
    warnings.simplefilter("ignore", FutureWarning)  # the reference's stages warn of each other's settings
    warnings.filterwarnings("ignore", "Buffer overflow")  # its sampler's ring, which is meant to wrap
    logging.getLogger("axdsp").setLevel(logging.ERROR)  # recoveries are brought about on purpose
    root = Path(__file__).resolve().parents[2]
    sys.path += [str(root / "tests" / "system"), str(root / "client" / "python" / "src")]
    importlib.import_module("support")  # which generates the stubs


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    control = Path("/proc/sys/net/ipv4/tcp_congestion_control").read_text().strip()
    name = model[1] if model else os.uname().machine
    return f"{len(os.sched_getaffinity(0))} CPUs, {name}; TCP uses {control}."


def main() -> int:
    listing = "groups:\n" + "\n".join(f"  {name:<16} {about}" for name, about in GROUPS.items())
    parser = argparse.ArgumentParser(
        "./dev bench",
        description=__doc__,
        epilog=listing,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "groups", nargs="*", metavar="GROUP[:PART,...]", help="by default all, in about half an hour"
    )
    parser.add_argument(
        "--chart", type=Path, metavar="FILE.svg", help="draw the comparisons with other software"
    )
    arguments = parser.parse_args()
    chosen = [choice.partition(":") for choice in arguments.groups or GROUPS]
    if unknown := [name for name, _, _ in chosen if name not in GROUPS]:
        parser.error(f"there is no group {unknown[0]}")

    prepare()
    import report

    print(hardware())
    results, charted = [], []
    for name, _, parts in chosen:
        print(f"\n### {name.capitalize().replace('_', ' ')}\n\n{report.HEAD}", flush=True)
        for result in importlib.import_module(f"groups.{name}").run(*filter(None, parts.split(","))):
            print(report.line(result), flush=True)
            results.append(result)
            if name in CHARTED and isinstance(result, report.Row):
                charted.append(result)
    if arguments.chart:
        arguments.chart.write_text(report.chart(charted))
    print(f"\n{sum(not result.holds for result in results)} of {len(results)} rows miss their target.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
