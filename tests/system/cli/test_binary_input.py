"""The readers of .npy, raw, WAV, EDF, BDF, BrainVision and WFDB files, against NumPy, SciPy and MNE."""

import io
import struct
import wave

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import wavfile

from support.eeg_files import digital, pack_24_bits, write_brainvision, write_edf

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


def test_24_bits_in_wav_and_raw(axdsp, tmp_path, noise):
    stored = (noise * 1e6).astype("i4")
    with wave.open(str(tmp_path / "in.wav"), "wb") as file:
        file.setparams((3, 3, 44100, 0, "NONE", ""))
        file.writeframes(pack_24_bits(stored))
    assert_array_equal(axdsp.read("in.wav")["data"], stored / 2**23)
    raw = axdsp.read("-", "--dtype", "int24", "--channels", 3, "--rate", 1, stdin=pack_24_bits(stored))
    assert_array_equal(raw["data"], stored)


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
        (b"PK\3\4rest", "zip archive that is damaged"),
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


@pytest.mark.parametrize("piped", [False, True])
def test_edf_is_held_against_the_length_in_its_header(axdsp, tmp_path, piped):
    def given(contents):
        (tmp_path / "in.edf").write_bytes(contents)
        return {"stdin": contents}

    name = "-" if piped else "in.edf"
    write_edf(tmp_path / "in.edf", {"Fz": digital(1000)}, records=2)
    whole = (tmp_path / "in.edf").read_bytes()
    result = axdsp.read(name, **given(whole))
    assert len(result["data"]) == 4000 and "holds 4 records, though its header says 2" in result["notes"]
    as_text = whole.replace(b"\n", b"\r\n")
    assert f"{len(as_text) - len(whole)} bytes follow record 4" in axdsp.refusal(name, **given(as_text))
    assert len(axdsp.read(name, "--allow-truncated", **given(whole[:-1]))["data"]) == 3000


def test_edf_whose_records_are_shifted(axdsp, tmp_path):
    write_edf(tmp_path / "in.edf", {"Fz": digital(1000)}, onsets=[0, 1, 2, 3])
    whole, expected = (tmp_path / "in.edf").read_bytes(), axdsp.read("in.edf")["data"]
    for damaged in [whole[:6000] + whole[6010:], whole[:6000] + bytes(10) + whole[6000:]]:
        assert "damaged by record 3" in axdsp.refusal("-", "--allow-truncated", stdin=damaged)
    assert_array_equal(axdsp.read("-", "--allow-truncated", stdin=whole[:-1])["data"], expected[:3000])
    (tmp_path / "in.edf").write_bytes(whole + bytes(len(whole) - 768))
    result = axdsp.read("in.edf")
    assert_array_equal(result["data"], expected)
    assert "what follows record 4 has no times" in result["notes"]
    for padding in [bytes(256), b""]:
        (tmp_path / "in.edf").write_bytes(whole[:184] + b"1024    " + whole[192:768] + padding + whole[768:])
        assert_array_equal(axdsp.read("in.edf")["data"], expected)


@pytest.mark.parametrize("orientation", ["MULTIPLEXED", "VECTORIZED"])
def test_brainvision_data_points_cannot_drop_rows(axdsp, tmp_path, noise, orientation):
    write_brainvision(tmp_path, noise.astype("<f4"), "IEEE_FLOAT_32", orientation, more="DataPoints=250\n")
    result = axdsp.read("in.vhdr")
    assert_allclose(result["data"], noise * [0.5, 0.1, 1], rtol=2e-7)
    assert "holds 500 rows, though DataPoints says 250" in result["notes"]
    write_brainvision(tmp_path, noise.astype("<f4"), "IEEE_FLOAT_32", orientation, more="DataPoints=501\n")
    assert "truncated" in axdsp.refusal("in.vhdr")


def test_brainvision_bytes_that_are_no_samples(axdsp, tmp_path, noise):
    stored = (noise * 3000).astype("<i2")
    more = "DataOffset=5\nChannelOffset=4\nTrailerSize=7\n"
    write_brainvision(tmp_path, stored, orientation="VECTORIZED", more=more)
    lanes = b"".join(b"name" + channel.tobytes() for channel in stored.T)
    (tmp_path / "in.eeg").write_bytes(b"start" + lanes + b"the end")
    assert_allclose(axdsp.read("in.vhdr")["data"], stored * [0.5, 0.1, 1], rtol=2e-7)


@pytest.mark.parametrize(
    ("orientation", "mark", "encoding"),
    [("MULTIPLEXED", ".", "ascii"), ("MULTIPLEXED", ",", "utf-16"), ("VECTORIZED", ",", "utf-8-sig")],
)
def test_brainvision_as_text(axdsp, tmp_path, orientation, mark, encoding):
    values = np.random.default_rng(8).normal(0, 50, (20000, 3))  # a channel's line is read in several parts
    more = f"[ASCII Infos]\nDecimalSymbol={mark}\nSkipLines=1\nSkipColumns=1\n"
    write_brainvision(tmp_path, values, "text", orientation, more=more)
    rows = (values.T if orientation == "VECTORIZED" else values).tolist()
    lines = ["a title", *("name  " + " ".join(map(repr, row)).replace(".", mark) for row in rows)]
    (tmp_path / "in.eeg").write_bytes("\r\n".join(lines).encode(encoding))
    assert_array_equal(axdsp.read("in.vhdr")["data"], values * [0.5, 0.1, 1])
    lines[2] = lines[2].rpartition(" ")[0]
    (tmp_path / "in.eeg").write_bytes("\r\n".join(lines).encode(encoding))
    assert f"line 3 has {len(rows[0]) - 1} values, not {len(rows[0])}" in axdsp.refusal("in.vhdr")


def test_aiff_keeps_the_fraction_of_its_rate(axdsp, tmp_path):
    rate = struct.pack(">HQ", 16383 + 14, int(24414.0625 * 2**49))
    whole = sound_file("aiff", SOUND.nbytes).replace(struct.pack(">HQ", 0x4008, 0xFA << 56), rate)
    (tmp_path / "in.aiff").write_bytes(whole)
    assert axdsp.read("in.aiff")["rate"] == pytest.approx(24414.0625, rel=1e-15)


def same_arrays(first, second):
    names = first.keys() - {"summary", "notes"}
    assert names == second.keys() - {"summary", "notes"}
    assert_allclose(first["time"], second["time"], rtol=0, atol=1e-14)
    for name in names - {"time"}:
        assert_array_equal(first[name], second[name], err_msg=name, strict=True)


@pytest.mark.parametrize(
    "pipeline", ["", "spectrogram(window_dur=0.32, window_shift=0.16)", "slicer(selection='0', axis=ch)"]
)
def test_npz_is_read_as_it_was_written(axdsp, tmp_path, pipeline):
    write_edf(tmp_path / "in.edf", {"Fz": digital(100), "Cµ": ~digital(100)}, onsets=[0, 1, 7.5, 8.5])
    axdsp("run", "in.edf", "-p", pipeline, "-o", "first.npz")
    with np.load(tmp_path / "first.npz") as archive:
        first = dict(archive)
    np.savez_compressed(tmp_path / "packed.npz", **first)
    same_arrays(axdsp.read("first.npz", "--chunk", 7), first)
    same_arrays(axdsp.read("-", stdin=(tmp_path / "packed.npz").read_bytes()), first)


def test_npz_of_other_programs_and_damaged_ones(axdsp, tmp_path, noise):
    np.savez(tmp_path / "one.npz", np.asfortranarray(noise))
    assert_array_equal(axdsp.read("one.npz", "--rate", 10)["data"], noise)
    np.savez(tmp_path / "two.npz", eeg=noise, emg=-noise)
    assert "has the arrays eeg, emg; choose one with --stream" in axdsp.refusal("two.npz", "--rate", 10)
    assert_array_equal(axdsp.read("two.npz", "--rate", 10, "--stream", "emg")["data"], -noise)
    damaged = (tmp_path / "two.npz").read_bytes().replace(noise[9].tobytes(), noise[8].tobytes())
    assert '"eeg" is damaged' in axdsp.refusal("-", "--rate", 10, "--stream", "eeg", stdin=damaged)
    np.savez(tmp_path / "rated.npz", data=noise, fs=250)
    assert axdsp.read("rated.npz")["rate"] == 250
    np.savez(tmp_path / "cut.npz", data=noise[50:], dims=["time", "ch"], rate=10.0, time=np.arange(500) / 10)
    assert "has 500 times for 450 rows" in axdsp.refusal("cut.npz")
    assert_array_equal(axdsp.read("cut.npz", "--stream", "data")["data"], noise[50:])
    np.savez(tmp_path / "erp.npz", data=noise, dims=["epoch", "ch"])
    assert 'steps of "epoch"' in axdsp.refusal("erp.npz")
