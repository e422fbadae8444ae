"""A bridge from one Lab Streaming Layer stream, through a pipeline, to others: the command axdsp-lsl."""
