"""The recursive filters, against the reference with coef_type="sos"."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.signal
from ezmsg.sigproc.butterworthfilter import ButterworthFilterTransformer
from ezmsg.sigproc.butterworthzerophase import ButterworthZeroPhaseTransformer
from ezmsg.sigproc.cheby import ChebyshevFilterTransformer
from ezmsg.sigproc.combfilter import CombFilterTransformer
from ezmsg.sigproc.decimate import ChebyForDecimateTransformer
from ezmsg.sigproc.downsample import DownsampleTransformer
from ezmsg.sigproc.filter import FilterCoefficients, FilterTransformer

from support.parity import assert_close, check, stage
from support.streams import FORMS, Form, changing_stream, cut, noise, signal, take, windowed_stream

REFERENCES = {
    "butterworth_filter": ButterworthFilterTransformer,
    "butterworth_zero_phase": ButterworthZeroPhaseTransformer,
    "chebyshev_filter": ChebyshevFilterTransformer,
    "comb_filter": CombFilterTransformer,
}

USUAL = [
    ("butterworth_filter", {"order": 4, "cuton": 70, "cutoff": 170}),
    ("butterworth_zero_phase", {"order": 4, "cuton": 100}),
    ("chebyshev_filter", {"order": 5, "ripple_tol": 0.5, "Wn": 120}),
    ("comb_filter", {"num_harmonics": 3}),
]

VARIED = [
    ("butterworth_filter", {"order": 1, "cutoff": 30}),
    ("butterworth_filter", {"order": 4, "cuton": 250, "coef_type": "sos", "axis": "time"}),
    ("butterworth_filter", {"order": 3, "cuton": 62, "cutoff": 58, "coef_type": "ba"}),
    ("butterworth_filter", {"order": 8, "cuton": 0.1, "cutoff": 0.4, "wn_hz": False}),
    ("butterworth_zero_phase", {"order": 3, "cuton": 30, "cutoff": 90, "settle_cutoff": 0.001}),
    ("butterworth_zero_phase", {"order": 4, "cutoff": 10, "max_pad_duration": 0.02}),
    ("butterworth_zero_phase", {"order": 2, "cutoff": 0.5, "wn_hz": False}),
    ("butterworth_zero_phase", {"order": 2, "cuton": 70, "cutoff": 40, "max_pad_duration": 0}),
    ("chebyshev_filter", {"order": 4, "ripple_tol": 1, "Wn": 0.3, "btype": "highpass", "wn_hz": False}),
    ("chebyshev_filter", {"order": 3, "ripple_tol": 2, "Wn": (40, 90), "btype": "bandstop"}),
    (
        "chebyshev_filter",
        {"order": 5, "ripple_tol": 40, "Wn": (40, 90), "btype": "bandpass", "cheby_type": "cheby2"},
    ),
    ("comb_filter", {"fundamental_freq": 50, "num_harmonics": 12, "q_factor": 20}),
    ("comb_filter", {"quality_scaling": "proportional", "num_harmonics": 5}),
    ("comb_filter", {"filter_type": "peak", "num_harmonics": 1, "q_factor": 4}),
]

IDLE = [
    ("butterworth_filter", {"cutoff": 30}),
    ("butterworth_filter", {"order": 4}),
    ("butterworth_zero_phase", {"cutoff": 30}),
    ("chebyshev_filter", {"Wn": 30}),
    ("comb_filter", {"fundamental_freq": 600}),
    ("comb_filter", {"num_harmonics": 0}),
]

pytestmark = pytest.mark.filterwarnings("ignore:.*axis.*")


def reference(name, settings):
    return REFERENCES[name](**{**settings, "coef_type": "sos"})


def compare(client, name, settings, chunks, **options):
    return check(client, stage(name, **settings), reference(name, settings), chunks, **options)


@pytest.mark.parametrize("form", [*FORMS, Form("complex64"), Form("float64", ("time",))], ids=str)
@pytest.mark.parametrize(("name", "settings"), USUAL, ids=[name for name, _ in USUAL])
def test_every_form(client, name, settings, form):
    compare(client, name, settings, cut(noise(form, mean=3)))


@pytest.mark.parametrize(("name", "settings"), VARIED, ids=str)
def test_every_choice(client, name, settings):
    compare(client, name, settings, cut(noise(rows=400, mean=3, ch=43)))


@pytest.mark.parametrize(("name", "settings"), IDLE, ids=str)
def test_no_design_passes_data_through(client, name, settings):
    compare(client, name, settings, cut(noise(Form("int16"), rows=60)), dtype="int16", tolerance=0)


@pytest.mark.parametrize("seed", range(16))
def test_random_settings(client, seed):
    random = np.random.default_rng(seed)
    rate = float(random.choice([250, 1000, 30000]))
    first, second = rate * random.uniform(0.01, 0.45, 2)
    settings = {"order": int(random.integers(1, 10))}
    name = ("butterworth_filter", "butterworth_zero_phase", "chebyshev_filter")[seed % 3]
    if name == "chebyshev_filter":
        btype = str(random.choice(["lowpass", "highpass", "bandpass", "bandstop"]))
        kind = str(random.choice(["cheby1", "cheby2"]))
        settings |= {
            "btype": btype,
            "cheby_type": kind,
            "ripple_tol": random.uniform(0.1, 3) if kind == "cheby1" else 50,
        }
        settings["Wn"] = sorted((first, second)) if btype.startswith("band") else first
    else:
        settings |= [{"cuton": first}, {"cutoff": first}, {"cuton": first, "cutoff": second}][
            random.integers(3)
        ]
    data = noise(FORMS[seed % len(FORMS)], 900, rate, seed=seed, ch=int(random.integers(1, 40)))
    compare(client, name, settings, cut(data, random.integers(1, 200, 5).tolist()))


@pytest.mark.parametrize("recording", ["ecog_lfp", "eeg_biosemi", "emg", "ecg"])
@pytest.mark.parametrize("name", ["butterworth_filter", "butterworth_zero_phase"])
def test_recordings(client, recordings, name, recording):
    source = recordings[recording]
    chunks = cut(signal(source.data[:3000], source.rate), 250)
    settings = {"order": 4, "cuton": 5, "cutoff": 50}

    # A band-pass ignores offsets, but those of the EEG, up to 260 mV, cost the reference 3e-9 of its output.
    def without_offset(message):
        return replace(message, data=message.data - source.data[0].astype(float))

    check(client, stage(name, **settings), [without_offset, reference(name, settings)], chunks)


def test_zero_phase_resets_with_the_layout(client):
    compare(client, "butterworth_zero_phase", {"order": 2, "cutoff": 20}, changing_stream())


def test_filter_runs_along_windows(client):
    compare(client, "butterworth_filter", {"order": 2, "cutoff": 10}, windowed_stream(), resets=[0, 3, 5])


@pytest.mark.parametrize(
    ("name", "settings", "change"),
    [
        ("butterworth_filter", {"order": 5, "cuton": 20, "cutoff": 80}, {"cutoff": 120}),
        ("chebyshev_filter", {"order": 4, "ripple_tol": 1, "Wn": 100}, {"Wn": 60, "ripple_tol": 2}),
        ("comb_filter", {"fundamental_freq": 50}, {"fundamental_freq": 60, "q_factor": 10}),
    ],
)
def test_a_new_cutoff_keeps_the_memory(client, name, settings, change):
    data, theirs = noise(mean=2), reference(name, settings)
    with client.open(stage(name, **settings)) as session:
        session.process(take(data, 0, 100))
        theirs(take(data, 0, 100))
        assert not session.update(name, **change).resets
        theirs.update_settings(**change)
        (ours,) = session.process(take(data, 100, 300)).outputs["output"]
    assert_close(ours.data, theirs(take(data, 100, 300)).data)


@pytest.mark.parametrize("form", [*FORMS[:5], Form("complex128")], ids=str)
@pytest.mark.parametrize(
    ("b", "a"),
    [
        ([1, -1], [1]),
        ([3], [2]),
        ([1, 2, 3, 4], [2, 0, 0]),
        ([0.2], [2, -1.8]),
        scipy.signal.iirnotch(0.2, 10),
        scipy.signal.butter(3, [0.1, 0.4], "bandpass"),
        (np.hanning(30), [1, -0.5]),
    ],
    ids=["difference", "gain", "padded", "one-pole", "biquad", "order-6", "long-numerator"],
)
def test_filter_with_a_ratio(client, b, a, form):
    theirs = FilterTransformer(coefs=FilterCoefficients(b=np.array(b, float), a=np.array(a, float)))
    check(client, stage("filter", coefs={"b": b, "a": a}), theirs, cut(noise(form, 150, mean=3, ch=11)))


@pytest.mark.parametrize("form", FORMS[:3], ids=str)
def test_filter_with_sections(client, form):
    sections = scipy.signal.ellip(7, 1, 50, 0.2, output="sos")
    chunks = cut(noise(form, mean=3, ch=35))
    for pipeline in (stage("filter", coefs=sections, coef_type="sos"), "filter(coefs=sections)"):
        theirs = FilterTransformer(coefs=sections, coef_type="sos")
        check(
            client, pipeline, theirs, chunks, arrays={"sections": sections} if "=sections" in pipeline else {}
        )


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize(
    "settings", [{"factor": 2}, {"factor": 10, "target_rate": 500}, {"target_rate": 300}], ids=str
)
def test_decimate(client, settings, form):
    by_factor = "factor" in settings
    edge = 0.8 / settings["factor"] if by_factor else 0.4 * settings["target_rate"]
    lowpass = ChebyForDecimateTransformer(
        order=8, ripple_tol=0.05, Wn=edge, wn_hz=not by_factor, coef_type="sos"
    )
    chunks = cut(noise(form, mean=3))
    check(client, stage("decimate", **settings), [lowpass, DownsampleTransformer(**settings)], chunks)


@pytest.mark.parametrize("settings", [{"factor": 1}, {"target_rate": 501}, {"target_rate": 5000}], ids=str)
def test_decimate_by_one_does_not_filter(client, settings):
    check(client, stage("decimate", **settings), DownsampleTransformer(**settings), cut(noise()), tolerance=0)
