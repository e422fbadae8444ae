"""Writes inputs for the fuzz targets to start from, each into the folder of its target's name."""

import io
import json
import os
import random
import struct
import sys
from pathlib import Path

import numpy as np

import axdsp
from axdsp._codec.chunks import ChunkEncoder
from axdsp.v1 import calibration_pb2, service_pb2
from support import fixtures, paths


def pipeline_text(client):
    return [example.encode() for processor in client.processors() for example in processor.examples]


def formula(client):
    examples = [example.split('"')[1] for example in client.processors("expr")[0].examples]
    others = [
        "where(x > 0 and not y <= k, gain ** x, -1.5e3 % t)",
        "arcsin(y[-2] / 2j) - clip(out[-1], 0, pi)",
    ]
    return [text.encode() for text in examples + others]


def engine(client):
    generator = random.Random(1)
    # Small bytes choose the usual layouts and requests, so that most of these graphs run.
    return [
        bytes(
            [i % 6, 1, i % 2, i]
            + [generator.choice([0, 0, 1, 2, generator.randrange(256)]) for _ in range(300)]
        )
        for i in range(len(client.processors()))
        for _ in range(3)
    ]


def snapshot(client):
    with client.open("ewma | diff", max_streams=2, non_finite="hold", gap_tolerance=1) as session:
        fixtures.feed(session, fixtures.PAST)
        session.load_state("ewma", session.read_state("ewma"), key="later")
        return [session.snapshot(), *(fixtures.path_of(name).read_bytes() for name in fixtures.pipelines())]


def token(_):
    claims = b'{"sub":"a","aud":"b","exp":"2030-01-01T00:00:00.5+01:00","nbf":"2020-02-29T23:59:60Z"}'
    return [claims, b"v4.public." + b"A" * 120 + b".e30"]


def readers(_):
    def npy(array):
        np.save(file := io.BytesIO(), array)
        return file.getvalue()

    fields = [(0, 168), ("01.01.20", 16), (768, 8), ("EDF+D", 44), (2, 8), (1, 8), (2, 4)]
    fields += [("Fz", 16), ("EDF Annotations", 16), ("", 176)]
    fields += [(value, 8) for value in [-1, -1, 1, 1, -9, -9, 9, 9]] + [("", 160), (4, 8), (4, 72)]
    edf = "".join(str(value).ljust(size) for value, size in fields) + "abcdefgh+0\x14\x14\0\0\0\0" * 2
    texts = [
        edf,
        "# fs=250\ntime,a,Marker\ns,mV,\n" + "".join(f"{row / 250},{row},0\n" for row in range(60)),
        'Title\r\n"a";b;when\r\n1.234,5;NA;2024-01-02 10:00:00,5\r\n2;-1e3;2024-01-02 10:00:01\r\n',
        "%OpenBCI Raw EEG Data\n%Number of channels = 1\n%Sample Rate = 250 Hz\n0, 1.5, 2\n1, 2.5, 3\n",
        "onset\tstart\tend\tvalue\n1\t-1\t1\tgo\n",
        "in 2 250 4\nin.bin 212 200(3)/mV 0 0 0 0 0 II\nin.bin 212 0 0 0 0 0 0 V\n",
        "Brain Vision Data\nDataFile=in.meta\nMarkerFile=in.meta\nNumberOfChannels=1\nSamplingInterval=1\n"
        "[Channel Infos]\nCh1=a\\1,,2\nMk1=New Segment,,1,1,0,20200101000000000000\n"
        "Mk2=New Segment,,9,1,0,20200101000009000000\n",
    ]
    files = [text.encode() for text in texts] + [texts[2].encode("utf-16"), npy(np.eye(3, dtype=">f2"))]
    files.append(npy(np.ones((2, 3, 4), "i2", order="F")))
    files += [text.encode() for text in _device_tables()] + [
        b"\n==>".join(parts) for parts in _file_sets(npy)
    ]
    files.append(
        edf.replace("+0\x14\x14\0\0\0\0", "+1\x151\x14a\x14\0")
        .replace("EDF+D", "EDF+C")
        .replace("Fz  ", "Trig")
        .encode()
    )
    archive = {"data": np.eye(2), "dims": ["time", "ch"], "rate": 1.0, "time": [0.0, 5], "unit": "V"}
    np.savez(saved := io.BytesIO(), **archive, **{"ch.label": ["a", "b"], "ch.x": [1, 2]})
    return [bytes([choice]) + file for file in [*files, saved.getvalue()] for choice in range(13)]


def _device_tables():
    return [
        "TimeStamp,RAW_TP9,Elements\n10:00:00.0,1\n10:00:00.0,,blink\n10:00:00.1,2\n10:00:00.2,3\n",
        # A row that is given its missing last cell, and still ends before the time column.
        "RAW_TP9,note\n5\na,b,time\n1,2,0.0\n1,2,0.1\n5\n1,2,0.3\n",
        "sampling:128, labels:COUNTER AF3 MARKER, a:b\n"
        + "".join(f"{i % 9},1.5,{i % 2}\n" for i in range(20)),
        "timestamps,a\n" + "".join(f"{i // 4 * 0.1 + i // 150:.1f},1\n" for i in range(300)),
    ]


def _file_sets(npy):
    """Recordings of several files, in the order of the names in fuzz_readers.c."""
    samples = bytes(range(96))
    meta = (
        b"typeThis=imec\nnSavedChans=3\nimSampRate=9\nimAiRangeMax=1\n~imroTbl=(0,2)(0 0 0 5 2)(1 0 0 5 2)\n"
    )
    meta += b"~snsChanMap=(2)(AP0;0:0)(LF1;1:1)(SY0;2:2)\n~snsShankMap=(1,2,3)(0:0:0:1)(0:1:0:1)\n"
    meta += b"~muxTbl=(1,2)(0)(1)\n"
    signals = b"s 3 9 4\nin.bin 310x2:1+3 2(1)/V 9 0 0 7 0 a\nin.bin 310 1\nin.hea 8\n"
    channel = {"channel_name": "a", "bit_volts": 2}
    stream = {
        "folder_name": "",
        "stream_name": "s",
        "sample_rate": 9,
        "num_channels": 1,
        "channels": [channel],
    }
    events = [{"stream_name": "s", "type": kind} for kind in ("int16", "string")]
    oebin = json.dumps({"continuous": [stream], "events": events}).encode()
    arrays = [np.r_[0:20, 30:58], [1, 35], np.array([1, -1], "i2"), np.array([b"go", b"stop"])]
    as_text = b"Brain Vision \nDataFile=in.bin\nDataFormat=ASCII\nNumberOfChannels=2\nSamplingInterval=1\n"
    return [
        [meta, samples],
        [signals, samples, samples],
        [b"r/3 3 9 10\nin 4\n~ 2\nin 4\n", samples, signals],
        [oebin, b"", b"", samples, *map(npy, arrays)],
        [as_text + b"[Channel Infos]\nCh1=a\nCh2=Trig\n", b"1 2\n3 4\n"],
    ]


def _filled(message, chance, depth=0):
    """Sets fields at random, so that every message of the schema appears."""
    for field in chance.sample(list(message.DESCRIPTOR.fields), len(message.DESCRIPTOR.fields)):
        if chance.random() < depth / 7:
            continue
        if field.message_type:
            inner = getattr(message, field.name)
            _filled(inner.add() if field.is_repeated else inner, chance, depth + 1).SetInParent()
            continue
        value = {field.TYPE_STRING: "time", field.TYPE_BYTES: b"1234"}.get(field.type, 1)
        message.MergeFrom(type(message)(**{field.name: [value] if field.is_repeated else value}))
    return message


def _chunks():
    samples = np.arange(6, dtype="f4").reshape(3, 2)
    table = np.array([("a", 1.5), ("b", 2)], [("label", "U1"), ("x", "f8")])
    flags = axdsp.CoordinateAxis(np.array([True, False, True]), dims=["time"])
    axes = {"time": axdsp.LinearAxis(gain=0.1), "ch": axdsp.CoordinateAxis(table), "flag": flags}
    for sparse in (False, True):
        array = axdsp.AxisArray(
            samples, ["time", "ch"], axes, attrs={"a": [1, {"b": samples}]}, sparse=sparse
        )
        yield service_pb2.ProcessRequest.FromString(ChunkEncoder([], 8).encode(array, None)).chunk


def _encoded(kind, whole):
    made = [_filled(kind(), random.Random(seed)) for seed in range(100)]
    return [message.SerializeToString() for message in (*made, *whole)]


def request(_):
    kind = service_pb2.StreamRequest
    whole = [kind(process={"chunk": chunk}) for chunk in _chunks()]
    return _encoded(kind, [*whole, kind(open={"pipeline": {"text": "abs | diff"}})])


def response(_):
    kind = service_pb2.StreamResponse
    return _encoded(kind, [kind(process={"outputs": [{"chunks": [chunk]}]}) for chunk in _chunks()])


def calibration(_):
    return _encoded(calibration_pb2.Calibration, [])


def nng_framing(client):
    frames = [struct.pack(">QI", 4 + len(body), 1 << 31) + body for body in request(client)]
    return [bytes([manner]) + b"".join(frames[manner % len(frames) :][:3]) for manner in range(0, 256, 17)]


TARGETS = [
    readers,
    pipeline_text,
    formula,
    engine,
    snapshot,
    token,
    request,
    response,
    calibration,
    nng_framing,
]


def main(corpus):
    os.environ["AXDSP_SERVER_PROGRAM"] = str(paths.SERVER)
    with axdsp.connect() as client:
        for target in TARGETS:
            folder = corpus / target.__name__
            for number, seed in enumerate(target(client) if folder.is_dir() else []):
                (folder / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
