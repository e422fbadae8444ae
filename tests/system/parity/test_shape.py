"""The stages that only move data, against the reference."""

from dataclasses import replace

import numpy as np
import pytest
from ezmsg.sigproc.downsample import DownsampleTransformer
from ezmsg.sigproc.extract_axis import ExtractAxisData
from ezmsg.sigproc.flatten import FlattenTransformer
from ezmsg.sigproc.slicer import SlicerTransformer
from ezmsg.sigproc.transpose import TransposeTransformer
from ezmsg.sigproc.window import WindowTransformer
from ezmsg.util.messages.axisarray import AxisArray
from ezmsg.util.messages.modify import ModifyAxisSettings, ModifyAxisTransformer

from support.parity import check, run, stage
from support.streams import FORMS, Form, cut, labels, noise, signal, with_channel_map

TRANSFORMERS = {
    "slicer": SlicerTransformer,
    "downsample": DownsampleTransformer,
    "window": WindowTransformer,
    "transpose": TransposeTransformer,
    "flatten": FlattenTransformer,
    "modify_axis": lambda **settings: ModifyAxisTransformer(ModifyAxisSettings(**settings)),
}
FOUR_DIMS = Form("float32", ("time", "bank", "ch", "feat"))


def check_move(client, name, chunks, ignore=(), resets=None, **settings):
    text = stage(name, **settings)
    if settings.get("axes"):
        settings["axes"] = [... if axis == "..." else axis for axis in settings["axes"]]
    reference = TRANSFORMERS[name](**settings)
    dtype = chunks[0].data.dtype
    return check(client, text, reference, chunks, tolerance=0, dtype=dtype, ignore=ignore, resets=resets)


def with_axes(message, **axes):
    return replace(message, axes={**message.axes, **axes})


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("selection", ["1:4", "3", "c4,0", "c2"])
def test_slicer_in_every_form(client, form, selection):
    check_move(client, "slicer", cut(noise(form)), selection=selection, axis="ch")


@pytest.mark.parametrize("order", ["axis", "selection"])
@pytest.mark.parametrize(
    "selection",
    [
        "",
        ":",
        "None",
        "2:",
        ":-3",
        "::-1",
        "9:2:-3",
        "-1",
        " 4 ",
        "2,0",
        "5:8, 1, 6",
        "-100:100",
        "B2",
        "C1, A.",
        "[AC][12]",
        r"(?!B)\w\d",
        "A1,Z9",
        "3,",
    ],
)
def test_slicer_selections(client, selection, order):
    check_move(client, "slicer", cut(with_channel_map(noise(ch=12)), 150), selection=selection, order=order)


@pytest.mark.parametrize(
    ("field", "selection"), [("bank", "C,A"), ("number", "12"), ("number", "1[5-7],0:2"), ("x", "0.0")]
)
def test_slicer_fields(client, field, selection):
    chunks = cut(with_channel_map(noise(ch=12)), 150)
    check_move(client, "slicer", chunks, selection=selection, field=field, on_empty="raise")


@pytest.mark.parametrize(
    ("names", "selection"),
    [
        (["4", "3", "2", "1", "0"], "1"),
        (["a", "b", "a", "é", "e"], "a,é"),
        ([4, 3, 2, 1, 0], "1"),
        ([0.5, 10, 1e-5, 1e16, 100], r"1.*\.0,1e-05"),
    ],
)
def test_slicer_prefers_labels_to_positions(client, names, selection):
    check_move(client, "slicer", cut(with_axes(noise(), ch=labels("ch", names)), 150), selection=selection)


@pytest.mark.parametrize("seed", range(10))
def test_slicer_random_ranges(client, seed):
    random = np.random.default_rng(seed)
    bounds = [["" if abs(end) > 50 else str(end) for end in random.integers(-60, 60, 2)] for _ in range(3)]
    parts = [":".join([*ends, str(random.choice([-3, -1, 1, 1, 2]))]) for ends in bounds]
    chunks = cut(noise(FORMS[seed % 3], ch=40), 150)
    check_move(client, "slicer", chunks, selection=",".join(["7", *parts]), order="selection")


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_downsample_in_every_form(client, form):
    check_move(client, "downsample", cut(noise(form)), factor=9)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"factor": 1},
        {"factor": 70},
        {"target_rate": 300},
        {"target_rate": 2000},
        {"factor": 2, "target_rate": 10},
    ],
    ids=str,
)
@pytest.mark.parametrize("channels", [1, 2])
def test_downsample_settings(client, settings, channels):
    check_move(client, "downsample", cut(noise(FORMS[1], ch=channels)), **settings)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_window_in_every_form(client, form):
    check_move(
        client, "window", cut(noise(form)), window_dur=0.02, window_shift=0.005, zero_pad_until="shift"
    )


@pytest.mark.parametrize("padding", ["full", "input", "shift", "none"])
@pytest.mark.parametrize("anchor", ["beginning", "end", "middle"])
@pytest.mark.parametrize("shift", [None, 0.0075, 0.0205, 0.06])
def test_window_settings(client, padding, anchor, shift):
    settings = {"window_dur": 0.0205, "window_shift": shift, "zero_pad_until": padding, "anchor": anchor}
    check_move(client, "window", cut(noise()), newaxis="epoch", **settings)


@pytest.mark.parametrize("padding", ["full", "none"])
@pytest.mark.parametrize("form", FORMS[2:5], ids=str)
def test_window_batches(client, form, padding):
    settings = {"window_dur": 0.016, "window_shift": 0.016, "zero_pad_until": padding}
    check_move(client, "window", cut(noise(form)), batch_windows=True, **settings)


def test_window_without_a_duration_passes_data(client):
    check_move(client, "window", cut(noise()))


@pytest.mark.parametrize("seed", range(12))
def test_window_random_lengths(client, seed):
    random = np.random.default_rng(seed)
    length, shift = (random.integers(1, 40, 2) / 128).tolist()
    chunks = cut(noise(FORMS[seed % len(FORMS)], rate=128.0), random.integers(1, 60, 9).tolist())
    check_move(
        client,
        "window",
        chunks,
        window_dur=length,
        window_shift=shift,
        zero_pad_until=["shift", "none", "input"][seed % 3],
    )


def test_a_recording_through_slicer_downsample_and_window(client, recordings):
    settings = {"window_dur": 0.5, "window_shift": 0.1, "zero_pad_until": "shift"}
    reference = [
        SlicerTransformer(selection="3:9"),
        DownsampleTransformer(factor=4),
        WindowTransformer(**settings),
    ]
    text = 'slicer(selection="3:9") | downsample(factor=4) | ' + stage("window", **settings)
    check(client, text, reference, cut(signal(recordings.ecog_lfp.data), 400), tolerance=0)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_transpose_reverses_every_form(client, form):
    check_move(client, "transpose", cut(noise(form)), axes=list(reversed(form.dims)))


@pytest.mark.parametrize(
    "axes", [None, ["feat"], ["...", "time"], ["ch", "...", "bank"], [1, 0, 2, 3], ["..."]], ids=str
)
@pytest.mark.parametrize("order", [None, "C", "F"])
def test_transpose_settings(client, axes, order):
    check_move(client, "transpose", cut(noise(FOUR_DIMS), 150), axes=axes, order=order)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_flatten_in_every_form(client, form):
    check_move(client, "flatten", cut(noise(form)))


@pytest.mark.parametrize(
    "settings",
    [
        {"flatten_axes": ["feat", "ch", "bank"], "label_separator": " & "},
        {"flatten_axes": ["ch", "bank"], "sample_axis": "sample", "output_axis": "feature"},
        {"flatten_axes": [], "output_axis": "one"},
        {"preserve_axis": "ch", "flatten_axes": ["feat"], "output_axis": "feature"},
        {"preserve_axis": "ch", "output_axis": "feature"},
    ],
    ids=str,
)
def test_flatten_settings(client, settings):
    check_move(client, "flatten", cut(noise(FOUR_DIMS), 100), **settings)


def test_flatten_merges_tables_numbers_and_irregular_times(client):
    message = with_channel_map(noise(Form("float64", ("time", "ch", "feat"))))
    times = labels("time", np.cumsum(np.random.default_rng(0).random(300)), unit="s")
    message = with_axes(message, feat=labels("feat", [24.0, 120.5, 1e-7]), time=times)
    check_move(client, "flatten", cut(message), sample_axis="sample")


@pytest.mark.parametrize(
    "name_map",
    [None, {"time": "t"}, {"bank": None, "absent": "x"}, {"time": "feat", "feat": "time"}],
    ids=str,
)
def test_modify_axis(client, name_map):
    check_move(client, "modify_axis", cut(noise(FOUR_DIMS, bank=1)), name_map=name_map)


def test_modify_axis_renames_within_coordinates(client):
    message = with_axes(noise(), flag=labels("time", np.arange(300) % 3 == 0))
    (chunk,) = run(client, "modify_axis(name_map={ch=site, time=t, flag=mark})", [message]).chunks
    assert {name: list(axis.dims) for name, axis in chunk.axes.items() if name != "t"} == {
        "site": ["site"],
        "mark": ["t"],
    }
    assert chunk.axes["mark"].data.tolist() == message.axes["flag"].data.tolist()


@pytest.mark.parametrize("form", FORMS[::3], ids=str)
@pytest.mark.parametrize("axis", ["time", "freq"])
def test_extract_axis_data(client, form, axis):
    message = noise(form)
    tracked = AxisArray.CoordinateAxis(
        data=np.random.default_rng(1).random(message.data.shape), dims=message.dims
    )
    chunks = cut(with_axes(message, freq=tracked))
    check(client, stage("extract_axis_data", axis=axis), ExtractAxisData(axis=axis), chunks, dtype="float64")


def test_extract_axis_data_of_other_axes(client):
    message = with_axes(
        noise(FOUR_DIMS), gain=labels("ch", np.arange(5.0)), speed=labels("time", np.arange(300.0))
    )
    check(client, "extract_axis_data(axis=feat)", ExtractAxisData(axis="feat"), cut(message), dtype="float64")
    check(
        client,
        "extract_axis_data(axis=speed, dims=[time])",
        ExtractAxisData(axis="speed"),
        cut(message),
        dtype="float64",
    )
    check(
        client,
        "extract_axis_data(axis=gain)",
        ExtractAxisData(axis="gain"),
        [replace(message, stream_dim=None)],
        dtype="float64",
    )
