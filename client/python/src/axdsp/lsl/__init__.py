"""A bridge from Lab Streaming Layer streams, through a pipeline, to others: the command axdsp-lsl."""
