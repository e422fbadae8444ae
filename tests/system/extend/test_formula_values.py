"""Formulas give NumPy's numbers: each function on its own, and random formulas of them all."""

import random

import numpy as np
import pytest
import scipy.special

import axdsp

RATE, START = 250.0, 12.5

UNARY, REAL_UNARY, BINARY, REAL_BINARY = map(
    str.split,
    (
        """abs absolute angle arccos arccosh arcsin arcsinh arctan arctanh acos acosh asin asinh atan atanh
        conj conjugate cos cosh exp exp2 expm1 imag isfinite isinf isnan log log10 log1p log2 logical_not
        negative positive real reciprocal rint round sign sin sinc sinh sqrt square tan tanh""",
        "cbrt ceil deg2rad degrees floor rad2deg radians sigmoid trunc",
        "add divide equal logical_and logical_or logical_xor multiply not_equal pow power subtract",
        """arctan2 atan2 copysign floor_divide fmax fmin fmod greater greater_equal heaviside hypot less
        less_equal logaddexp max maximum min minimum mod remainder""",
    ),
)
RENAMED = {"max": np.maximum, "min": np.minimum, "sigmoid": scipy.special.expit}
SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "^", "pow": "**", "mod": "%"}
SIGNS |= {"floor_divide": "//", "less": "<", "greater_equal": ">=", "equal": "==", "not_equal": "!="}
SIGNS |= {"logical_and": "and", "logical_or": "|"}


def numpy_call(name, *arguments):
    with np.errstate(all="ignore"):
        result = np.asarray((RENAMED.get(name) or getattr(np, name))(*arguments))
    return result.astype(np.result_type(result, np.float64))


def run(client, formula, x, y, cuts=(), constants=None):
    stage = axdsp.Stage("expr", {"formula": formula, "constants": constants}, inputs=["a", "b"])
    parts = []
    with client.open(axdsp.Pipeline([stage], inputs=["a", "b"])) as session:
        for first, end in zip((0, *cuts), (*cuts, len(x)), strict=True):
            for name, data in (("a", x), ("b", y)):
                chunk = axdsp.AxisArray.from_samples(data[first:end], RATE, offset=START + first / RATE)
                parts += [each.data for each in session.process(chunk, input=name).outputs.get("output", [])]
    return np.concatenate(parts)


def noise(generator, shape, dtype):
    data = generator.standard_normal(shape) + 1j * generator.standard_normal(shape)
    return (data if np.dtype(dtype).kind == "c" else data.real).astype(dtype)


def wide(data):
    return data.astype(np.result_type(data, np.float64))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_each_function_of_real_numbers(client, dtype):
    special = [0.0, -0.0, 1, -1, 2, -3, 0.5, 2.5, -1.5, 1e-9, -1e-5, 1e-20, 30, -30, 1e7, -1e25, np.inf]
    values = np.array([*special, -np.inf, np.nan, *noise(np.random.default_rng(1), 40, dtype)], dtype)
    x, y = np.meshgrid(values, values)
    limits = np.finfo(dtype)
    for name in (*UNARY, *REAL_UNARY, *BINARY, *REAL_BINARY):
        arguments = (x, y) if name in (*BINARY, *REAL_BINARY) else (x,)
        actual = run(client, f"{name}({', '.join('xy'[: len(arguments)])})", x, y)
        with np.errstate(over="ignore"):
            expected = numpy_call(name, *map(wide, arguments)).astype(dtype)
        # A power's error grows with its logarithm, and these two cross zero by cancelling.
        ulps = 1000 if name in ("pow", "power", "exp2") and dtype == "float64" else 8
        floor = 4 * limits.eps if name in ("sinc", "logaddexp") else limits.tiny
        assert actual.dtype == dtype
        np.testing.assert_allclose(actual, expected, rtol=ulps * limits.eps, atol=floor, err_msg=name)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_each_function_of_complex_numbers(client, dtype):
    generator = np.random.default_rng(2)
    x, y = noise(generator, (20, 19), dtype), noise(generator, (20, 19), dtype)
    # Both sides of every branch cut.
    cuts = [(part, zero) for part in (-2, -0.5, 0.5, 2) for zero in (0.0, -0.0)]
    x[0, :16] = [complex(*point) for point in cuts] + [complex(*point[::-1]) for point in cuts]
    tolerance = 32 * np.finfo(dtype).eps
    for name in (*UNARY, *BINARY):
        arguments = (x, y) if name in BINARY else (x,)
        actual = run(client, f"{name}({', '.join('xy'[: len(arguments)])})", x, y)
        expected = numpy_call(name, *map(wide, arguments))
        assert actual.dtype.kind == expected.dtype.kind, name
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, err_msg=name)


class RandomFormula:
    """Random text, with a function that works it out in NumPy on one row at a time."""

    def __init__(self, seed, is_complex):
        self.random, self.inputs_are_complex = random.Random(seed), is_complex
        self.is_recursive = seed % 4 == 0
        self.text, self.function, self.is_complex = self.term(4)
        if self.is_recursive:
            lag, inner = self.random.randint(1, 3), self.function
            self.text += f" + 0.5 * out[-{lag}]"
            self.function = lambda read, blur: blur(inner(read, blur) + 0.5 * read("out", lag))

    def leaf(self):
        kind = self.random.choice(["x", "x", "x", "y", "y", "t", "gain", "number", "number", "imaginary"])
        if kind in ("number", "imaginary"):
            value = self.random.choice([2, 3, 0.5, 1.25, 0.1]) * (1j if kind == "imaginary" else 1)
            return str(value), lambda _, blur: blur(np.array(value * 1.0)), kind == "imaginary"
        lag = self.random.choice([0, 0, 1, 2, 9]) if kind in "xy" else 0
        text = f"{kind}[-{lag}]" if lag else kind
        return text, lambda read, blur: blur(read(kind, lag)), kind in "xy" and self.inputs_are_complex

    def term(self, depth):
        if depth == 0 or self.random.random() < 0.1:
            return self.leaf()
        parts = [self.term(depth - 1) for _ in range(self.random.choice([1, 1, 2, 2, 2, 2, 3]))]
        texts, functions, kinds = zip(*parts, strict=True)
        names = [UNARY, BINARY + 4 * ["add", "subtract", "multiply"], ["where"]][len(parts) - 1]
        name = self.random.choice(
            names + ([] if any(kinds) else [REAL_UNARY, REAL_BINARY, ["clip"]][len(parts) - 1])
        )
        text = f"({texts[0]} {SIGNS[name]} {texts[1]})" if name in SIGNS else f"{name}({', '.join(texts)})"
        is_complex = np.iscomplexobj(numpy_call(name, *(0.5j if kind else 0.5 for kind in kinds)))

        def function(read, blur):
            arguments = [each(read, blur) for each in functions]
            return blur(numpy_call(name, *arguments), *arguments)

        return text, function, is_complex

    def expected(self, x, y, gain, blur=lambda value, *_: value):
        out = np.zeros(x.shape, complex if self.is_complex else float)
        held, rows = out.copy(), np.arange(len(x))

        def read(name, lag):
            if name == "out":
                return np.where((rows >= lag)[:, None], held[rows - lag], 0)
            if name in "xy":
                return wide(x if name == "x" else y)[np.maximum(rows - lag, 0)]
            return gain if name == "gain" else (START + rows / RATE)[:, None]

        if not self.is_recursive:
            return out + self.function(read, blur)
        for row in rows:
            out[row] = (np.zeros_like(out) + self.function(read, blur))[row]
            held[row] = np.where(np.isfinite(out[row]), out[row], held[row - 1] if row else 0)
        return out


def check_random_formula(client, seed):
    """Returns the share of samples that were checked closely. How far a sample may be off follows from how
    far NumPy's own result moves when every step of it is blurred by a few roundings."""
    dtype = ["float64", "float32", "complex128", "float32", "complex64"][seed % 5]
    formula, generator = RandomFormula(seed, dtype[0] == "c"), np.random.default_rng(seed)
    shape = (12, [1, 3, 8, 17, 70, 600][seed % 7 % 6])
    x, y, gain = (
        noise(generator, shape, dtype),
        noise(generator, shape, dtype),
        noise(generator, shape[1], "f4"),
    )
    actual = run(client, formula.text, x, y, (1, 2, 7), {"gain": gain.tolist()})
    assert np.iscomplexobj(actual) == formula.is_complex, formula.text
    step = 8 * np.finfo(dtype).eps

    def blur(value, *arguments):
        # No digits can be compared after an overflow, an underflow, a NaN or a tie between two arguments.
        is_lost = (value != 0) & ~((abs(value) > 1e-18) & (abs(value) < 1e18)) | np.isnan(sum(arguments))
        if len(arguments) == 2 and np.isin(value, (0, 1)).all():
            is_lost = is_lost | (abs(arguments[0] - arguments[1]) < 16 * step * abs(arguments[0]))
        return np.where(is_lost, np.nan, value) * (1 + step * noise(generator, value.shape, value.dtype))

    with np.errstate(all="ignore"):
        expected = formula.expected(x, y, wide(gain))
        moves = [abs(formula.expected(x, y, wide(gain), blur) - expected) for _ in range(6)]
        allowed = 8 * np.max(moves, axis=0) + step * abs(expected)
        is_clear = np.isfinite(expected) & (allowed <= 1e-2 * abs(expected))
        is_wrong = is_clear & ~(abs(actual - expected) <= allowed)
    assert not is_wrong.any(), f"{seed}: {formula.text} is {actual[is_wrong][0]}, not {expected[is_wrong][0]}"
    return is_clear.mean()


@pytest.mark.parametrize(
    "seeds", [range(100), pytest.param(range(100, 1500), marks=pytest.mark.slow)], ids=str
)
def test_random_formulas(client, seeds):
    assert np.mean([check_random_formula(client, seed) for seed in seeds]) > 0.6


@pytest.mark.parametrize(
    "formula",
    [
        "-x**2 + 2**-y",
        "2**abs(x)**2",
        "x - y - 1 - -x",
        "x / y / 3 * x % 2",
        "1 - x * y + x // 0.25",
        "x**-3 + x**0 + x**7 + abs(x)**0.5 + abs(x)**-1.5 + x**17",
        "(x > 0) & (y > 0) | ~(x > -1)",
        "1.5e-1 * pi + .5 * e\n + 2. * x",
        "where(x + 1 <= y, x, clip(y, -0.5, x))",
    ],
)
def test_text_means_what_it_means_in_python(client, formula):
    x, y = np.random.default_rng(3).standard_normal((2, 30, 5))
    expected = eval(f"({formula})", vars(np) | {"x": x, "y": y})
    np.testing.assert_allclose(run(client, formula, x, y), expected, rtol=1e-13)
