"""What holds for any graph of stages when its channels are swapped, reordered, added or removed."""

import re

import numpy as np
import pytest

import axdsp
from support.graphs import arrays_of, bits_of, calls_of, changed, dense, messages, play, random_graph

LABELS = [f"c{i}" for i in range(6)]
ROWS = 630

# They go on counting rows across a change of channels, as their descriptions say.
KEEP_PHASE = {"downsample", "decimate", "binned_aggregate", "rate", "rms_band_power", "square_law_band_power"}
# What lies behind them is not disturbed by channels that they leave out.
SELECT = {"slicer", "rereference", "find_triggers"}
# How many rows they have given depends on the samples, and so then does the phase of a later stage.
TIMED_BY_DATA = {"threshold_crossing", "find_triggers", "epochs", "detect_peaks", "snippets", "decide"}
# Their output for a channel depends on the other channels, or on its position.
MIX = SELECT | {
    "adaptive_lnc", "affine_transform", "aggregate", "as_array", "common_rereference", "coordinate_spaces",
    "denormalize", "epochs", "extract_axis_data", "fbcca", "flatten", "linear_transform", "modify_axis",
    "ranged_aggregate", "softmax", "streaming_fbcca", "concat", "merge", "resample_concat", "average",
    "signal_injector",
}  # fmt: skip
MIXING_FAMILIES = {"probe", "learn"}


@pytest.fixture(scope="module")
def calls(client):
    return calls_of(client)


def graphs(client, random, calls, count, streams, **options):
    """Yields `count` graphs that accept these streams, each with its calls, labels and replies."""
    for _ in range(count * 40):
        text, used = random_graph(random, calls)
        later = changed(random, LABELS)
        try:
            with client.open(text, **options) as session:
                replies = [play(session, stream) for stream in streams(later)]
        except axdsp.Error as error:
            assert error.code != "INTERNAL", text
            continue
        yield text, used, later, replies
        count -= 1
        if count == 0:
            return
    raise AssertionError("too few of the graphs ran")


def before_and_after(later, salted=()):
    return messages(LABELS, 0, ROWS, salted=salted), messages(later, ROWS, ROWS)


def has_calibration(session):
    try:
        return bool(session.calibration())
    except axdsp.Error:
        return False


def seeds(quick, slow):
    return [
        *range(quick),
        *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, quick + slow)),
    ]


@pytest.mark.parametrize("seed", seeds(2, 10))
def test_after_a_reset_the_output_is_a_fresh_sessions(client, calls, seed):
    pool = [call for call in calls if call.name not in KEEP_PHASE | SELECT and "channels=" not in call.text]
    for text, _, later, replies in graphs(client, np.random.default_rng(seed), pool, 20, before_and_after):
        with client.open(text) as fresh:
            expected = play(fresh, before_and_after(later)[1])
            assert has_calibration(fresh) or bits_of(replies[1]) == bits_of(expected), (text, later)


@pytest.mark.parametrize("seed", seeds(2, 10))
def test_no_sample_of_a_channel_that_has_gone_reaches_later_output(client, calls, seed):
    for text, used, later, replies in graphs(
        client, np.random.default_rng(seed), calls, 20, before_and_after
    ):
        names = {call.name for call in used}
        if names & KEEP_PHASE and names & TIMED_BY_DATA:
            continue
        with client.open(text) as twin:
            others = [play(twin, stream) for stream in before_and_after(later, set(LABELS) - set(later))]
        kept = {notice.kind for reply in replies[1] for notice in reply.notices} & {"calibration_kept"}
        assert kept or bits_of(replies[1]) == bits_of(others[1]), (text, later)


def channel(replies, output, label):
    """All of one channel's values, with the chunk dimension first."""
    parts = []
    for chunk in arrays_of(replies, output):
        data = np.take(dense(chunk), list(chunk.axes["ch"].data).index(label), axis=chunk.dims.index("ch"))
        others = [dim for dim in chunk.dims if dim != "ch"]
        parts.append(np.moveaxis(data, others.index(chunk.chunk_dim), 0) if chunk.chunk_dim else data)
    return np.concatenate([part.ravel() for part in parts]) if parts else np.empty(0)


@pytest.mark.parametrize("seed", seeds(2, 10))
def test_under_remap_a_kept_channel_equals_its_unbroken_run(client, calls, seed):
    families = {processor.name: processor.family for processor in client.processors()}
    # With a peak option, rows wait for the crossings of any channel. A formula pairs two inputs by position.
    pool = [
        call
        for call in calls
        if call.name not in MIX
        and families[call.name] not in MIXING_FAMILIES
        and not re.search(r"peak_dur|y\[", call.text)
    ]
    random = np.random.default_rng(seed)
    for text, _, later, replies in graphs(
        client, random, pool, 20, before_and_after, on_layout_change="remap"
    ):
        with client.open(text) as unbroken:
            expected = [play(unbroken, stream) for stream in before_and_after(LABELS)]
        assert not [reset for reset in replies[1][0].resets if reset.reason != "shape"], (text, later)
        for remap in replies[1][0].remaps:
            assert remap.kept == [label for label in later if label in LABELS]
            assert set(remap.added) == set(later) - set(LABELS)
            assert set(remap.removed) == set(LABELS) - set(later)
        for output in replies[1][0].outputs:
            for label in set(later) & set(LABELS):
                ours, theirs = channel(replies[1], output, label), channel(expected[1], output, label)
                np.testing.assert_array_equal(ours, theirs, f"{text}\n{output} {label} {later}")


def three_layouts(later):
    return [[*messages(LABELS, 0, 280), *messages(later, 280, 3, cut=1), *messages(LABELS[::-1], 283, 350)]]


@pytest.mark.parametrize("policy", ["reset", "remap"])
@pytest.mark.parametrize("seed", seeds(1, 5))
def test_snapshots_change_no_bit(client, calls, seed, policy):
    random = np.random.default_rng(seed)
    for text, _, later, (expected,) in graphs(
        client, random, calls, 15, three_layouts, on_layout_change=policy
    ):
        session, replies = client.open(text, on_layout_change=policy), []
        for name, message in three_layouts(later)[0]:
            replies.append(session.process(message, input=name))
            if random.random() < 0.6:
                with session:
                    session = client.restore(session.snapshot())
        with session:
            assert bits_of(replies) == bits_of(expected), (text, later)
        for field in ("resets", "remaps", "uncalibrated"):
            assert [getattr(each, field) for each in replies] == [getattr(each, field) for each in expected]


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["reset", "remap"])
def test_kills_change_no_bit(client, calls, start_server, policy):
    random = np.random.default_rng(7)
    for text, _, later, (expected,) in graphs(
        client, random, calls, 20, three_layouts, on_layout_change=policy
    ):
        servers = [start_server(), start_server()]
        stream, replies = three_layouts(later)[0], []
        with (
            axdsp.connect([each.url for each in servers]) as both,
            both.open(text, on_layout_change=policy) as session,
        ):
            moment = random.integers(1, len(stream))
            replies += play(session, stream[:moment])
            next(each for each in servers if each.url == session.address).kill()
            replies += play(session, stream[moment:])
        assert bits_of(replies) == bits_of(expected), (text, later, moment)
