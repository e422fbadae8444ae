"""WFDB records against the wfdb package."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

BITS = {"8": 8, "16": 16, "24": 24, "32": 32, "61": 16, "80": 8, "160": 16, "212": 12, "310": 10, "311": 10}


@pytest.fixture
def save(tmp_path):
    """Writes headers, and random bytes, which are valid samples in every format, for each size."""

    def write(files):
        for seed, (name, contents) in enumerate(files.items()):
            is_text = isinstance(contents, str)
            (tmp_path / name).write_bytes(
                contents.encode() if is_text else np.random.default_rng(seed).bytes(contents)
            )

    return write


def oracle(tmp_path, **options):
    import wfdb

    return wfdb.rdrecord(str(tmp_path / "r"), **options)


def check(axdsp, expected, *words):
    result = axdsp.read("r.hea", "--precision", "float64", "--chunk", 17, *words)
    assert_allclose(result["data"], expected, rtol=1e-12, atol=1e-12)
    return result


@pytest.mark.slow
@pytest.mark.parametrize("storage", BITS)
def test_each_format(axdsp, save, tmp_path, storage):
    lines = [f"r.dat {storage}+7 {gain}(-3)/uV {BITS[storage]} 0 5 0 0 lead {gain}" for gain in (2, 40, 0.5)]
    save({"r.hea": "\n".join(["r 3 360 1001", *lines]), "r.dat": 7 + 1001 * 12})
    if storage == "311":  # its top two bits must be 0
        stored = np.fromfile(tmp_path / "r.dat", "u1")
        stored[10::4] &= 63
        stored.tofile(tmp_path / "r.dat")
    expected = oracle(tmp_path)
    result = check(axdsp, expected.p_signal)
    assert list(result["ch"]) == expected.sig_name and result["rate"] == 360


@pytest.mark.slow
@pytest.mark.parametrize(("storage", "bits"), [("508", 8), ("516", 16), ("524", 24)])
def test_flac(axdsp, tmp_path, storage, bits):
    import wfdb

    codes = np.random.default_rng(bits).integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (300, 2))
    options = {"fmt": [storage] * 2, "adc_gain": [3, 7], "baseline": [1, -2], "write_dir": str(tmp_path)}
    wfdb.wrsamp("r", 125, ["mV", "mV"], ["a", "b"], d_signal=codes, **options)
    assert not check(axdsp, oracle(tmp_path).p_signal)["notes"]


@pytest.mark.slow
def test_skew_samples_a_frame_and_several_files(axdsp, save, tmp_path):
    header = """# a comment
        r 4 50/100(3) 200 10:00:00
        a.dat 212x4 100/mV 12 0 0 0 0 ecg
        a.dat 212:3 10(4)/mmHg 12 0 0 0 0 pressure
        a.dat 212 10 12 9 0 0 0 breath
        b.dat 16x4+2 100/mV 16 0 0 0 0 other ecg
    """
    save({"r.hea": header.replace("        ", ""), "a.dat": 200 * 9, "b.dat": 2 + 200 * 8})
    apart = oracle(tmp_path, smooth_frames=False).e_p_signal
    smooth = oracle(tmp_path).p_signal
    smooth[np.isnan(apart[0].reshape(-1, 4)).any(axis=1), 0] = np.nan  # wfdb averages the invalid code in
    assert "averaged down to 50 Hz" in check(axdsp, smooth)["notes"]
    assert check(axdsp, np.c_[apart[0], apart[3]], "--select", "*ecg")["rate"] == 200
    check(axdsp, np.c_[apart[1], apart[2]], "--rate", 50)


SEGMENTS = {
    "s1.hea": "s1 2 125 30\ns1.dat 16 10/mV 16 0 0 0 0 II\ns1.dat 16 20/mV 16 0 0 0 0 V\n",
    "s2.hea": "s2 2 125 50\ns2.dat 80 3/mV 8 0 0 0 0 II\ns2.dat 80 7/mV 8 0 0 0 0 V\n",
    "s3.hea": "s3 1 125 40\ns3.dat 16 5(2)/mV 16 0 0 0 0 V\n",
    "layout.hea": "layout 2 125 0\n~ 0 10/mV 16 0 0 0 0 II\n~ 0 20/mV 16 0 0 0 0 V\n",
    "s1.dat": 120,
    "s2.dat": 100,
    "s3.dat": 80,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "header", ["r/2 2 125 80\ns1 30\ns2 50\n", "r/5 2 125 145\nlayout 0\ns3 40\n~ 25\ns1 30\ns2 50\n"]
)
def test_a_record_of_segments(axdsp, save, tmp_path, header):
    save({**SEGMENTS, "r.hea": header})
    assert list(check(axdsp, oracle(tmp_path).p_signal)["ch"]) == ["II", "V"]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("r 1 125 30\ns1.dat 17\n", "s1.dat: is in the format 17"),
        ("r 1 125 30\n\ns1.dat 16 1,5/mV\n", 'line 3: "1,5/mV" cannot be read'),
        ("r 2 125 30\ns1.dat 16\n", "ends after line 2"),
        ("r 1 125 61\ns1.dat 16\n", "s1.dat holds 60 of 61 frames"),
        ("r/2 2 125 80\ns1 30\ns9 50\n", "s9.hea: cannot open"),
        ("r/1 2 125 80\nr 80\n", "is itself made of segments"),
    ],
)
def test_damage_is_named(axdsp, save, header, message):
    save({**SEGMENTS, "r.hea": header})
    assert message in axdsp.refusal("r.hea")


def test_checksums(axdsp, tmp_path, recordings):
    header = recordings["ecg"].path.with_suffix(".hea")
    assert "checksum" not in axdsp.read(header)["notes"]
    (tmp_path / header.name).write_bytes(header.read_bytes())
    samples = bytearray(header.with_suffix(".dat").read_bytes())
    samples[6002] ^= 1
    (tmp_path / "v102s.dat").write_bytes(samples)
    assert 'the signal "V" in v102s.dat does not have the checksum' in axdsp.read(header.name)["notes"]
