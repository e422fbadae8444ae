"""The readers of .npy, raw, WAV, EDF, BDF, BrainVision and WFDB files, against NumPy, SciPy and MNE."""

import io
import struct
import wave

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import wavfile

DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g", "c8", "c16", "G"]
WIDENED = {"f2": "f4", "g": "f8", "G": "c16"}


@pytest.mark.parametrize("code", DTYPES)
def test_npy_of_every_dtype_in_either_byte_order_and_memory_order(axdsp, tmp_path, noise, code):
    values = np.abs(noise * 30) if code[0] == "u" else noise * 30
    values = (values + 1j * values[::-1] if np.dtype(code).kind == "c" else values).astype(code)
    for byte_order, memory_order in ["<C", ">F"]:
        np.save(tmp_path / "in.npy", values.astype(values.dtype.newbyteorder(byte_order), order=memory_order))
        data = axdsp.read("in.npy", "--rate", 100, "--chunk", 77)["data"]
        assert data.dtype == np.dtype(WIDENED.get(code, code))
        assert_array_equal(data, values.astype(data.dtype))


def test_every_float16(axdsp, tmp_path):
    values = np.arange(65536, dtype="u2").view("f2")
    np.save(tmp_path / "in.npy", values)
    assert_array_equal(axdsp.read("in.npy", "--rate", 1)["data"], values.astype("f4"))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dims", ["time", "ch,time", "time,a,b", "a,time,b", "a,b,time", "a,b,time,c"])
def test_npy_with_time_anywhere(axdsp, tmp_path, dims, order):
    names = dims.split(",")
    shape = [{"time": 50, "ch": 3, "a": 2, "b": 3, "c": 4}[name] for name in names]
    values = np.random.default_rng(2).standard_normal(shape)
    np.save(tmp_path / "in.npy", np.asarray(values, order=order))
    by_rows = np.moveaxis(values, names.index("time"), 0)
    assert_array_equal(axdsp.read("in.npy", "--rate", 10, "--dims", dims, "--chunk", 7)["data"], by_rows)
    axdsp("run", "in.npy", "--rate", 10, "--dims", dims, "--chunk", 7, "-p", "", "-o", "out.npy")
    assert_array_equal(np.load(tmp_path / "out.npy"), values if names[-1] == "time" else by_rows)


def test_a_fortran_array_larger_than_the_cache_from_a_pipe(axdsp, tmp_path):
    values = np.arange(3 * 400_001, dtype="f4").reshape(-1, 3)
    np.save(tmp_path / "in.npy", np.asfortranarray(values))
    assert_array_equal(
        axdsp.read("-", "--rate", 1e4, stdin=(tmp_path / "in.npy").read_bytes())["data"], values
    )


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.zeros((4, 2, 2)), "--dims"),
        (np.array(["a", "b"]), "not plain numbers"),
        (np.zeros(3, [("x", "f4")]), "not plain numbers"),
        (np.zeros((4, 0)), "0 channels"),
    ],
)
def test_npy_that_is_no_recording(axdsp, tmp_path, values, cause):
    np.save(tmp_path / "in.npy", values)
    assert cause in axdsp.refusal("in.npy", "--rate", 10)


def test_npy_needs_a_rate_and_warns_when_it_looks_transposed(axdsp, tmp_path):
    np.save(tmp_path / "in.npy", np.zeros((4, 5000), "f4"))
    assert "--rate" in axdsp.refusal("in.npy")
    assert "--dims ch,time" in axdsp.read("in.npy", "--rate", 10)["notes"]


@pytest.mark.parametrize("piped", [False, True])
def test_a_truncated_file_is_refused_unless_allowed(axdsp, tmp_path, noise, piped):
    np.save(tmp_path / "whole.npy", noise)
    cut = (tmp_path / "whole.npy").read_bytes()[:-30]
    (tmp_path / "cut.npy").write_bytes(cut)
    words = ["-" if piped else "cut.npy", "--rate", 100]
    assert "truncated" in axdsp.refusal(*words, stdin=cut)
    result = axdsp.read(*words, "--allow-truncated", stdin=cut)
    assert_array_equal(result["data"], noise[:-2])
    assert "truncated" in result["notes"]


@pytest.mark.parametrize(("name", "code"), [("int16", "<i2"), (">i2", ">i2"), ("float32", "<f4")])
def test_raw(axdsp, tmp_path, noise, name, code):
    values = (noise * 1000).astype(code)
    (tmp_path / "in.dat").write_bytes(b"header" + values.tobytes())
    words = ["--dtype", name, "--rate", 100, "--skip-bytes", 6, "--channels"]
    assert_array_equal(axdsp.read("in.dat", *words, 3)["data"], values)
    assert_array_equal(axdsp.read("-", *words, 3, stdin=b"header" + values.tobytes())["data"], values)
    assert_array_equal(axdsp.read("in.dat", *words, 3, "--select", "2,0")["data"], values[:, [2, 0]])
    assert_array_equal(axdsp.read("in.dat", *words, 3, "--dims", "ch,time")["data"], values.reshape(3, -1).T)
    assert "no whole number of rows of 7 channels" in axdsp.refusal("in.dat", *words, 7)
    assert "--dtype" in axdsp.refusal("in.dat", "--rate", 100)


@pytest.mark.parametrize(
    ("code", "zero", "full"), [("u1", 128, 128), ("i2", 0, 2**15), ("i4", 0, 2**31), ("f4", 0, 1)]
)
def test_wav(axdsp, tmp_path, noise, code, zero, full):
    stored = (noise / 5 * full + zero).astype(code)
    wavfile.write(tmp_path / "in.wav", 8000, stored)
    contents = (tmp_path / "in.wav").read_bytes()
    for result in [axdsp.read("in.wav"), axdsp.read("-", stdin=contents)]:
        assert_array_equal(result["data"], (stored.astype("f8") - zero) / full)
        assert result["rate"] == 8000
    assert_array_equal(axdsp.read("in.wav", "--select", "1")["data"], result["data"][:, 1:2])
    assert "truncated" in axdsp.refusal("-", stdin=contents[:-100])


def pack_24_bits(values):
    return np.ascontiguousarray(values, "<i4").view("u1").reshape(-1, 4)[:, :3].tobytes()


def test_24_bits_in_wav_and_raw(axdsp, tmp_path, noise):
    stored = (noise * 1e6).astype("i4")
    with wave.open(str(tmp_path / "in.wav"), "wb") as file:
        file.setparams((3, 3, 44100, 0, "NONE", ""))
        file.writeframes(pack_24_bits(stored))
    assert_array_equal(axdsp.read("in.wav")["data"], stored / 2**23)
    raw = axdsp.read("-", "--dtype", "int24", "--channels", 3, "--rate", 1, stdin=pack_24_bits(stored))
    assert_array_equal(raw["data"], stored)


def write_edf(path, signals, *, onsets=None, records=None):
    """`signals` maps each label to its digital values, with a row for each record of 1 s."""
    is_bdf = path.suffix == ".bdf"
    count = len(next(iter(signals.values())))
    packed = {
        label: [pack_24_bits(row) if is_bdf else row.astype("<i2").tobytes() for row in values]
        for label, values in signals.items()
    }
    if onsets:
        packed["EDF Annotations"] = [f"+{onset}\x14\x14".encode().ljust(20, b"\0") for onset in onsets]
    kind = "24BIT" if is_bdf else "" if not onsets else "EDF+C" if onsets == list(range(count)) else "EDF+D"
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


@pytest.mark.parametrize(
    ("name", "onsets"), [("plain.edf", None), ("plus.edf", [0, 1, 2, 3]), ("in.bdf", None)]
)
def test_edf_agrees_with_mne(axdsp, tmp_path, name, onsets):
    limit = 2**23 if name.endswith("bdf") else 2**15
    triggers = np.arange(400).reshape(4, 100)
    write_edf(
        tmp_path / name,
        {"Fz": digital(100, limit), "Cz": ~digital(100, limit), "Status": triggers},
        onsets=onsets,
    )
    expected = mne.io.read_raw(tmp_path / name, verbose="error").get_data().T
    for result in [axdsp.read(name, "--chunk", 33), axdsp.read("-", stdin=(tmp_path / name).read_bytes())]:
        assert_allclose(result["data"], expected[:, :2] * 1e6, rtol=1e-7, atol=1e-9)
        assert list(result["ch"]) == ["Fz", "Cz"] and result["rate"] == 100
        assert result["summary"]["inputs"][0]["unit"] == "µV"
        assert "Status" in result["notes"]
    if name.endswith("bdf"):
        assert_array_equal(axdsp.read(name, "--select", "Status")["data"], expected[:, 2:])


def test_edf_with_no_patient_is_known_in_a_pipe(axdsp, tmp_path):
    write_edf(tmp_path / "in.edf", {"Fz": digital(8)})
    blanked = (tmp_path / "in.edf").read_bytes().replace(b"X X X X", b"       ")
    assert_array_equal(axdsp.read("-", stdin=blanked)["data"], axdsp.read("in.edf")["data"])


def test_the_samples_of_wfdb_lead_to_their_header(axdsp, tmp_path):
    for name in ["100.dat", "100.hea"]:
        (tmp_path / name).write_bytes(b"\1\2\0")
    assert "name its .hea file" in axdsp.refusal("100.dat")


def test_edf_with_several_rates_asks_for_a_choice(axdsp, tmp_path):
    write_edf(tmp_path / "in.edf", {"EEG 1": digital(100), "Resp": digital(10), "EEG 2": ~digital(100)})
    assert "100 Hz (EEG 1 and 1 more), 10 Hz (Resp)" in axdsp.refusal("in.edf")
    slow = mne.io.read_raw_edf(tmp_path / "in.edf", include=["Resp"], verbose="error").get_data().T
    assert_allclose(axdsp.read("in.edf", "--rate", 10)["data"], slow * 1e6, rtol=1e-7)
    assert list(axdsp.read("in.edf", "--select", "EEG*")["ch"]) == ["EEG 1", "EEG 2"]
    assert 'did you mean "Resp"' in axdsp.refusal("in.edf", "--select", "Rest")


def test_a_pause_in_edf_is_a_reported_gap(axdsp, tmp_path):
    write_edf(tmp_path / "in.edf", {"Fz": digital(100)}, onsets=[0, 1, 7.5, 8.5])
    result = axdsp.read("in.edf", "--chunk", 150)
    assert_allclose(result["time"], np.r_[np.arange(200) / 100, 7.5 + np.arange(200) / 100])
    assert [(gap["time"], gap["jump"]) for gap in result["summary"]["gaps"]] == [(7.5, 5.5)]


def test_edf_that_was_not_closed_or_not_copied_whole(axdsp, tmp_path):
    write_edf(tmp_path / "open.edf", {"Fz": digital(100)}, records=-1)
    assert len(axdsp.read("open.edf")["data"]) == 400
    write_edf(tmp_path / "cut.edf", {"Fz": digital(100)}, records=9)
    assert "4 of 9 records" in axdsp.refusal("cut.edf")


def write_brainvision(folder, values, kind="INT_16", orientation="MULTIPLEXED", markers=""):
    common = "\r\n[Common Infos]\r\nCodepage=ANSI\r\nDataFile=in.eeg\r\n"
    (folder / "in.vhdr").write_bytes(
        f"Brain Vision Data Exchange Header File Version 1.0{common}MarkerFile=in.vmrk\r\n"
        f"DataFormat=BINARY\r\nDataOrientation={orientation}\r\nNumberOfChannels=3\r\n"
        f"SamplingInterval=2000\r\n[Binary Infos]\r\nBinaryFormat={kind}\r\n[Channel Infos]\r\n"
        "Ch1=Fp1,,0.5,µV\r\nCh2=a\\1b,,0.1\r\nCh3=Oz,REF,,µV\r\n[Comment]\r\nSamplingInterval=1\r\n".encode(
            "cp1252"
        )
    )
    (folder / "in.vmrk").write_text(
        f"Brain Vision Data Exchange Marker File, Version 1.0{common}[Marker Infos]\n{markers}"
    )
    (folder / "in.eeg").write_bytes(values.tobytes("F" if orientation == "VECTORIZED" else "C"))


@pytest.mark.parametrize("orientation", ["MULTIPLEXED", "VECTORIZED"])
@pytest.mark.parametrize(("kind", "code"), [("INT_16", "<i2"), ("INT_32", "<i4"), ("IEEE_FLOAT_32", "<f4")])
def test_brainvision_agrees_with_mne(axdsp, tmp_path, noise, kind, code, orientation):
    write_brainvision(tmp_path, (noise * 3000).astype(code), kind, orientation)
    expected = mne.io.read_raw_brainvision(tmp_path / "in.vhdr", verbose="error")
    result = axdsp.read("in.vhdr", "--chunk", 64)
    assert_allclose(result["data"], expected.get_data().T * 1e6, rtol=2e-7)
    assert list(result["ch"]) == expected.ch_names == ["Fp1", "a,b", "Oz"]
    assert result["rate"] == expected.info["sfreq"]


def test_brainvision_pauses_renaming_and_protection(axdsp, tmp_path, noise):
    markers = "Mk1=New Segment,,1,1,0,20200101235959500000\nMk2=New Segment,,101,1,0,20200102000002000000\n"
    write_brainvision(tmp_path, (noise * 3000).astype("<i2"), markers=markers)
    assert_allclose(axdsp.read("in.vhdr")["time"][99:101], [0.198, 2.5])
    assert ".vhdr" in axdsp.refusal("in.eeg")
    assert (
        "is an input"
        in axdsp("run", "in.vhdr", "-p", "", "-o", "in.eeg", "--output-format", "raw", status=2).stderr
    )
    for file in list(tmp_path.glob("in.*")):
        file.rename(file.with_stem("renamed"))
    assert len(axdsp.read("renamed.vhdr")["data"]) == 500


@pytest.mark.parametrize(("name", "scale"), [("ecog_lfp", 0.1), ("eeg_biosemi", 1), ("emg", 1), ("ecg", 1)])
def test_the_public_recordings(axdsp, recordings, name, scale):
    recording = recordings[name]
    result = axdsp.read(recording.path, "--precision", "float64")
    assert_allclose(result["data"], recording.data.astype("f8") * scale, rtol=1e-7, atol=1e-9)
    assert list(result["ch"]) == recording.labels and result["rate"] == recording.rate


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "is empty"),
        (b"PK\3\4rest", "zip archive"),
        (b"\x1f\x8b\x08", "zcat"),
        (b"\1\2\3\0\4", "--dtype"),
    ],
)
def test_other_files_get_advice(axdsp, tmp_path, contents, cause):
    (tmp_path / "in").write_bytes(contents)
    assert cause in axdsp.refusal("in")


SOUND = (10000 * np.sin(np.arange(2000) * 0.3)).astype("<i2")


def sound_file(kind, stated):
    """SOUND under a header that states so many bytes of it."""
    form = struct.pack("<HHIIHH", 1, 1, 1000, 2000, 2, 16)
    if kind == "aiff":
        common = b"COMM" + struct.pack(">IHIHHQ", 18, 1, stated // 2, 16, 0x4008, 0xFA << 56)
        header = b"FORM" + struct.pack(">I", 46 + stated) + b"AIFF" + common
        return header + b"SSND" + struct.pack(">IQ", 8 + stated, 0) + SOUND.byteswap().tobytes()
    if kind == "w64":
        guid = bytes.fromhex("f3acd3118cd100c04f8edb8a")
        header = b"riff" + bytes.fromhex("2e91cf11a5d628db04c10000") + struct.pack("<Q", 104 + stated)
        header += b"wave" + guid + b"fmt " + guid + struct.pack("<Q", 40) + form
        return header + b"data" + guid + struct.pack("<Q", 24 + stated) + SOUND.tobytes()
    header = b"RIFF" + struct.pack("<I", min(36 + stated, 2**32 - 1)) + b"WAVE"
    if kind == "rf64":
        header = b"RF64\xff\xff\xff\xffWAVEds64" + struct.pack(
            "<IQQQI", 28, 72 + stated, stated, stated // 2, 0
        )
        stated = 2**32 - 1
    return header + b"fmt \x10\0\0\0" + form + b"data" + struct.pack("<I", stated) + SOUND.tobytes()


@pytest.mark.parametrize("kind", ["wav", "rf64", "w64", "aiff"])
def test_a_sound_file_whose_header_has_the_wrong_length(axdsp, tmp_path, kind):
    path, whole = tmp_path / f"in.{kind}", sound_file(kind, SOUND.nbytes)
    path.write_bytes(whole)
    result = axdsp.read(path)
    assert_array_equal(result["data"][:, 0], SOUND / 2**15)
    assert not result["notes"]
    for contents, cause in [(whole[:-2000], "truncated"), (sound_file(kind, 400), "3600 bytes beyond")]:
        path.write_bytes(contents)
        assert cause in axdsp.refusal(path).replace("--allow-truncated", "")
        assert cause in axdsp.read(path, "--allow-truncated")["notes"]


def test_a_wav_with_no_length_is_refused_but_one_from_a_pipe_or_with_tags_is_whole(axdsp):
    assert "never closed" in axdsp.refusal("-", stdin=sound_file("wav", 0))
    whole = sound_file("wav", SOUND.nbytes)
    tagged = [whole + b"LIST\4\0\0\0INFO", whole + b"TAG".ljust(128, b"\0")]
    for contents in [sound_file("wav", 2**32 - 1), sound_file("wav", 0x7FFFF000), *tagged]:
        result = axdsp.read("-", stdin=contents)
        assert len(result["data"]) == len(SOUND) and not result["notes"]


@pytest.mark.parametrize("order", "CF")
def test_a_second_array_in_a_npy_file_gets_a_note(axdsp, tmp_path, noise, order):
    saved = io.BytesIO()
    for count in [1, 2]:
        np.save(saved, np.asarray(noise, order=order))
        (tmp_path / "in.npy").write_bytes(saved.getvalue())
        for name in ["in.npy", "-"]:
            result = axdsp.read(name, "--rate", 100, stdin=saved.getvalue())
            assert_array_equal(result["data"], noise)
            assert result["notes"].count("only the first is read") == count - 1
