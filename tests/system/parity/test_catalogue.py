"""Every processor of the installed reference has a counterpart, or the manual says why not."""

import importlib
import inspect
import pkgutil
import re

import ezmsg.core as ez
from ezmsg.baseproc import BaseProcessor, BaseProducer
from ezmsg.util.messages.modify import ModifyAxisTransformer

from support.paths import ROOT

# Where the counterpart's name does not follow from that of the class.
RENAMED = {
    "ChebyForDecimateTransformer": "decimate",
    "ParksMcClellanFIRTransformer": "parks_mcclellan_fir",
}


def is_processor(cls):
    """Some have no base class, and some exist only as a Unit. Other Units just wrap a processor."""
    if issubclass(cls, BaseProcessor | BaseProducer) or cls.__name__.endswith(("Processor", "Transformer")):
        return True
    is_wrapper = any(base.__module__.startswith("ezmsg.baseproc") for base in cls.__mro__)
    return issubclass(cls, ez.Unit | ez.Collection) and not is_wrapper


def reference_classes():
    names = {ModifyAxisTransformer.__name__}
    for package in map(importlib.import_module, ("ezmsg.sigproc", "ezmsg.event")):
        for found in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
            # These hold GPU kernels, and import only on Apple hardware.
            if "mlx" in found.name:
                continue
            classes = inspect.getmembers(importlib.import_module(found.name), inspect.isclass)
            names |= {name for name, cls in classes if cls.__module__ == found.name and is_processor(cls)}
    return names


def counterpart(name):
    stem = re.sub("(Transformer|Processor)$", "", name)
    return RENAMED.get(name) or re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", stem).lower()


def left_out():
    """The classes that the manual's table names, each with its reason."""
    manual = (ROOT / "docs" / "from-ezmsg.md").read_text()
    section = re.search(r"^#+ Left out\n(.*?)(?=^#|\Z)", manual, re.MULTILINE | re.DOTALL)[1]
    rows = re.findall(r"^\|(.*)\|(.*)\|$", section, re.MULTILINE)
    return {name: reason.strip() for names, reason in rows for name in re.findall(r"`(\w+)`", names)}


def test_each_class_has_a_counterpart_or_a_reason(client):
    ours = {processor.name for processor in client.processors()}
    classes = reference_classes()
    assert len(classes) > 71, "the search has missed part of the reference"
    assert {name for name in classes if counterpart(name) not in ours} == set(left_out())
    assert all(left_out().values())
