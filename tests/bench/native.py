"""The contenders that are written in C: the engine alone, and liquid-dsp, FFTW and OpenBLAS."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Mapping
from ctypes import c_char_p, c_double, c_size_t, c_void_p
from typing import Any

import numpy as np

from axdsp._codec.chunks import ChunkEncoder
from axdsp._codec.messages import encode_pipeline
from measure import Contender, Timing
from support.paths import BUILD_DIR
from workloads import Lap

DIRECTORY = BUILD_DIR / "tests" / "bench"


@functools.cache
def _library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(DIRECTORY / f"libbench_{name}.so"))


def _call(library: str, name: str, result: Any, *arguments: Any) -> Any:
    function = getattr(_library(library), name)
    function.restype = result
    return function(*(c_void_p(a.ctypes.data) if isinstance(a, np.ndarray) else a for a in arguments))


def _time(library: str, step: str, context: c_void_p, count: int) -> Timing:
    seconds = np.zeros(count)
    _call(library, "bench_time", None, getattr(_library(library), step), context, seconds, c_size_t(count))
    return Timing.of(seconds)


class Engine:
    """A pipeline that runs the requests of a lap for ever."""

    def __init__(
        self,
        pipeline: Any,
        lap: Lap,
        arrays: Mapping[str, Any] | None = None,
        plugin: Any = None,
        option: str | None = None,
    ) -> None:
        texts = (text and str(text).encode() for text in (plugin, option))
        encoded = encode_pipeline(pipeline, arrays).SerializeToString()
        sizes = c_size_t(len(encoded)), c_size_t(len(lap.steps[0])), c_double(lap.seconds)
        self._handle = c_void_p(_call("engine", "bench_engine_new", c_void_p, encoded, *sizes, *texts))
        self._check()
        encoder = ChunkEncoder([], 256)
        for step in lap.steps:
            for name, chunk in step.items():
                request = encoder.encode(chunk, name)
                _call("engine", "bench_engine_add", None, self._handle, request, c_size_t(len(request)))
        self._check()

    def __del__(self) -> None:
        _call("engine", "bench_engine_free", None, self._handle)

    def _check(self) -> None:
        if message := _call("engine", "bench_engine_failure", c_char_p, self._handle):
            raise RuntimeError(message.decode())

    def steps(self, count: int) -> Contender:
        def run() -> Timing:
            timing = _time("engine", "bench_engine_step", self._handle, count)
            self._check()
            if not _call("engine", "bench_engine_rows_out", c_size_t, self._handle):
                raise RuntimeError("a whole round gave no output")
            return timing

        return run

    def layout_checks(self, count: int) -> Contender:
        return lambda: _time("engine", "bench_engine_check_layouts", self._handle, count).per(1000)


class LibrarySession:
    """The same through libaxdsp, for a lap of labelled (time, ch) chunks of float32."""

    def __init__(self, pipeline: str, lap: Lap, address: str = "embedded", spin: float = 0) -> None:
        chunks = [step[""] for step in lap.steps]
        self._samples = aligned((len(chunks), *chunks[0].data.shape))
        self._samples[:] = [chunk.data for chunk in chunks]
        labels = [str(label).encode() for label in chunks[0].axes["ch"].data]
        stream = self._samples, (c_size_t * 3)(*self._samples.shape), (c_char_p * len(labels))(*labels)
        numbers = c_double(chunks[0].axes["time"].gain), c_double(spin)
        texts = address.encode(), pipeline.encode()
        self._handle = c_void_p(_call("library", "bench_session_new", c_void_p, *texts, *stream, *numbers))

    def close(self) -> None:
        _call("library", "bench_session_free", None, self._handle)

    def steps(self, count: int) -> Contender:
        def run() -> Timing:
            timing = _time("library", "bench_session_step", self._handle, count)
            if message := _call("library", "bench_session_failure", c_char_p, self._handle):
                raise RuntimeError(message.decode())
            return timing

        return run


class Peer:
    """One of those in native/peers.c, or in another library of native/. It keeps its arrays alive."""

    def __init__(self, name: str, *arguments: Any, library: str = "peers") -> None:
        self._name, self._arguments, self._library = name, arguments, library
        self._handle = c_void_p(_call(library, f"bench_{name}_new", c_void_p, *arguments))

    def steps(self, count: int) -> Contender:
        return lambda: _time(self._library, f"bench_{self._name}_step", self._handle, count)


def openblas_kernel() -> str:
    return _call("peers", "openblas_get_corename", c_char_p).decode()


def aligned(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Zeros that start on a cache line, as the peers like them."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
