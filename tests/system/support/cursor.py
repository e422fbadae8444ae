"""A made-up array whose spikes are cosine-tuned to the velocity of a cursor."""

import numpy as np

import axdsp

RATE, ROWS = 30000, 600
SPIKE = np.array([-2, -7, -10, -6, -1, 2, 3, 2, 1], np.float32)


class Cursor:
    def __init__(self, channels, seed=0):
        self.random = np.random.default_rng(seed)
        self.labels = [f"{'AB'[2 * i // channels]}-{i % (channels // 2)}" for i in range(channels)]
        angles = self.random.uniform(0, 2 * np.pi, channels)
        self.tuning = np.array([np.cos(angles), np.sin(angles)])
        self.noise = self.random.standard_normal((4 * ROWS, channels), np.float32)
        self.steps = 0

    def step(self):
        """20 ms of raw signal, and the velocity that was meant during it."""
        time = self.steps * ROWS / RATE
        velocity = np.array([np.sin(2.9 * time), np.cos(4.3 * time)])
        start = self.random.integers(3 * ROWS)
        data = self.noise[start : start + ROWS].copy()
        counts = self.random.poisson(np.maximum(60 + 40 * velocity @ self.tuning, 0) * ROWS / RATE)
        channels = np.repeat(np.arange(len(counts)), counts)
        onsets = self.random.integers(ROWS - len(SPIKE), size=len(channels))
        data[onsets[:, None] + np.arange(len(SPIKE)), channels[:, None]] += SPIKE
        self.steps += 1
        return axdsp.AxisArray.from_samples(data, RATE, offset=time, labels=self.labels), velocity

    def reordered(self, raw, order):
        labels = [self.labels[i] for i in order]
        return axdsp.AxisArray.from_samples(
            raw.data[:, order], RATE, offset=raw.axes["time"].offset, labels=labels
        )
