"""The example decoders on public recordings: trained on one part, and scored on the rest."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

import axdsp
from support.learning import chunks_in, data_in, notices_in, stream
from support.paths import ROOT
from support.whole import chunks_of

pytestmark = pytest.mark.slow


def example(name):
    return (ROOT / "examples" / "decoders" / f"{name}.axdsp").read_text()


def play(session, data, rate, events):
    """The replies to a whole recording, whose events are (sample, class)."""
    signal_input, event_input = session.inputs
    triggers = [axdsp.Trigger(sample / rate, value=int(code)) for sample, code in events]
    replies = [session.process(trigger, input=event_input) for trigger in triggers]
    replies += [session.process(chunk, input=signal_input) for chunk in chunks_of(data, rate)]
    return [*replies, session.finish()]


def band_passed(data, order, band, rate):
    sos = signal.butter(order, band, "band", fs=rate, output="sos")
    return signal.sosfilt(sos, data, axis=0, zi=signal.sosfilt_zi(sos)[:, :, None] * data[0])[0]


def cut(data, events, first, last):
    whole = [(int(sample), code) for sample, code in events if sample + last < len(data)]
    return np.array([data[at + first : at + last + 1] for at, _ in whole]), np.array(
        [code for _, code in whole]
    )


def test_velocity_from_reach_spikes(client, recordings):
    from sklearn.linear_model import Ridge
    from sklearn.metrics import r2_score

    reaches = np.load(recordings.directory / "reach_spikes" / "chewie_20131003_100ms.npz")
    rates, velocity, split = reaches["firing_rates"], reaches["velocity"], np.sum(reaches["sequence"] < 127)
    with client.open(example("reach_velocity")) as session:
        stream(session, rates[:split], velocity[:split], rate=10)
        fit = session.fit("velocity")
        ours = data_in(stream(session, rates[split:], start=split / 10, rate=10), "velocity")
    model = Ridge(100).fit(rates[:split] / 10, velocity[:split])
    assert_allclose(ours, model.predict(rates[split:] / 10), atol=1e-9)
    assert np.all(r2_score(velocity[split:], ours, multioutput="raw_values") >= [0.61, 0.44])
    silent = [f"c{unit}" for unit in np.flatnonzero(np.ptp(rates[:split], axis=0) == 0)]
    assert notices_in(fit) == {"constant_channels": {"channels": silent}}


def test_p300_from_a_muse(client, recordings):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.metrics import roc_auc_score

    runs, features, classes = [], [], []
    for path in sorted((recordings.directory / "p300_muse_csv").glob("*.csv")):
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        runs.append((table[:, 1:5], 256, [(row, table[row, -1]) for row in np.flatnonzero(table[:, -1])]))
        epochs, codes = cut(band_passed(table[:, 1:5], 4, [1, 15], 256), runs[-1][2], 0, 205)
        features.append(epochs[:, ::8].reshape(len(epochs), -1))
        classes.append(codes)
    with client.open(example("p300")) as session:
        for run in runs[:2]:
            play(session, *run)
        session.fit("probabilities")
        ours = data_in(play(session, *runs[2]), "probabilities")
    model = LinearDiscriminantAnalysis("lsqr", "auto").fit(np.vstack(features[:2]), np.hstack(classes[:2]))
    assert_allclose(ours, model.predict_proba(features[2]), atol=1e-7)
    assert roc_auc_score(classes[2], ours[:, 1]) >= 0.72


def test_ssvep_from_one_session_to_the_next(client, recordings):
    import mne
    from pyriemann.classification import MDM
    from pyriemann.estimation import Covariances

    runs, matrices, classes = [], [], []
    for name in ("session1", "session2"):
        data = (
            mne.io.read_raw(recordings.directory / "ssvep_fif" / f"{name}_raw.fif", verbose="error")
            .get_data()
            .T
        )
        runs.append(
            (data, 256, mne.read_events(recordings.directory / "ssvep_fif" / f"{name}-eve.fif")[:, ::2])
        )
        bands = np.hstack([band_passed(data, 2, [hertz - 0.5, hertz + 0.5], 256) for hertz in (13, 17, 21)])
        epochs, codes = cut(bands, runs[-1][2], 256, 1280)
        matrices.append(Covariances("oas").transform(epochs.transpose(0, 2, 1)))
        classes.append(codes)
    with client.open(example("ssvep")) as session:
        play(session, *runs[0])
        assert session.fit("probabilities").rows == 32
        ours = [int(trigger.value) for trigger in chunks_in(play(session, *runs[1]), "choice")]
    assert ours == list(MDM().fit(matrices[0], classes[0]).predict(matrices[1]))
    assert np.mean(ours == classes[1]) >= 0.75


def test_csp_and_lda_on_motor_imagery(client, recordings):
    import mne
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.pipeline import make_pipeline

    runs, epochs = [], []
    for path in sorted((recordings.directory / "motor_imagery_edf").glob("*.edf")):
        raw = mne.io.read_raw(path, verbose="error")
        events = mne.events_from_annotations(raw, {"T1": 1, "T2": 2}, verbose="error")[0][:, ::2]
        runs.append((raw.get_data().T, 160, events))
        epochs.append(cut(band_passed(runs[-1][0], 4, [7, 30], 160), events, 80, 400))
    text = """inputs eeg, cues
    band = eeg | butterworth_filter(order=4, cuton=7, cutoff=30)
    powers = (band, cues) | epochs(start=0.5, end=2.5) | csp
    output = powers | lda"""
    with client.open(text) as session:
        for learner in ("powers", "output"):
            for run in runs[:2]:
                play(session, *run)
            session.fit(learner)
        ours = data_in(play(session, *runs[2]))
    model = make_pipeline(mne.decoding.CSP(), LinearDiscriminantAnalysis("lsqr", "auto"))
    training, classes = map(np.concatenate, zip(*epochs[:2], strict=True))
    with mne.use_log_level("ERROR"):
        model.fit(training.transpose(0, 2, 1), classes)
    assert_allclose(ours, model.predict_proba(epochs[2][0].transpose(0, 2, 1)), atol=1e-7)
