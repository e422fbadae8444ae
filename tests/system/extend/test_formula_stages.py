"""The stages expr, multiply, divide and softmax: earlier rows, time, constants, two inputs and errors."""

import numpy as np
import pytest
import scipy.signal
import scipy.special

import axdsp
from support.streams import FORMS, Form, cut, noise, signal
from support.two_inputs import interleave


def expr(formula, more=""):
    return f'expr(formula="{formula}"{more})'


def outputs(session, chunks, name=None):
    return [each for chunk in chunks for each in session.process(chunk, input=name).outputs["output"]]


def joined(chunks):
    return np.concatenate([chunk.data for chunk in chunks], chunks[0].dims.index("time"))


def run(client, text, message):
    with client.open(text) as session:
        return joined(outputs(session, cut(message)))


def run_pair(client, stage, a, b):
    with client.open(f"inputs a, b; (a, b) | {stage}") as session:
        events = interleave(cut(a), cut(b, 40))
        return [each for name, chunk in events for each in outputs(session, [chunk], name)]


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_teager_energy_has_numpys_bits(client, form):
    message, axis = noise(form, ch=37), form.dims.index("time")
    x = np.moveaxis(message.data, axis, 0).astype(np.result_type(form.dtype, "float32"))
    x = np.concatenate([x[:1], x[:1], x])
    actual = run(client, expr("x[-1]^2 - x * x[-2]"), message)
    np.testing.assert_array_equal(np.moveaxis(actual, axis, 0), x[1:-1] ** 2 - x[2:] * x[:-2], strict=True)


def test_a_slow_recursion_on_float32_keeps_its_small_steps(client):
    message = noise(Form("float32"), 3000, mean=1000)
    actual = run(client, expr("1.99 * out[-1] - 0.990025 * out[-2] + 2.5e-5 * x"), message)
    assert actual.dtype == np.float32
    expected = scipy.signal.lfilter([2.5e-5], [1, -1.99, 0.990025], message.data.astype(float), axis=0)
    np.testing.assert_allclose(actual, expected, rtol=1e-7)


def test_a_recursion_recovers_from_nan(client):
    actual = run(client, expr("x + out[-1]"), signal([[1, 1], [np.nan, 1], [np.inf, 1], [2.0, 1]]))
    np.testing.assert_array_equal(actual, [[1, 1], [np.nan, 2], [np.inf, 3], [3, 4]])


def test_time_keeps_its_digits_beside_float32_and_follows_a_gap(client):
    times = np.r_[1e6 + np.arange(50) / 1000, 2e6 + np.arange(50) / 1000]
    with client.open(expr("x * sin(2 * pi * 60 * t)")) as session:
        chunks = [signal(np.ones((25, 3), "f4"), offset=start) for start in times[::25]]
        actual = joined(outputs(session, chunks))
    np.testing.assert_allclose(actual[:, 2], np.sin(2 * np.pi * 60 * times), atol=1e-6)


def test_time_may_be_irregular_but_not_absent(client):
    times = np.array([0.5, 0.75, 3.0])
    chunk = axdsp.AxisArray(np.ones((3, 2)), ["time", "ch"], {"time": axdsp.CoordinateAxis(times)})
    with client.open(expr("t * x")) as session:
        np.testing.assert_array_equal(joined(outputs(session, [chunk]))[:, 1], times)
        with pytest.raises(axdsp.Error, match="reads t, and the chunk dimension time has no times"):
            session.process(axdsp.AxisArray(np.ones((3, 2)), ["time", "ch"]))


def test_constants_are_live_and_may_have_a_value_for_each_channel(client):
    first, second = cut(signal([[4.0, -8], [0, 0], [0, 0], [0, 1]]), 2)
    with client.open(expr("max(abs(x), decay * out[-1])", ", constants={decay=0.5}")) as session:
        before = outputs(session, [first])
        assert not session.update("expr", constants={"decay": np.array([0.25, 1])}).resets
        with pytest.raises(axdsp.Error, match="decay has 3 values"):
            session.update("expr", constants={"decay": [1, 2, 3]})
        after = outputs(session, [second])
    np.testing.assert_array_equal(joined(before + after), [[4, 8], [2, 4], [0.5, 4], [0.125, 4]])


def labelled(rows, first, labels):
    return axdsp.AxisArray.from_samples(np.array(rows, float), 1, offset=first, labels=list(labels))


def test_constants_go_by_name_or_else_say_that_they_do_not(client):
    first, swapped = labelled([[1, 2]], 0, "ab"), labelled([[2, 1]], 1, "ba")
    with client.open(expr("k * x", ", constants={k=[10, 100]}, channels=[a, b]")) as session:
        assert joined(outputs(session, [first, swapped])).tolist() == [[10, 200], [10, 200]]
        with pytest.raises(axdsp.Error, match='"c"'):
            session.process(labelled([[1, 2, 3]], 2, "abc"))
    with client.open(expr("k * x", ", constants={k=[10, 100]}")) as session:
        session.process(first)
        assert [notice.kind for notice in session.process(swapped).notices] == ["bound_by_position"]
    stage = expr("k * x - y", ", constants={k=[10, 100]}, channels=[a, b]")
    with client.open(f"mean = input | aggregate(axis=ch); (input, mean) | {stage}") as session:
        assert joined(outputs(session, [first, swapped])).tolist() == [[8.5, 198.5]] * 2


def test_earlier_rows_follow_their_labels_unless_they_join_two_inputs(client):
    chunks = [labelled([[1, 2], [3, 4]], 0, "ab"), labelled([[9, 5], [0, 0]], 2, "ca")]
    with client.open(expr("x[-2] + 100 * (out[-1] > 0)"), on_layout_change="remap") as session:
        assert outputs(session, chunks)[1].data.tolist() == [[9, 101], [109, 103]]
    with client.open("(input, input) | " + expr("x[-2] + 0 * y"), on_layout_change="remap") as session:
        session.process(chunks[0])
        reply = session.process(chunks[1])
    assert [reset.reason for reset in reply.resets] == ["labels"]
    assert reply.outputs["output"][0].data.tolist() == [[9, 5], [9, 5]]


@pytest.mark.parametrize(
    ("stage", "kinds", "expected"),
    [("multiply", ["order_differs"], [20, 20]), (expr("x * y", ", channels=[a, b]"), [], [10, 40])],
)
def test_inputs_in_another_order_pair_by_label_or_give_a_notice(client, stage, kinds, expected):
    with client.open(f"inputs a, b; (a, b) | {stage}") as session:
        session.process(labelled([[1, 2]], 0, "ab"), input="a")
        reply = session.process(labelled([[20, 10]], 0, "ba"), input="b")
    assert [notice.kind for notice in reply.notices] == kinds
    assert reply.outputs["output"][0].data.tolist() == [expected]


def test_finish_reports_rows_without_a_partner(client):
    with client.open("inputs a, b; (a, b) | multiply") as session:
        session.process(noise(rows=5), input="a")
        assert [(notice.kind, notice.values) for notice in session.finish().notices] == [
            ("rows_unpaired", {"rows": 5})
        ]


@pytest.mark.parametrize(("stage", "function"), [("multiply", np.multiply), ("divide", np.divide)])
@pytest.mark.parametrize(
    ("first", "second", "line_up"),
    [
        (Form("float32"), Form("float32"), lambda a, b: (a, b)),
        (Form("int16"), Form("float64", ("ch", "time")), lambda a, b: (a, b.T)),
        (Form("float32"), Form("complex64", ("time",)), lambda a, b: (a, b[:, None])),
        (Form("float64", ("time",)), Form("float32"), lambda a, b: (a[:, None], b)),
        (Form(), Form(dims=("feat", "time")), lambda a, b: (a[:, :, None], b.T[:, None])),
        (Form(dims=("time", "ch", "feat")), Form(dims=("feat", "ch", "time")), lambda a, b: (a, b.T)),
    ],
    ids=lambda value: str(value) if isinstance(value, Form) else "",
)
def test_two_inputs_broadcast_by_name(client, stage, function, first, second, line_up):
    a, b = noise(first, 100), noise(second, 100, seed=1)
    chunks, expected = run_pair(client, stage, a, b), function(*line_up(a.data, b.data))
    assert chunks[0].dims == list(dict.fromkeys(first.dims + second.dims))
    assert chunks[0].axes["ch"].data.tolist() == ["c0", "c1", "c2", "c3", "c4"]
    np.testing.assert_allclose(joined(chunks), expected, rtol=4 * np.finfo(expected.dtype).eps, strict=True)


def test_inputs_pair_by_time_and_lengths_must_agree(client):
    a, b = noise(rows=100, ch=1), noise(rows=100, seed=1, offset=2.51)
    chunks = run_pair(client, expr("x - y"), a, b)
    assert chunks[0].axes["time"].offset == pytest.approx(2.51)
    np.testing.assert_array_equal(joined(chunks), a.data[10:] - b.data[:90])
    with pytest.raises(axdsp.Error, match=r"\(time, ch 2\) and \(time, ch 5\); ch must have the same length"):
        run_pair(client, "multiply", noise(ch=2), b)


@pytest.mark.parametrize(
    ("formula", "column", "cause"),
    [
        ("", 1, "but the formula ends"),
        ("x +* 2", 4, 'found "*"'),
        ("2x", 2, 'expected an operator, but found "x"'),
        ("(x + 1", 7, '")", but the formula ends'),
        ("x = 1", 3, 'found "="'),
        ("x \N{MINUS SIGN} 1", 3, "not ASCII"),
        ("np.abs(x)", 3, "write sin(x) for np.sin(x)"),
        ("1 + sqr(x)", 5, 'did you mean "sqrt"'),
        ("_swap(x)", 1, "no function"),
        ("x * decy", 5, 'did you mean "decay"'),
        ("sin * 2", 1, "sin is a function"),
        ("1 + max(x)", 5, "max takes 2 arguments, and is given 1"),
        ("x + y", 5, "second input"),
        ("x + out", 5, "out[-1]"),
        ("x[1]", 3, "later row"),
        ("x[-n]", 4, "whole number of rows"),
        ("x[-99999999999999999999999]", 3, "1000000 rows at most"),
        ("t[-1]", 1, "only x, y and out"),
        ("0 < x < 1", 7, "do not chain"),
        ("x * 1j > 0", 8, "greater takes real numbers"),
        ("1j * max(x, out[-1])", 6, "max takes real numbers"),
        ("1e999", 1, "too large"),
        ("(" * 100 + "x" + ")" * 100, 66, "nest 64 deep"),
        ("x" + " + x" * 1024, 4097, "4096 characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_error_gives_the_column_and_the_cause(client, formula, column, cause):
    with pytest.raises(axdsp.Error) as refusal:
        client.open(expr(formula, ", constants={decay=1}"))
    assert refusal.value.reason == "bad_formula"
    assert f"formula, column {column}: " in str(refusal.value)
    assert cause in str(refusal.value)


def test_size_and_work_are_limited(client, start_server):
    with pytest.raises(axdsp.Error, match="more than 2048 operations"):
        client.open(expr("+".join(f"asin(x*{n}j)" for n in range(200))))
    with (
        axdsp.connect(start_server("--max-work", "1e6").url) as limited,
        limited.open(expr("sin(x)")) as session,
    ):
        session.process(noise(rows=10))
        with pytest.raises(axdsp.Error, match="operations"):
            session.process(noise(rows=10_000))


@pytest.mark.parametrize("constants", ["3", "{t=1}", "{k=word}", "{k=[1, [2]]}"])
def test_bad_constants_are_refused(client, constants):
    with pytest.raises(axdsp.Error, match="constant"):
        client.open(expr("x", f", constants={constants}"))


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_softmax(client, form):
    message = noise(form, mean=1 if form.dtype == "int16" else 1000)
    actual = run(client, "softmax(axis=ch, beta=-0.5)", message)
    expected = scipy.special.softmax(-0.5 * message.data.astype(float), form.dims.index("ch"))
    np.testing.assert_allclose(actual, expected, rtol=4 * np.finfo(actual.dtype).eps, atol=1e-37)


def test_softmax_of_scores_that_are_not_finite(client):
    actual = run(client, "softmax", signal([[0, -np.inf, 0], [1, np.nan, 2], [1e300, 0, 0]]))
    np.testing.assert_array_equal(actual, [[0.5, 0, 0.5], [np.nan] * 3, [1, 0, 0]])
    with pytest.raises(axdsp.Error, match="is the chunk dimension"):
        run(client, "softmax(axis=time)", noise())
