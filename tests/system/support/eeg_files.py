"""Writes small EDF, BDF and BrainVision files."""

import numpy as np


def pack_24_bits(values):
    return np.ascontiguousarray(values, "<i4").view("u1").reshape(-1, 4)[:, :3].tobytes()


def write_edf(path, signals, *, onsets=None, records=None, annotations=None):
    """`signals` maps each label to its digital values, with a row for each record of 1 s.

    `annotations` maps the number of a record to the lists that follow its start."""
    is_bdf = path.suffix == ".bdf"
    count = len(next(iter(signals.values())))
    packed = {
        label: [pack_24_bits(row) if is_bdf else row.astype("<i2").tobytes() for row in values]
        for label, values in signals.items()
    }
    if onsets:
        lists = [f"+{onset}\x14\x14\0{(annotations or {}).get(i, '')}" for i, onset in enumerate(onsets)]
        packed[f"{path.suffix[1:].upper()} Annotations"] = [text.encode().ljust(120, b"\0") for text in lists]
    kind = (
        "24BIT" if is_bdf else "" if not onsets else "EDF+C" if np.allclose(np.diff(onsets), 1) else "EDF+D"
    )
    limit = 2**23 if is_bdf else 2**15
    fields = [
        ("\xffBIOSEMI" if is_bdf else 0, 8),
        ("X X X X", 80),
        ("Startdate X X X X", 80),
        ("01.01.20", 8),
    ]
    fields += [("00.00.00", 8), (256 * (len(packed) + 1), 8), (kind, 44), (records or count, 8), (1, 8)]
    fields += [(len(packed), 4), *((label, 16) for label in packed)]
    for value, size in [("", 80), ("µV", 8), (-400, 8), (600.5, 8), (-limit, 8), (limit - 1, 8), ("", 80)]:
        fields += [(value, size)] * len(packed)
    fields += [(len(rows[0]) // (3 if is_bdf else 2), 8) for rows in packed.values()] + [("", 32)] * len(
        packed
    )
    header = "".join(str(value).ljust(size) for value, size in fields).encode("latin-1")
    path.write_bytes(header + b"".join(rows[record] for record in range(count) for rows in packed.values()))


def digital(samples, limit=2**15):
    return np.random.default_rng(samples).integers(-limit, limit, (4, samples))


def write_brainvision(folder, values, kind="INT_16", orientation="MULTIPLEXED", markers="", more=""):
    common = "\r\n[Common Infos]\r\nCodepage=ANSI\r\nDataFile=in.eeg\r\n"
    (folder / "in.vhdr").write_bytes(
        f"Brain Vision Data Exchange Header File Version 1.0{common}MarkerFile=in.vmrk\r\n"
        f"DataFormat={'ASCII' if kind == 'text' else 'BINARY'}\r\n"
        f"DataOrientation={orientation}\r\nNumberOfChannels=3\r\n"
        f"SamplingInterval=2000\r\n[Binary Infos]\r\nBinaryFormat={kind}\r\n{more}[Channel Infos]\r\n"
        "Ch1=Fp1,,0.5,µV\r\nCh2=a\\1b,,0.1\r\nCh3=Oz,REF,,µV\r\n[Comment]\r\nSamplingInterval=1\r\n".encode(
            "cp1252"
        )
    )
    (folder / "in.vmrk").write_text(
        f"Brain Vision Data Exchange Marker File, Version 1.0{common}[Marker Infos]\n{markers}"
    )
    (folder / "in.eeg").write_bytes(values.tobytes("F" if orientation == "VECTORIZED" else "C"))
