"""axdsp in ezmsg graphs. It needs the extra: pip install --pre 'axdsp[ezmsg]'."""

from axdsp.ezmsg.arrays import from_ezmsg, to_ezmsg

__all__ = ["from_ezmsg", "to_ezmsg"]
