"""axdsp in ezmsg graphs. It needs the extra: pip install 'axdsp[ezmsg]'."""

from axdsp.ezmsg.arrays import from_ezmsg, to_ezmsg
from axdsp.ezmsg.runner import AxdspSettings
from axdsp.ezmsg.settings import pipeline_from_settings, stage_from_settings
from axdsp.ezmsg.units import AxdspTransformer, AxdspUnit

__all__ = [
    "AxdspSettings",
    "AxdspTransformer",
    "AxdspUnit",
    "from_ezmsg",
    "pipeline_from_settings",
    "stage_from_settings",
    "to_ezmsg",
]
