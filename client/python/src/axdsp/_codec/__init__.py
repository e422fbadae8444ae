"""Turns Python objects into messages of the schema, and back. Nothing here does I/O."""
