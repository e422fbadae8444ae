"""Sessions that run in the calling thread, on the native module `_axdsp`."""
