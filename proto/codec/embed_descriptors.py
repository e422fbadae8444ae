"""Turns protoc's descriptor set into a C array: embed_descriptors.py INPUT OUTPUT."""

import sys
from pathlib import Path

numbers = ",\n".join(str(byte) for byte in Path(sys.argv[1]).read_bytes())
Path(sys.argv[2]).write_text(f"static const unsigned char descriptor_bytes[] = {{\n{numbers}\n}};\n")
