"""The filters that follow a tone, against the reference."""

from dataclasses import replace

import numpy as np
import pytest
from ezmsg.sigproc.adaptive_lattice_notch import AdaptiveLatticeNotchFilterTransformer
from ezmsg.sigproc.adaptive_lnc import AdaptiveLNCTransformer, CancelMethod

from support.parity import assert_close, check, run_reference, stage
from support.streams import FORMS, changing_stream, cut, noise, signal, take

LATTICE = "adaptive_lattice_notch_filter"


def humming(form=FORMS[0], rows=600, frequency=60.7, **lengths):
    """Noise, with a tone and its second harmonic at a different strength in each channel."""
    message = noise(form, rows, **lengths)
    data = np.moveaxis(message.data, form.dims.index("time"), -1).astype(float)
    phase = 2 * np.pi * frequency * np.arange(rows) / 1000
    strengths = np.random.default_rng(1).uniform(1, 3, (*data.shape[:-1], 1)) * data.std()
    data += strengths * (np.sin(phase) + 0.3 * np.cos(2 * phase))
    return replace(message, data=np.moveaxis(data, -1, form.dims.index("time")).astype(form.dtype))


def compare_lnc(client, chunks, **settings):
    return check(client, stage("adaptive_lnc", **settings), AdaptiveLNCTransformer(**settings), chunks)


def lattice(**settings):
    """The reference, which returns its data with time first whatever its dims say, put right."""

    def restore_order(message):
        return replace(message, data=np.moveaxis(message.data, 0, message.dims.index("time")))

    return [AdaptiveLatticeNotchFilterTransformer(**settings), restore_order]


def compare_lattice(client, chunks, **settings):
    """The coordinate `freq` is a result, so it is compared as the data is."""
    pipeline = stage(LATTICE, **settings)
    ours = check(client, pipeline, lattice(**settings), chunks, ignore=["freq"])
    theirs, _ = run_reference(lattice(**settings), chunks)
    for chunk, (message,) in zip(ours.chunks, theirs, strict=True):
        actual, expected = chunk.axes["freq"], message.axes["freq"]
        assert (list(actual.dims), actual.unit) == (expected.dims, expected.unit)
        assert_close(actual.data, expected.data)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_lnc_in_every_form(client, form):
    compare_lnc(client, cut(humming(form)), num_harmonics=2)


@pytest.mark.parametrize("form", FORMS[:4], ids=str)
def test_lnc_subtracts_in_every_form_that_the_reference_can(client, form):
    compare_lnc(client, cut(humming(form)), num_harmonics=2, cancel_method=CancelMethod.SUBTRACT)


@pytest.mark.parametrize("method", list(CancelMethod))
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"line_freq": 50, "num_harmonics": 0, "max_freq_deviation": None},
        {"freq_time_constant": None, "num_harmonics": 5},
        {"freq_time_constant": 0, "adapt_time_constant": 0.02},
        {"freq_time_constant": 0.05, "max_freq_deviation": 0.2},
        {"line_freq": 7, "num_harmonics": 9},
        {"line_freq": 400, "num_harmonics": 2},
    ],
    ids=str,
)
def test_lnc_with_every_choice(client, settings, method):
    compare_lnc(client, cut(humming(ch=37), [7, 1, 200, 31]), cancel_method=method, **settings)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_lattice_in_every_form(client, form):
    compare_lattice(client, cut(humming(form, 200)), init_notch_freq=55)


@pytest.mark.parametrize("chunkwise", [False, True])
@pytest.mark.parametrize("frequency", [20, 200, 300, 470])
def test_lattice_with_every_choice(client, frequency, chunkwise):
    chunks = cut(humming(frequency=frequency, ch=11), [7, 2, 3, 50])
    compare_lattice(client, chunks, gamma=0.9, mu=0.8, eta=0.95, chunkwise=chunkwise)


def test_reset_points(client):
    compare_lnc(client, changing_stream(), line_freq=20)
    compare_lattice(client, changing_stream())


def test_recordings(client, recordings):
    source = recordings.ecog_lfp
    chunks = cut(signal(source.data[:2000], source.rate), 100)
    compare_lnc(client, chunks, num_harmonics=3)
    compare_lattice(client, chunks, init_notch_freq=60)


@pytest.mark.parametrize(
    ("name", "kind", "change"),
    [
        ("adaptive_lnc", AdaptiveLNCTransformer, {"adapt_time_constant": 0.03, "freq_time_constant": 0.1}),
        (LATTICE, AdaptiveLatticeNotchFilterTransformer, {"gamma": 0.9, "mu": 0.9, "eta": 0.9}),
    ],
)
def test_live_settings_keep_the_state(client, name, kind, change):
    data, theirs = humming(), kind()
    with client.open(name) as session:
        session.process(take(data, 0, 300))
        theirs(take(data, 0, 300))
        assert not session.update(name, **change).resets
        theirs.update_settings(replace(theirs.settings, **change))
        (ours,) = session.process(take(data, 300, 600)).outputs["output"]
    assert_close(ours.data, theirs(take(data, 300, 600)).data)
