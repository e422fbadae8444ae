"""The second promise: what users stored with the release opens, whole. And outputs have the bits they had."""

import itertools

import numpy as np
import pytest

import axdsp
from support import fixtures, paths, released
from support.deployment import sh
from support.pipelines import EXAMPLES
from support.recordings import NAMES
from support.streams import cut, signal

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

# That of `axdsp demo`.
DEMO = """
filtered = input | common_rereference | butterworth_filter(order=4, cuton=250)
counts = filtered | threshold_crossing(threshold=-45) | binned_aggregate(bin_duration=0.02, operation=sum)
power = filtered | pow(exponent=2) | binned_aggregate(bin_duration=0.02, operation=mean)
"""


def bits_of(replies):
    """All that the outputs say, in a form that compares exactly, NaN included."""
    outputs = [
        (reply.sequence, name, chunk.dims, chunk.data.dtype, repr(chunk.axes), chunk.data.tobytes())
        for reply in replies
        for name, chunks in reply.outputs.items()
        for chunk in chunks
    ]
    assert outputs
    return outputs


def bits_from(client, text, chunks, arrays=None):
    with client.open(text, arrays) as session:
        return bits_of(list(map(session.process, chunks)))


def released_text(name):
    return (released.SOURCE / "examples/pipelines" / f"{name}.axdsp").read_text()


@pytest.mark.parametrize("recording", NAMES)
@pytest.mark.parametrize("name", EXAMPLES)
def test_its_pipeline_files_give_the_same_bits(released_client, client, recordings, name, recording):
    """The recording is given the pipeline's rate, and its channels repeat, later each time, to fill it."""
    example, samples = EXAMPLES[name], recordings[recording].data[:6000]
    columns = [np.roll(samples[:, i % samples.shape[1]], 37 * i) for i in range(example.channels)]
    data = np.stack(columns, axis=example.form.dims.index("ch"))
    chunks = cut(signal(data, example.rate, example.form.dims), 5 * example.rows)
    then, now = (
        bits_from(each, released_text(name), chunks, example.arrays) for each in (released_client, client)
    )
    assert now == then


def test_the_demo_gives_the_same_bits(released_client, client):
    data = np.random.default_rng(0).normal(0, 20, (6000, 256)).astype(np.float32)
    chunks = [
        *cut(signal(data[:3000], 30000), 30),
        *cut(signal(data[3000:], 30000, offset=0.1, prefix="b"), 30),
    ]
    assert bits_from(client, DEMO, chunks) == bits_from(released_client, DEMO, chunks)


def test_the_demo_tells_the_same_story(released_server, server):
    def story(cli, running):
        return [line for line in sh(cli, "demo", "--server", running.url).splitlines() if "reset at" in line]

    assert story(paths.CLI, server) == story(released.CLI, released_server) != []


def assert_go_on_alike(ours, theirs):
    """Within rounding, which leaves room for a stage whose arithmetic has been made more exact."""
    compared = 0
    for given, expected in zip(
        *(fixtures.feed(each, fixtures.FUTURE) for each in (ours, theirs)), strict=True
    ):
        assert given.resets == expected.resets
        for name, chunks in expected.outputs.items():
            for one, other in zip(given.outputs[name], chunks, strict=True):
                assert one.axes == other.axes
                np.testing.assert_allclose(one.data, other.data, rtol=1e-9, atol=1e-9, strict=True)
                compared += other.data.size
    assert compared


def stateful_examples(client):
    found = [each.examples for each in client.processors() if not each.stateless]
    assert len(found) > 40
    return [examples[0] for examples in found]


def test_its_snapshots_go_on(released_client, client):
    for text, today in itertools.product(
        stateful_examples(released_client), [client, axdsp.connect("embedded")]
    ):
        with released_client.open(text) as old:
            fixtures.feed(old, fixtures.PAST)
            with today.restore(old.snapshot()) as new:
                assert new.sequence == old.sequence
                assert_go_on_alike(new, old)


def test_its_stage_states_load(released_client, client):
    for text in stateful_examples(released_client):
        with released_client.open(text) as old, client.open(text) as new:
            fixtures.feed(old, fixtures.PAST)
            # The same clock, but other samples, so that only the load can make the two agree.
            for index, (port, name) in itertools.product(fixtures.PAST, enumerate(new.inputs)):
                moment = axdsp.Trigger(index * fixtures.ROWS / fixtures.RATE)
                new.process(moment if name == "triggers" else fixtures.chunk_of(index, port + 7), input=name)
            for stage in old.stages:
                if (state := old.read_state(stage)).blocks:
                    new.load_state(stage, state)
            assert_go_on_alike(new, old)


def test_its_keys_tokens_and_sealed_snapshots_open(start_server, tmp_path):
    sh(released.CLI, "keygen", "token", tmp_path / "issuer")
    sh(released.CLI, "keygen", "snapshot", tmp_path / "seal")
    flags = ["--token-key", tmp_path / "issuer.pub", "--snapshot-key", tmp_path / "seal"]
    old, new = start_server(*flags, program=released.SERVER), start_server(*flags)
    with pytest.raises(axdsp.Error, match="UNAUTHENTICATED"), axdsp.connect(new.url) as stranger:
        stranger.open("abs")
    for cli in (released.CLI, paths.CLI):
        token = sh(cli, "token", "--key", tmp_path / "issuer", "--subject", "alice")
        with (
            axdsp.connect(old.url, token=token) as old_client,
            axdsp.connect(new.url, token=token) as new_client,
            old_client.open("butterworth_filter(order=4, cutoff=50)") as session,
        ):
            fixtures.feed(session, fixtures.PAST)
            snapshot = session.snapshot()
            assert b"butterworth" not in snapshot
            with new_client.restore(snapshot) as restored:
                assert_go_on_alike(restored, session)
