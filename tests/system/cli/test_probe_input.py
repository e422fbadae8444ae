"""SpikeGLX and Open Ephys recordings, against Neo, ibl-neuropixel and probeinterface."""

import json
import re
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

PROBES = ["3B_g0_t0.imec1.ap", "NP2.1_g0_t0.imec.ap", "NP2.4_4shanks_appVersion20230905.ap"]


@pytest.fixture
def spikeglx_file(tmp_path, recordings):
    """Gives a real header 300 random rows, whose sync word has pulses on lines 6 and 0."""

    def write(sample, edit=lambda text: text, stream="imec0.ap"):
        text = edit((recordings.directory / f"spikeglx_headers/sample{sample}.meta").read_text())
        count, rate = (float(re.search(rf"{key}=(.*)", text)[1]) for key in ("nSavedChans", "SampRate"))
        codes = np.random.default_rng(1).integers(-512, 512, (300, int(count)), "<i2")
        codes[:, -1] = 0
        codes[:20, -1] = codes[100:150, -1] = codes[299:, -1] = 64
        codes[120:130, -1] |= 1
        path = tmp_path / f"run_g0_t0.{stream}.bin"
        codes.tofile(path)
        for key, value in [("SizeBytes", codes.nbytes), ("TimeSecs", 300 / rate), ("Name", path.name)]:
            text = re.sub(rf"file{key}=.*", f"file{key}={value}", text)
        path.with_suffix(".meta").write_text(text)
        return path, codes

    return write


def neo_signal(reader, stream):
    """In the units of its header."""
    reader.parse_header()
    index = [stream in name and "SYNC" not in name for name in reader.header["signal_streams"]["name"]].index(
        True
    )
    stored = reader.get_analogsignal_chunk(stream_index=index)
    return reader.rescale_signal_raw_to_float(stored, "float64", stream_index=index)


@pytest.mark.slow
@pytest.mark.parametrize("sample", PROBES)
def test_a_probe_agrees_with_the_oracles(axdsp, spikeglx_file, tmp_path, sample):
    import probeinterface
    import spikeglx
    from neo.rawio import SpikeGLXRawIO

    path, _ = spikeglx_file(sample, lambda text: text.replace("(5 0 0 500 250", "(5 0 0 1000 250"))
    result, ibl = axdsp.read(path), spikeglx.Reader(path, sort=False)
    assert_allclose(result["data"], neo_signal(SpikeGLXRawIO(tmp_path), "imec0.ap")[:, :384], rtol=1e-7)
    if "NP2.1" not in sample:  # ibl-neuropixel gives this prototype the gain of later probes, 100 for 80
        assert_allclose(result["data"], ibl[:, :384] * 1e6, rtol=1e-6)
    assert result["rate"] == pytest.approx(ibl.fs, rel=1e-15) and result["unit"] == "µV"
    assert_array_equal(result["ch.sample_shift"], ibl.geometry["sample_shift"])
    assert_array_equal(result["ch.shank"], ibl.geometry["shank"])
    # Each library puts the origin somewhere else.
    ours = np.c_[result["ch.x"], result["ch.y"]]
    theirs = probeinterface.read_spikeglx(path.with_suffix(".meta")).contact_positions
    assert_allclose(ours - ours[0], theirs - theirs[0])


def test_some_channels_of_the_lf_band(axdsp, spikeglx_file):
    def keep_two(text):
        text = re.sub(
            "~snsChanMap=.*", "~snsChanMap=(384,384,1)(LF5;389:389)(LF26;410:410)(SY0;768:768)", text
        )
        text = re.sub("~snsShankMap=.*", "~snsShankMap=(1,2,480)(0:1:2:1)(0:0:13:1)", text)
        return text.replace("nSavedChans=385", "nSavedChans=3").replace("(26 0 0 500 250", "(26 0 0 500 50")

    path, codes = spikeglx_file(PROBES[0], keep_two, "imec0.lf")
    result = axdsp.read(path.with_suffix(".meta"), "--select", "LF26,LF5")
    assert_allclose(result["data"], codes[:, [1, 0]] * 0.6e6 / 512 / [50, 250], rtol=1e-7)
    columns = [list(result[f"ch.{name}"]) for name in ("label", "x", "y", "sample_shift")]
    assert columns == [["LF26", "LF5"], [11, 59], [260, 40], [1 / 13, 2 / 13]]
    shutil.copy(path.with_name("read.npz"), path.with_name("saved.npz"))
    assert list(axdsp.read("saved.npz", "--select", "LF5")["ch.x"]) == [59]


@pytest.mark.parametrize(
    ("sample", "stream", "word"), [(PROBES[1], "imec0.ap", "SY0"), ("3B_g0_t0.nidq", "nidq", "XD0")]
)
def test_digital_lines_are_events_and_no_signal(axdsp, spikeglx_file, sample, stream, word):
    path, codes = spikeglx_file(sample, stream=stream)
    info = axdsp.json("info", path)
    found = [(round(event["time"] * info["rate"], 6), event["label"]) for event in info["events"]]
    assert found == [(100, f"{word}.6"), (120, f"{word}.0"), (299, f"{word}.6")]
    assert len(info["channels"]) == codes.shape[1] - 1
    if stream == "nidq":
        assert_array_equal(axdsp.read(path)["data"], codes[:, :1] / 32768 * 5)


def test_a_bin_file_is_raw_with_dtype_and_damage_is_told(axdsp, spikeglx_file):
    path, codes = spikeglx_file(PROBES[0])
    assert_array_equal(axdsp.read(path, "--dtype", "int16", "--channels", 385, "--rate", 1)["data"], codes)
    codes[:200].tofile(path)
    assert "is truncated: it holds 154000 bytes" in axdsp.read(path)["notes"]
    path.write_bytes(codes.tobytes()[:-2])
    assert "no whole number of rows of 385 channels" in axdsp.refusal(path)
    spikeglx_file(PROBES[0], lambda text: text.replace("(7 0 0 500 250 1)", "(7 0"))
    assert "no gain for the channel AP7" in axdsp.refusal(path)


@pytest.mark.slow
@pytest.mark.parametrize(("stream", "unit"), [("ProbeC", "µV"), ("PXIe-6341", "V")])
def test_open_ephys_agrees_with_neo(axdsp, recordings, stream, unit):
    from neo.rawio import OpenEphysBinaryRawIO

    folder = recordings.directory / "open_ephys_binary"
    expected = neo_signal(OpenEphysBinaryRawIO(folder), stream)
    (data,) = folder.rglob(f"*{stream}/continuous.dat")
    for words in [(folder, "--stream", stream), (data,)]:
        result = axdsp.read(*words)
        assert_allclose(result["data"], expected, rtol=1e-7)
        assert result["rate"] == pytest.approx(30000, rel=1e-15) and result["unit"] == unit
    assert "ProbeB, Neuropix-PXI-100.ProbeC, NI" in axdsp.refusal(next(folder.rglob("*.oebin")))


@pytest.mark.slow
@pytest.mark.parametrize("stream", ["ProbeB", "ProbeC"])
def test_open_ephys_positions_agree_with_probeinterface(axdsp, recordings, tmp_path, stream):
    from neuropixel import trace_header
    from probeinterface import read_openephys_neuropixels

    folder = shutil.copytree(recordings.directory / "open_ephys_binary", tmp_path / "session")
    (settings,) = folder.rglob("settings.xml")
    probe = read_openephys_neuropixels(settings, stream_name=stream)
    result = axdsp.read(folder, "--stream", stream)
    found = np.c_[result["ch.x"], result["ch.y"]]
    assert_array_equal(found - [found[:, 0].min(), 0], probe.contact_positions)
    assert_allclose(result["ch.sample_shift"], trace_header(version=2)["sample_shift"])
    settings.unlink()
    assert (
        "no positions, which would come from settings.xml" in axdsp.read(folder, "--stream", stream)["notes"]
    )


def test_open_ephys_finds_a_stream_among_the_probes(axdsp, tmp_path):
    channels = [{"channel_name": f"LFP{number}", "bit_volts": 0.195} for number in (3, 1, 2)]
    stream = {"folder_name": "b/", "sample_rate": 2500, "num_channels": 3, "channels": channels}
    stream |= {"stream_name": "B-LFP", "source_processor_name": "Neuropix-PXI", "source_processor_id": 7}
    folder = tmp_path / "node/experiment2/recording1"
    (folder / "continuous/b").mkdir(parents=True)
    (folder / "structure.oebin").write_text(json.dumps({"continuous": [stream]}))
    np.zeros(30, "<i2").tofile(folder / "continuous/b/continuous.dat")
    text = '<SETTINGS><PROCESSOR nodeId="7">'
    text += "".join(f'<STREAM name="{name}"/>' for name in ["A-AP", "A-LFP", "B-AP", "B-LFP"])
    for y, enabled in [(100, 1), (200, 0), (300, 1)]:
        text += f"""<NP_PROBE probe_name="Neuropixels 1.0" isEnabled="{enabled}">
            <CHANNELS CH0="0:0" CH2="0:1" CH1="0:0"/><ELECTRODE_XPOS CH0="27" CH2="261" CH1="59"/>
            <ELECTRODE_YPOS CH0="{y}" CH2="{y + 20}" CH1="{y}"/></NP_PROBE>"""
    (tmp_path / "node/settings_2.xml").write_text(text + "</PROCESSOR></SETTINGS>")
    result = axdsp.read("node")
    found = [result[f"ch.{column}"].tolist() for column in ["x", "y", "shank", "sample_shift"]]
    assert found == [[261, 27, 59], [320, 300, 300], [1, 0, 0], [1 / 13, 0, 0]]
    (tmp_path / "node/settings_2.xml").write_text(text)
    assert "settings_2.xml: line 7: no element found" in axdsp.read("node")["notes"]


@pytest.mark.parametrize(
    ("numbers", "states"), [("sample_numbers", "states"), ("timestamps", "channel_states")]
)
def test_open_ephys_events_and_pauses(axdsp, tmp_path, numbers, states):
    channels = [{"channel_name": "CH1", "bit_volts": 0.195, "units": "uV"}]
    header = {
        "continuous": [{"folder_name": "a/", "sample_rate": 1000, "num_channels": 1, "channels": channels}],
        "events": [
            {"folder_name": "a/TTL/", "type": "int16"},
            {"folder_name": "other/TTL/", "type": "int16"},
            {"folder_name": "Messages/", "type": "string"},
        ],
    }
    arrays = {
        f"continuous/a/{numbers}": np.r_[5000:5100, 7000:7100],
        f"events/a/TTL/{numbers}": [4000, 5010, 5020, 7050, 9000],
        f"events/a/TTL/{states}": np.array([1, 3, -3, 2, 1], "<i2"),
        f"events/Messages/{numbers}": [5099],
        "events/Messages/text": np.array(["größer".encode()], "S513"),
    }
    folder = tmp_path / "session [1]/experiment1/recording1"
    for name, values in arrays.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(folder / name, values)
    (folder / "structure.oebin").write_text(json.dumps(header))
    np.arange(200, dtype="<i2").tofile(folder / "continuous/a/continuous.dat")
    info = axdsp.json("info", "session [1]")
    found = [(round(event["time"], 9), event["label"]) for event in info["events"]]
    assert found == [(0.01, "3"), (0.099, "größer"), (2.05, "2")]
    assert info["gaps"] == [{"time": pytest.approx(2), "jump": pytest.approx(1.9)}]
    assert (
        "left out: other/TTL/" in info["notes"][0]
        and "outside its samples are left out: 2" in info["notes"][1]
    )
    np.arange(150, dtype="<i2").tofile(folder / "continuous/a/continuous.dat")
    assert "holds 150 of 200 rows" in axdsp.refusal("session [1]")
