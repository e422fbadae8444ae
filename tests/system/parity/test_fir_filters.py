"""The FIR filters and the filter banks, against the reference."""

import numpy as np
import pytest
import scipy.signal
from ezmsg.sigproc.filterbank import FilterbankMode, FilterbankTransformer, MinPhaseMode
from ezmsg.sigproc.filterbankdesign import FilterbankDesignTransformer
from ezmsg.sigproc.fir_hilbert import FIRHilbertEnvelopeTransformer, FIRHilbertFilterTransformer
from ezmsg.sigproc.fir_pmc import ParksMcClellanFIRTransformer
from ezmsg.sigproc.firfilter import FIRFilterTransformer
from ezmsg.sigproc.gaussiansmoothing import GaussianSmoothingFilterTransformer
from ezmsg.sigproc.kaiser import KaiserFilterSettings, KaiserFilterTransformer
from ezmsg.sigproc.wavelets import CWTTransformer

from support.parity import assert_close, check, run, run_reference, stage
from support.streams import FORMS, Form, changing_stream, cut, noise, signal, take


def filterbank(kernels, **settings):
    return FilterbankTransformer(kernels=[np.asarray(kernel) * 1.0 for kernel in kernels], **settings)


def filterbank_design(filters, **settings):
    return FilterbankDesignTransformer(filters=[KaiserFilterSettings(**each) for each in filters], **settings)


REFERENCES = {
    "fir_filter": FIRFilterTransformer,
    "gaussian_smoothing_filter": GaussianSmoothingFilterTransformer,
    "kaiser_filter": KaiserFilterTransformer,
    "parks_mcclellan_fir": ParksMcClellanFIRTransformer,
    "fir_hilbert_filter": FIRHilbertFilterTransformer,
    "fir_hilbert_envelope": FIRHilbertEnvelopeTransformer,
    "filterbank": filterbank,
    "filterbank_design": filterbank_design,
    "cwt": lambda **settings: CWTTransformer(**{"frequencies": None, **settings}),
}
BANKS = ("filterbank", "filterbank_design", "cwt")

HILBERT = {"order": 40, "f_lo": 5, "trans_lo": 10, "f_hi": 30, "trans_hi": 10}
KAISERS = [
    {"cutoff": 20, "ripple": 30, "width": 15},
    {"cutoff": [0.2, 0.5], "ripple": 55, "width": 0.1, "pass_zero": False, "wn_hz": False},
]
SYMMETRIC = [[1, 3, 8, 3, 1], [1, 2, 9, 20, 9, 2, 1]]

# These also suit the 100 Hz of changing_stream.
USUAL = {
    "fir_filter": {"order": 65, "cutoff": 40},
    "gaussian_smoothing_filter": {},
    "kaiser_filter": KAISERS[0],
    "parks_mcclellan_fir": {"order": 21, "cutoff": 25},
    "fir_hilbert_filter": HILBERT,
    "fir_hilbert_envelope": HILBERT,
    "filterbank": {"kernels": [[1, -1], [0.5], np.hanning(23)]},
    "filterbank_design": {"filters": KAISERS},
    "cwt": {"frequencies": [45, 30], "wavelet": "morl"},
}

VARIED = [
    ("fir_filter", {"order": 8, "cutoff": 100, "window": "hann", "scale": False}),
    ("fir_filter", {"order": 1, "cutoff": 100}),
    ("fir_filter", {"order": 513, "cutoff": 5, "pass_zero": False, "axis": "time"}),
    ("fir_filter", {"order": 30, "cutoff": [50, 150], "pass_zero": "bandpass", "window": ("kaiser", 6)}),
    ("fir_filter", {"order": 31, "cutoff": [50, 150, 300], "width": 40, "window": None}),
    ("fir_filter", {"order": 31, "cutoff": [0.2, 0.6], "pass_zero": "bandstop", "wn_hz": False}),
    ("gaussian_smoothing_filter", {"causal": True}),
    ("gaussian_smoothing_filter", {"sigma": 0.0033, "width": 3}),
    ("gaussian_smoothing_filter", {"kernel_size": 20}),
    ("gaussian_smoothing_filter", {"kernel_size": 50, "causal": True}),
    ("gaussian_smoothing_filter", {"sigma": 0.0001}),
    ("kaiser_filter", KAISERS[1]),
    ("kaiser_filter", {"cutoff": 200, "ripple": -10, "width": 20, "pass_zero": "highpass"}),
    ("parks_mcclellan_fir", {"order": 100, "cuton": 100, "weight_stop_lo": 5}),
    ("parks_mcclellan_fir", {"order": 80, "cuton": 8, "transition": 20}),
    ("parks_mcclellan_fir", {"order": 90, "cuton": 70, "cutoff": 170, "transition": 25, "weight_stop_hi": 3}),
    ("parks_mcclellan_fir", {"order": 61, "cuton": 300, "cutoff": 100, "transition": 30, "weight_pass": 4}),
    ("parks_mcclellan_fir", {"order": 40, "cutoff": 480, "transition": 30}),
    ("fir_hilbert_filter", {}),
    (
        "fir_hilbert_filter",
        {"order": 61, "f_lo": 50, "trans_lo": 30, "f_hi": 200, "trans_hi": 30, "weight_pass": 3},
    ),
    ("fir_hilbert_filter", {**HILBERT, "weight_stop_lo": 2, "weight_stop_hi": 0.5, "norm_freq": 20}),
    ("fir_hilbert_filter", {**HILBERT, "norm_band": (10, 25)}),
    ("fir_hilbert_filter", {**HILBERT, "norm_band": (100, 200)}),
    ("fir_hilbert_filter", {**HILBERT, "norm_band": (16, 25), "norm_freq": 300}),
    ("fir_hilbert_envelope", {}),
    ("filterbank", {"kernels": [[2, 1]], "new_axis": "band"}),
    ("filterbank", {"kernels": SYMMETRIC, "min_phase": MinPhaseMode.HOMOMORPHIC}),
    ("filterbank_design", {"filters": [*KAISERS, {"cutoff": 10}], "new_axis": "band"}),
    ("cwt", {"frequencies": [200, 40, 90], "wavelet": "cmor1.5-1.0"}),
    ("cwt", {"scales": [2, 7.5, 3], "wavelet": "gaus3"}),
    ("cwt", {"frequencies": [40, 130], "wavelet": "morl", "min_phase": MinPhaseMode.HOMOMORPHIC}),
]

IDLE = [
    ("fir_filter", {"cutoff": 30}),
    ("gaussian_smoothing_filter", {"sigma": 0}),
    ("gaussian_smoothing_filter", {"width": None}),
    ("gaussian_smoothing_filter", {"kernel_size": 1}),
    ("kaiser_filter", {"cutoff": 30, "ripple": 40}),
    ("parks_mcclellan_fir", {"order": 20}),
    ("fir_hilbert_filter", {"order": 0}),
]

pytestmark = pytest.mark.filterwarnings("ignore:.*(axis|scales).*")


def compare(client, name, settings, chunks, **options):
    if name in BANKS:
        options["ignore"] = ["attrs", "chunk_dim"]  # The reference loses both.
    if name == "fir_hilbert_envelope":
        options["dtype"] = "float32"
    return check(client, stage(name, **settings), REFERENCES[name](**settings), chunks, **options)


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("name", USUAL)
def test_every_form(client, name, form):
    compare(client, name, USUAL[name], cut(noise(form, 150, 200.0, mean=3)))


@pytest.mark.parametrize(("name", "settings"), VARIED, ids=[name for name, _ in VARIED])
def test_every_choice(client, name, settings):
    compare(client, name, settings, cut(noise(rows=700, mean=3, ch=11), [7, 1, 300, 92]))


@pytest.mark.parametrize(("name", "settings"), IDLE, ids=str)
def test_no_design_passes_data_through(client, name, settings):
    compare(client, name, settings, cut(noise(Form("int16"), rows=60)), dtype="int16", tolerance=0)


@pytest.mark.parametrize("name", USUAL)
def test_reset_points(client, name):
    compare(client, name, USUAL[name], changing_stream(), resets=[0, 3, 5, 6, 7, 8])


@pytest.mark.parametrize("seed", range(12))
def test_random_lengths_and_widths(client, seed):
    random = np.random.default_rng(seed)
    edges = np.sort(random.uniform(10, 490, random.integers(1, 5)))
    settings = {"order": 2 * int(random.integers(1, 150)) + 1, "cutoff": edges, "pass_zero": seed % 2 == 0}
    data = noise(FORMS[seed % 4], 5000, seed=seed, ch=[1, 2, 3, 4, 7, 9, 12, 17][seed % 8])
    compare(client, "fir_filter", settings, cut(data, [2500, *random.integers(1, 500, 4).tolist()]))


@pytest.mark.parametrize("recording", ["ecog_lfp", "emg", "ecg"])
@pytest.mark.parametrize("name", ["fir_filter", "fir_hilbert_envelope", "cwt"])
def test_recordings(client, recordings, name, recording):
    source = recordings[recording]
    compare(client, name, USUAL[name], cut(signal(source.data[:3000], source.rate), 500))


def test_a_new_cutoff_keeps_the_past(client):
    data, theirs = noise(mean=2), FIRFilterTransformer(order=41, cutoff=50)
    with client.open("fir_filter(order=41, cutoff=50)") as session:
        session.process(take(data, 0, 100))
        theirs(take(data, 0, 100))
        assert not session.update("fir_filter", cutoff=120).resets
        theirs.update_settings(cutoff=120)
        (ours,) = session.process(take(data, 100, 300)).outputs["output"]
    assert_close(ours.data, theirs(take(data, 100, 300)).data)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("kernel_kind", [1, 1 + 0.5j], ids=["real", "complex"])
def test_filterbank_takes_named_arrays(client, dtype, kernel_kind):
    matrix = np.random.default_rng(1).standard_normal((3, 14)) * kernel_kind ** np.arange(14)
    chunks, ignore = cut(noise(Form(dtype), 150)), ["attrs", "chunk_dim"]
    check(
        client, "filterbank(kernels=rows)", filterbank(matrix), chunks, ignore=ignore, arrays={"rows": matrix}
    )
    theirs = filterbank([matrix[0], [1, 2]])
    check(
        client,
        "filterbank(kernels=[first, [1, 2]])",
        theirs,
        chunks,
        ignore=ignore,
        arrays={"first": matrix[0]},
    )


@pytest.mark.parametrize("name", ["fir_filter", "filterbank_design", "cwt"])
def test_complex_input(client, name):
    settings = {**USUAL[name], "wavelet": "cgau2"} if name == "cwt" else USUAL[name]
    compare(client, name, settings, cut(noise(Form("complex128"), 150, 200.0)))


@pytest.mark.parametrize("mode", [FilterbankMode.FFT, FilterbankMode.AUTO])
def test_every_mode_gives_the_same_values_at_once(client, mode):
    kernels = [scipy.signal.firwin(33, 0.2), scipy.signal.firwin(21, 0.5)]
    chunks = cut(noise(rows=1200, rate=1024.0), 300)
    outputs, _ = run_reference(filterbank(kernels, mode=mode), chunks)
    theirs = np.concatenate([message.data for messages in outputs for message in messages], axis=-1)
    ours = run(client, stage("filterbank", kernels=kernels, mode=mode), chunks)
    assert_close(ours.data[..., : theirs.shape[-1]], theirs)
    np.testing.assert_allclose(ours.stamps, 2.5 + np.arange(1200) / 1024)
