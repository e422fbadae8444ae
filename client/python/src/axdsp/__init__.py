"""Real-time signal processing, in this process or on an axdsp server.

with axdsp.open("butterworth_filter(order=4, cutoff=50)") as session:
    reply = session.process(axdsp.AxisArray.from_samples(samples, rate=1000))
    filtered = reply.outputs["output"][0].data
"""

import importlib
from types import ModuleType

from axdsp import aio
from axdsp._offline.applying import apply
from axdsp.array import AxisArray, CoordinateAxis, LinearAxis, Trigger
from axdsp.client import Client, Session, Subscription, connect
from axdsp.client import open as open  # Not in __all__, where it would hide the built-in one.
from axdsp.config import Failover, Tls
from axdsp.errors import Error
from axdsp.hashing import layout_hash
from axdsp.pipeline import Options, Pipeline, Stage
from axdsp.results import (
    FitReply,
    Notice,
    PipelineReport,
    ProcessorInfo,
    Recovery,
    Remap,
    Reply,
    Reset,
    ServerInfo,
    SettingInfo,
    StageReport,
    StageState,
    Uncalibrated,
)
from axdsp.watching import Item, SessionSummary, StageSummary

__version__ = "0.1.0"

__all__ = [
    "AxisArray",
    "Client",
    "CoordinateAxis",
    "Error",
    "Failover",
    "FitReply",
    "Item",
    "LinearAxis",
    "Notice",
    "Options",
    "Pipeline",
    "PipelineReport",
    "ProcessorInfo",
    "Recovery",
    "Remap",
    "Reply",
    "Reset",
    "ServerInfo",
    "Session",
    "SessionSummary",
    "SettingInfo",
    "Stage",
    "StageReport",
    "StageState",
    "StageSummary",
    "Subscription",
    "Tls",
    "Trigger",
    "Uncalibrated",
    "aio",
    "apply",
    "connect",
    "layout_hash",
]


def __getattr__(name: str) -> ModuleType:
    """The bridges to other packages are imported when they are first used."""
    if name in ("mne", "spikeinterface"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
