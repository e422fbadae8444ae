"""The engine alone, beside the reference: the spike chain, the example pipelines and the layout check."""

import functools
import statistics
import timeit
from dataclasses import replace

from ezmsg.sigproc.butterworthfilter import ButterworthFilterTransformer

from measure import Figure, Timing, calls, race
from native import Engine
from support.pipelines import EXAMPLES
from support.streams import with_channel_map
from workloads import REFERENCE, Lap, noise_lap, reference_spike_chain, spike_chain, without_loop


def run_steps(steps, message):
    """A step may give a list of messages, and each goes on unless it is empty."""
    messages = [message]
    for step in steps:
        results = [step(each) for each in messages]
        results = [each for result in results for each in (result if type(result) is list else [result])]
        messages = [each for each in results if each is not None and 0 not in each.data.shape]


def spike_chains():
    for channels in (256, 1024):
        lap = noise_lap(channels)
        peers = {REFERENCE: (calls(reference_spike_chain(), lap.messages(), 400), 30)}
        yield from race(f"spike chain, {channels} channels", Engine(spike_chain(), lap).steps(4000), peers)


def pipelines():
    """By the mean, since a stage that waits for a window does its work in few of the chunks."""
    ratios = []
    for name, example in EXAMPLES.items():
        lap = noise_lap(example.channels, example.rate, example.rows, example.form)
        steps = [without_loop(step) for step in example.reference(**example.arrays)]
        reference = calls(functools.partial(run_steps, steps), lap.messages(), 200)
        ours = Engine(example.text, lap, example.arrays).steps(1000)
        (row,) = race(f"pipeline {name}", ours, {REFERENCE: (reference, 4)}, "mean")
        ratios.append(row.ratio)
        yield row
    yield Figure("the pipelines' geometric mean", statistics.geometric_mean(ratios), "times", floor=15)


def layout_check():
    lap = noise_lap(256)
    axes = with_channel_map(lap.steps[0][""]).axes
    lap = Lap.of([replace(lap.steps[0][""], axes=axes)])
    reference = ButterworthFilterTransformer(order=4, cuton=250, coef_type="sos")
    reference(message := lap.steps[0][""])
    timer = timeit.Timer("check(message)", globals={"check": reference._hash_message, "message": message})
    peers = {REFERENCE: (lambda: Timing.of(timer.repeat(100, 1000)).per(1000), 10)}
    yield from race("layout check, 256-channel map", Engine("", lap).layout_checks(1000), peers)


def run():
    yield from spike_chains()
    yield from pipelines()
    yield from layout_check()
