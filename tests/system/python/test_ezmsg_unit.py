"""The ezmsg Unit and transformer through outages, new arrays and several ports."""

import asyncio
import contextlib
import os
import pickle
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import axdsp
from axdsp._codec.pipeline_text import read_stages
from axdsp.ezmsg import AxdspSettings, AxdspTransformer, AxdspUnit, to_ezmsg
from support import paths
from support.relay import Relay
from support.replicas import Replicas
from support.samples import LOW_PASS, noise, only, refused
from support.server import wait_until

STREAM = [to_ezmsg(noise(i)) for i in range(4)]


def unbroken(client, pipeline, messages, arrays=None):
    with client.open(pipeline, arrays) as session:
        return [only(session.process(message)).data for message in messages]


class Driven:
    """Calls a Unit's tasks as a graph would, and keeps what they publish."""

    def __init__(self, unit):
        self.unit, self.data, self.events = unit, [], []

    async def send(self, message):
        task = self.unit.on_settings if isinstance(message, AxdspSettings) else self.unit.on_signal
        async for stream, item in task(message):
            self.events.append(item) if stream is self.unit.OUTPUT_EVENTS else self.data.append(item.data)

    @property
    def resets(self):
        return [(event.stage, event.reason) for event in self.events if isinstance(event, axdsp.Reset)]

    @property
    def notices(self):
        return [event.kind for event in self.events if isinstance(event, axdsp.Notice)]


def drive(settings, story):
    async def main():
        await driven.unit.setup()
        try:
            await story(driven)
        finally:
            await driven.unit.shutdown()

    driven = Driven(AxdspUnit(settings))
    asyncio.run(main())
    return driven


@pytest.mark.slow
def test_the_unit_rides_out_a_pause_of_its_source(client, start_server):
    async def story(driven):
        await driven.send(STREAM[0])
        with axdsp.connect(server.url) as other, other.open("", idle_timeout=3):
            await asyncio.to_thread(wait_until, lambda: "session 2 expired" in server.log, "an idle timeout")
        await driven.send(STREAM[1])

    server = start_server("--max-idle-timeout", "3")
    driven = drive(AxdspSettings(LOW_PASS, address=server.url), story)
    np.testing.assert_array_equal(driven.data, unbroken(client, LOW_PASS, STREAM[:2]))
    assert driven.events == []


@pytest.mark.slow
def test_an_outage_that_the_session_survives_changes_no_bit(client, server, caplog):
    async def story(driven):
        await driven.send(STREAM[0])
        relay.cut_after(0, "up", then_target=refusing.getsockname()[1])
        sending = asyncio.ensure_future(driven.send(STREAM[1]))
        await asyncio.to_thread(wait_until, lambda: "is interrupted" in caplog.text, "the client to give up")
        relay.target = server.port
        await sending
        await driven.send(STREAM[2])

    with socket.socket() as refusing, Relay(server.port) as relay:
        refusing.bind(("127.0.0.1", 0))  # Unlike a stopped server's port, no other test can take this one.
        driven = drive(AxdspSettings(LOW_PASS, address=f"tcp://127.0.0.1:{relay.port}"), story)
    np.testing.assert_array_equal(driven.data, unbroken(client, LOW_PASS, STREAM[:3]))
    assert (driven.resets, driven.notices) == ([], ["outage"])


def test_lost_state_is_a_reported_reset_with_the_latest_arrays(client, start_server):
    replicas = Replicas(start_server, "tcp", count=1)
    (url,) = replicas.urls
    text, arrays = f"{LOW_PASS} | affine_transform(weights=w)", {"w": 2 * np.eye(3)}
    settings = AxdspSettings(text, {"w": np.eye(3)}, address=url)

    async def story(driven):
        await driven.send(STREAM[0])
        replicas.servers[url].kill()
        replicas.restart(url)
        await driven.send(replace(settings, arrays=arrays))
        await driven.send(STREAM[1])
        await driven.send(STREAM[2])

    driven = drive(settings, story)
    np.testing.assert_array_equal(driven.data[1:], unbroken(client, text, STREAM[1:3], arrays))
    assert driven.resets == [("butterworth_filter", "lost"), ("affine_transform", "lost")]


def test_a_server_that_stops_in_order_hands_the_state_to_its_successor(client, start_server):
    replicas = Replicas(start_server, "tcp", count=1)
    (url,) = replicas.urls

    async def story(driven):
        await driven.send(STREAM[0])
        replicas.servers[url].drain()
        wait_until(lambda: "drain" in replicas.servers[url].log, "the drain to begin")
        await asyncio.gather(driven.send(STREAM[1]), asyncio.to_thread(replicas.restart, url))

    driven = drive(AxdspSettings(LOW_PASS, address=url), story)
    np.testing.assert_array_equal(driven.data, unbroken(client, LOW_PASS, STREAM[:2]))
    assert driven.resets == []


def test_refusals_are_events_and_the_unit_goes_on(server):
    settings = AxdspSettings(LOW_PASS, options={"non_finite": "reject"}, address=server.url)

    async def story(driven):
        await driven.send(replace(STREAM[0], data=np.full((20, 3), np.nan)))
        await driven.send(replace(settings, pipeline="nonsense"))
        await driven.send(STREAM[0])

    driven = drive(settings, story)
    assert (driven.notices, len(driven.data)) == (["chunk_refused", "settings_refused"], 1)


TEXT_WITH_ARRAYS = """
    smooth = input | ewma(time_constant=0.2)  # weights=w, in a comment
    output = smooth
        | linear_transform | linear_transform(scale=gain) |
        filter(coefs={b=taps,
                      a=[1]}) | affine_transform(weights=w)
"""


@pytest.mark.parametrize("is_remote", [False, True])
def test_new_arrays_update_the_running_session(client, server, is_remote, caplog):
    address = server.url if is_remote else None
    arrays = {"gain": np.ones(3), "taps": np.ones(1), "w": np.eye(3)}
    settings = AxdspSettings(TEXT_WITH_ARRAYS, arrays, address=address)
    with contextlib.closing(AxdspTransformer(settings)) as transformer:
        transformer(STREAM[0])
        arrays["w"] *= 2  # In place, as a decoder's training loop might.
        transformer.update_settings(replace(settings, arrays=arrays | {"gain": np.full(3, 4), "taps": [8]}))
        smooth = unbroken(client, "ewma(time_constant=0.2)", STREAM[:2])[1]
        np.testing.assert_array_equal(transformer(STREAM[1]).data, 64 * smooth)
    assert "ewma" not in caplog.text and "smooth" not in caplog.text


def test_text_that_is_spelt_like_an_array_stays_text():
    text = "linear_transform(offset=mean, scale=ch, axis=ch) | aggregate(axis='ch', operation=mean)"
    settings = AxdspSettings(text, {"mean": np.zeros(3), "ch": np.ones(3)})
    with contextlib.closing(AxdspTransformer(settings)) as transformer:
        transformer(STREAM[0])
        transformer.update_settings(replace(settings, arrays={"mean": np.ones(3), "ch": np.full(3, 2.0)}))
        np.testing.assert_allclose(transformer(STREAM[1]).data, 2 * STREAM[1].data.mean(axis=1) + 1)


def test_arrays_for_other_channels_take_effect_with_them(server):
    settings = AxdspSettings("affine_transform(weights=w)", {"w": np.ones((3, 1))}, address=server.url)
    wider = to_ezmsg(noise(2, labels=list("abcdef")))

    async def story(driven):
        await driven.send(STREAM[0])
        await driven.send(replace(settings, arrays={"w": np.full((6, 1), 2.0)}))
        await driven.send(STREAM[1])
        await driven.send(wider)

    driven = drive(settings, story)
    assert driven.notices[0] == "settings_deferred"
    np.testing.assert_allclose(driven.data[1][:, 0], STREAM[1].data.sum(axis=1))
    np.testing.assert_allclose(driven.data[2][:, 0], 2 * wider.data.sum(axis=1))


def test_text_is_read_as_the_engine_reads_it(client):
    texts = [path.read_text() for path in (paths.ROOT / "examples" / "pipelines").glob("*.axdsp")]
    texts += [example for processor in client.processors() for example in processor.examples]
    compared = 0
    for text in texts:
        try:
            session = client.open(text)
        except axdsp.Error:  # It needs arrays.
            continue
        with session:
            reports = {report.name: report for report in client.check(text).stages}
            for name, stage in zip(session.stages, read_stages(text), strict=True):
                if report := reports.get(name):  # A composite is reported by its parts.
                    assert stage.processor == report.processor, text
                    assert stage.settings == {key: report.settings[key] for key in stage.settings}, text
                    compared += 1
    assert compared > 100


def test_a_port_that_the_pipeline_lacks_is_refused_at_the_start(server):
    unit = AxdspUnit(AxdspSettings("inputs a, b; (a, b) | add", address=server.url))
    assert unit.INPUT_B is unit.streams["INPUT_B"] and unit.INPUT_C
    with refused("INVALID_ARGUMENT", r"no port INPUT_C; its inputs are \['a', 'b'\]"):
        asyncio.run(pickle.loads(pickle.dumps(unit)).setup())


def test_the_transformer_takes_several_inputs(server):
    settings = AxdspSettings("inputs a, b; total = (a, b) | add; outputs total, b", address=server.url)
    with contextlib.closing(AxdspTransformer(settings)) as transformer:
        assert transformer.process(STREAM[0]) == {"total": [], "b": []}
        outputs = transformer.process(STREAM[0], input="b")
        np.testing.assert_array_equal(outputs["total"][0].data, 2 * outputs["b"][0].data)
        with refused("INVALID_ARGUMENT", "must be one of"):
            transformer(STREAM[1])


@pytest.mark.slow
def test_a_graph_with_a_port_for_each_input_and_output(tmp_path):
    environment = os.environ | {"PYTHONPATH": paths.PYTHON_PATH}
    command = [sys.executable, Path(__file__).with_name("ezmsg_ports.py"), tmp_path / "received"]
    subprocess.run(command, env=environment, check=True, timeout=120)
    received = pickle.loads((tmp_path / "received").read_bytes())
    (epoch,) = received["epochs"]
    assert (epoch.data.ravel().tolist(), epoch.attrs["trigger"].value) == ([4, 5, 6, 7], "left")
    resets = [(event.stage, event.reason) for event in received["events"] if isinstance(event, axdsp.Reset)]
    assert ("smooth", "labels") in resets
