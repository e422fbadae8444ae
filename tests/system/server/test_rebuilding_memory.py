"""A full server has room for the stages that a gap or an epoch builds in mid-stream."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import axdsp
from support.filling import BUFFER, EPOCH, fill_with_state, signal
from support.samples import essence
from support.traffic import noise

SAMPLER = "inputs s, t; (s, t) | sampler(buffer_dur=3, period=[0, 2])"
BUILT_LATE = {
    "a spectrum's work": (f"{SAMPLER} | spectrum(nfft=16384) | as_array(dtype=complex128)", 64),
    "a spectrum's tables": (f"{SAMPLER} | spectrum(nfft=400000)", 1),
    "a stage behind it": (f"{SAMPLER} | spectrum | spectrum(axis=freq, nfft=400000)", 1),
    "labels": (f"{SAMPLER} | flatten(preserve_axis=ch, output_axis=x)", 64),
}


@pytest.mark.parametrize(("text", "channels"), BUILT_LATE.values(), ids=BUILT_LATE)
def test_a_full_server_has_room_for_stages_that_wait_for_an_epoch(start_server, text, channels):
    """The second epoch is a sample shorter, so they are built twice."""
    running, data = start_server("--max-memory", "96MiB"), noise(4000, channels)
    first, *rest = (signal(part, offset=n / 10) for n, part in enumerate(np.split(data, 40)))
    triggers = [axdsp.Trigger(0.5), axdsp.Trigger(1.5, period=(0, 1.999))]
    with axdsp.connect(running.url) as client, client.open(text) as session, axdsp.open(text) as unlimited:
        assert essence(session.process(first, input="s")) == essence(unlimited.process(first, input="s"))
        others, epochs = list(fill_with_state(client)), 0
        assert others
        for name, each in [("t", trigger) for trigger in triggers] + [("s", part) for part in rest]:
            reply = session.process(each, input=name)
            assert essence(reply) == essence(unlimited.process(each, input=name))
            epochs += len(reply.outputs["output"])
        assert epochs == 2


def test_a_full_server_has_room_for_an_epoch_that_is_a_sample_short(start_server):
    """It has 131,071 rows. That is a prime, whose transform needs more than that of 2 ** 17."""
    text = "inputs s, t; (s, t) | sampler(buffer_dur=140, period=[0, 131.0714]) | spectrum"
    with axdsp.connect(start_server("--max-memory", "192MiB").url) as client, client.open(text) as session:
        for start in range(135):
            session.process(signal(noise(1000, 1), offset=start), input="s")
        others = list(fill_with_state(client))
        assert others
        assert session.process(axdsp.Trigger(1.0), input="t").outputs["output"]


def test_a_short_epoch_leaves_the_room_for_the_usual_ones(start_server):
    """In a restored session, which has seen no other."""
    with axdsp.connect(start_server("--max-memory", "96MiB").url) as client:
        with client.open(f"{EPOCH} | spectrum | as_array(dtype=complex128)") as first:
            for start in range(9):
                first.process(signal(noise(1000, 128), offset=start), input="s")
            assert first.process(axdsp.Trigger(8.5, period=(0, 0.1)), input="t").outputs["output"]
            snapshot = first.snapshot()
        session = client.restore(snapshot)
        session.process(signal(noise(10, 128), offset=9), input="s")
        others = list(fill_with_state(client))
        assert others
        assert session.process(axdsp.Trigger(0.5), input="t").outputs["output"]


def test_a_restored_stream_is_refused_at_once_if_its_stages_have_no_room(start_server):
    with axdsp.connect(start_server("--max-memory", "64MiB").url) as client:
        with client.open(f"{SAMPLER} | spectrum(nfft=400000) | aggregate(axis=freq)") as first:
            first.process(signal(noise(100, 1)), input="s")
            snapshot = first.snapshot()
        with client.open(BUFFER.format(200)) as placeholder:
            placeholder.process(signal(noise(1, 1)), input="s")
            others = list(fill_with_state(client))
        assert others
        session = client.restore(snapshot)
        with pytest.raises(axdsp.Error, match="--max-memory"):
            session.process(signal(noise(100, 1), offset=0.1), input="s")


def test_a_refused_key_leaves_the_room_for_a_gap(start_server):
    text = "window(window_dur=5, window_shift=5, zero_pad_until=none) | aggregate(axis=time)"
    with axdsp.connect(start_server("--max-memory", "64MiB").url) as client:
        session, data = client.open(text, gap_tolerance=0.01, max_streams=2), noise(100, 256)
        session.process(axdsp.AxisArray.from_samples(data, 1000, key="a"))
        others = list(fill_with_state(client))
        with pytest.raises(axdsp.Error, match="--max-memory"):
            session.process(axdsp.AxisArray.from_samples(data, 1000, key="b"))
        others += fill_with_state(client)
        assert session.process(axdsp.AxisArray.from_samples(data, 1000, offset=9, key="a")).resets


def test_a_full_server_has_room_for_a_gap_in_a_learner_that_has_gathered_rows(start_server):
    text = 'inputs f, cue; k = cue | expr(formula="x > 0"); (f, k) | lda(max_rows=8000)'
    with axdsp.connect(start_server("--max-memory", "64MiB").url) as client:
        session = client.open(text, gap_tolerance=0.01)
        for n in range(90):
            session.process(signal(noise(100, 256), offset=n / 10), input="f")
            session.process(signal(noise(100, 1), offset=n / 10), input="cue")
        others = list(fill_with_state(client))
        assert others
        assert session.process(signal(noise(100, 256), offset=20), input="f").resets


def test_a_stream_that_is_past_its_subjects_limit_takes_triggers_and_gives_a_first_epoch(start_server):
    """Its longer chunk makes it use the overdraft of running streams."""
    with axdsp.connect(start_server("--max-memory", "64MiB").url) as client, client.open(SAMPLER) as session:
        session.process(signal(noise(100, 16)), input="s")
        others = list(fill_with_state(client))
        assert others
        session.process(signal(noise(2900, 16), offset=0.1), input="s")
        assert not session.process(axdsp.Trigger(2.0), input="t").outputs["output"]
        assert session.process(axdsp.Trigger(0.5), input="t").outputs["output"]


@pytest.mark.parametrize("flags", [("--max-session-memory", "4MiB"), ("--max-memory", "16MiB")])
def test_stages_that_could_never_be_built_are_refused_with_the_first_chunk(start_server, flags):
    with (
        axdsp.connect(start_server(*flags).url) as client,
        client.open(f"{SAMPLER} | spectrum(nfft=1000000)") as session,
        pytest.raises(axdsp.Error, match=flags[0]),
    ):
        session.process(signal(noise(10, 1)), input="s")


def test_a_full_server_lets_large_sessions_pass_gaps_together(start_server):
    """Each holds 12 MB, which is three times what a request may borrow."""
    running, data = start_server("--max-memory", "64MiB"), noise(100, 256)

    def pass_gaps(session, starts):
        for start in starts:
            reply = session.process(signal(data, offset=start), input="s")
            assert [reset.reason for reset in reply.resets] == ["gap" if start else "first"]

    with contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:
        filler, *clients = (stack.enter_context(axdsp.connect(running.url)) for _ in range(3))
        sessions = [each.open(BUFFER.format(10), gap_tolerance=0.01) for each in clients]
        for each in sessions:
            pass_gaps(each, [0])
        others = list(fill_with_state(filler))
        assert others
        list(pool.map(pass_gaps, sessions, [range(1, 30)] * 2))
        with pytest.raises(axdsp.Error, match="--max-memory"):
            filler.open(BUFFER.format(1000)).process(signal(noise(1, 1)), input="s")


def test_a_full_server_lets_a_stream_pass_a_gap_reset_and_finish(start_server):
    text, data = (
        "fir_filter(order=101, cutoff=40) | butterworth_zero_phase(order=2, cutoff=50)",
        noise(100, 256),
    )
    with (
        axdsp.connect(start_server("--max-memory", "64MiB").url) as client,
        client.open(text, gap_tolerance=0.01) as session,
        axdsp.open(text, gap_tolerance=0.01) as unlimited,
    ):
        assert essence(session.process(signal(data))) == essence(unlimited.process(signal(data)))
        others = list(fill_with_state(client))
        assert others
        for call in ("process", "reset", "process", "finish"):
            arguments = [signal(data, offset=5)] * (call == "process")
            ours, theirs = (getattr(each, call)(*arguments) for each in (session, unlimited))
            assert essence(ours) == essence(theirs)
            assert ours.resets
