"""--max-work: a stream that would pass it is refused with its first chunk, and any other keeps running."""

import bisect

import numpy as np
import pytest

import axdsp
from support.filling import signal
from support.plugins import plugin
from support.raw import chunk
from support.sessions import Session, refused
from support.traffic import noise

WINDOW = "window(window_dur=1, window_shift=1, zero_pad_until=none)"
BATCH = "window(window_dur=1, window_shift=1, zero_pad_until=none, batch_windows=true)"
ROWS, CHUNKS = 50, 45
DATA = np.random.default_rng(0).standard_normal((ROWS * CHUNKS, 24))


def test_the_work_limit_is_a_flag(start_server, dial, unbroken):
    session = Session.open(dial(start_server("--max-work", "1e6")))
    refused(session.process(chunk(noise(200_000))), "RESOURCE_EXHAUSTED", "work_limit", "1e+06")
    assert session.run([0]) == unbroken[:1]


def test_a_design_that_the_server_has_forgotten_is_not_paid_for_twice(start_server):
    """The short kernels push the first out of the store. The limit pays for them and for one long kernel."""
    random = np.random.default_rng(0)
    (first, other), short = random.random((2, 1000)).tolist(), random.random((256, 3)).tolist()
    text, row = "filterbank(kernels=k, min_phase=homomorphic)", axdsp.AxisArray.from_samples(noise(1), 1000)
    with axdsp.connect(start_server("--max-work", "4.2e8").url) as client:
        session = client.open(text, {"k": [first, *short, first]})
        session.process(row)
        client.restore(session.snapshot())
        with pytest.raises(axdsp.Error, match="--max-work"):
            client.open(text, {"k": [first, *short, other]}).process(row)


def test_stages_that_together_pass_the_work_limit_are_refused_with_the_first_chunk(start_server):
    spectra = [f"o{n} = e | spectrum(nfft=100000)" for n in range(2)]
    head = "inputs s, t; e = (s, t) | sampler(buffer_dur=3, period=[0, 2]); "
    with axdsp.connect(start_server("--max-work", "1.5e8").url) as client:
        client.open(head + spectra[0]).process(signal(noise(10, 1)), input="s")
        with pytest.raises(axdsp.Error, match="--max-work"):
            client.open(head + "; ".join(spectra)).process(signal(noise(10, 1)), input="s")


def feed(session, indices):
    for index in indices:
        start = index * ROWS / 1000
        labels = [f"c{n}" for n in range(DATA.shape[1])]
        rows = axdsp.AxisArray.from_samples(DATA[index * ROWS :][:ROWS], 1000, offset=start, labels=labels)
        for name in session.inputs:
            if name != "t":
                session.process(rows, input=name)
            elif index == 0:
                session.process(axdsp.Trigger(0.5), input=name)


def limited(operations):
    limits = {"max_work": int(operations)}
    return axdsp.connect("embedded", limits=limits, plugins=[plugin("assorted")])


def passes(operations, act):
    try:
        with limited(operations) as client:
            act(client)
    except axdsp.Error as error:
        if "max-work" not in str(error):
            raise
        return False
    return True


def judge_forecast(text):
    """Finds the lowest limit that admits the stream. That must be enough, and a third of it must not be."""
    limits = [2 ** (step / 16) for step in range(16 * 8, 16 * 36)]

    def admits(limit):
        return passes(limit, lambda client: feed(client.open(text), [0]))

    least = limits[bisect.bisect(limits, False, key=admits)]
    if not passes(least, lambda client: feed(client.open(text), range(CHUNKS))):
        return "it is refused in mid-stream"
    with limited(least) as client, client.open(text) as session:
        feed(session, [0])
        snapshot = session.snapshot()
    # A restored stream is not held to a forecast, so it shows what the work really is.
    if passes(least / 3, lambda client: feed(client.restore(snapshot), range(1, CHUNKS))):
        return "it is refused under a limit that it could keep"
    return None


@pytest.mark.parametrize(
    "text",
    [
        f"{WINDOW} | spectrum",
        f"{WINDOW} | covariance",
        f"{WINDOW} | aggregate(axis=time, operation=median)",
        f"{BATCH} | fir_filter(order=301, cutoff=40)",
        "filtfilt(order=4, cuton=30)",
        "welch(window_dur=1, average_dur=2)",
        "whiten(refit_every=1)",
        "pca(components=4, refit_every=1)",
        "lrr(refit_every=1)",
        "inputs a, b; (a, b) | ridge(lags=3, refit_every=1)",
        "inputs a, b; (a, b) | kalman(refit_every=1)",
        "inputs s, t; (s, t) | sampler(buffer_dur=2, period=[0, 1]) | spectrum",
        "inputs s, t; (s, t) | epochs(start=0, end=1) | average(running=true)",
        "inputs a, b; "
        + "; ".join(f"{n}_out = {n} | {BATCH} | common_rereference(mode=median)" for n in "ab"),
        "inputs a, b; (a, b) | merge | window(window_dur=1, window_shift=0.002, zero_pad_until=none)"
        " | covariance",
        f'late = input | {BATCH}; (input, late) | expr(formula="exp(sin(x)) * log(cos(y) + 2)")',
        "batches(length=1000, work=1e7)",
    ],
)
def test_the_lowest_limit_that_admits_a_stream_is_the_one_it_needs(text):
    assert judge_forecast(text) is None


# Their work follows the rows that they have gathered, or the peaks in the signal.
FOLLOWS_THE_DATA = {"tangent_space", "detect_peaks"}


@pytest.mark.slow
@pytest.mark.parametrize("head", [WINDOW, BATCH], ids=["a window", "batches"])
def test_the_work_of_every_stage_is_foreseen_behind(head):
    verdicts = {}
    with axdsp.connect("embedded") as client:
        stages = [each for each in client.processors() if each.name not in FOLLOWS_THE_DATA]
        for text in (
            f"{head} | {example}" for each in stages for example in each.examples if ";" not in example
        ):
            try:
                with client.open(text) as session:
                    feed(session, range(CHUNKS))
            except axdsp.Error:
                continue  # It does not take this layout.
            verdicts[text] = judge_forecast(text)
    assert len(verdicts) > 80
    assert {text: verdict for text, verdict in verdicts.items() if verdict} == {}


def test_a_server_names_the_flag_and_the_stage_with_the_first_chunk(start_server, dial):
    session = Session.open(dial(start_server("--max-work", "1e7")), f"{WINDOW} | covariance")
    response = session.process(chunk(noise(10, 256)))
    refused(response, "RESOURCE_EXHAUSTED", "work_limit", "covariance", "a later chunk", "--max-work")


def test_an_empty_chunk_does_not_spare_an_input_the_forecast():
    with (
        limited(1e7) as client,
        client.open(f"inputs a, b; x = a | abs; y = b | {WINDOW} | covariance") as session,
    ):
        session.process(signal(noise(0, 256)), input="b")
        session.process(signal(noise(10, 256)), input="a")
        for _ in range(2):
            with pytest.raises(axdsp.Error, match="a later chunk"):
                session.process(signal(noise(10, 256)), input="b")


def stamped(data, times):
    return axdsp.AxisArray(
        data, dims=["time", "ch"], axes={"time": axdsp.CoordinateAxis(times, dims=["time"], unit="s")}
    )


def test_rows_with_timestamps_are_not_taken_to_pass_one_for_one():
    text = "resample(resample_rate=250) | window(window_dur=2, window_shift=0.02) | covariance"
    with limited(1e8) as client, client.open(text) as session:
        for n in range(25):
            reply = session.process(stamped(noise(3000, 64), n / 10 + np.arange(3000) / 30_000))
        assert reply.outputs["output"][0].data.shape == (5, 64, 64)


def test_a_learner_with_few_targets_is_not_taken_to_gather_every_row():
    with limited(1e7) as client, client.open("inputs a, b; (a, b) | ridge") as session:
        for n in range(40):
            session.process(signal(noise(1000, 256), offset=n), input="a")
            session.process(stamped(noise(1, 1, seed=n), np.array([n + 0.5])), input="b")
        assert session.sequence == 80


def test_a_running_stream_may_pass_the_limit_by_a_quarter():
    """Any stage costs 4 operations for each element."""
    with limited(4e6) as client, client.open("abs") as session:
        with pytest.raises(axdsp.Error, match="max-work"):
            session.process(signal(noise(1100, 1000)))
        session.process(signal(noise(900, 1000)))
        session.process(signal(noise(1200, 1000), offset=0.9))
        with pytest.raises(axdsp.Error, match="max-work"):
            session.process(signal(noise(1300, 1000), offset=2.1))
