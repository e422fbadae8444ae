"""Settings that go by the channels' names, and changing them together with the channels."""

import itertools

import numpy as np
import pytest

import axdsp
from support.channels import chunk, data_of, kinds_of, labels_of, noise, reset_stages

WEIGHTS, BIAS = noise(3, 2, 5), np.array([10.0, -20.0])
DECODER = "affine_transform(weights=w, bias=b, channels=names, labels=[vx, vy]{})"
ARRAYS = {"w": WEIGHTS, "b": BIAS, "names": np.array(["A", "B", "C"])}
EACH = {
    "linear_transform(scale=[1, 2, 3], offset=[0, 5, 9]{})": lambda x: x * [1, 2, 3] + [0, 5, 9],
    "compare(level=[-1, 0, 1]{})": lambda x: x > [-1, 0, 1],
    "threshold_crossing(threshold=[0.5, 1, 1.5], refrac_dur=0{})": lambda x: (
        np.diff((x >= [0.5, 1, 1.5]) * 1, axis=0, prepend=np.ones((1, 3))) > 0
    ),
}


def once(client, pipeline, message, arrays=ARRAYS):
    with client.open(pipeline, arrays) as session:
        return session.process(message)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
def test_any_order_gives_the_same_bits(client, dtype):
    data = (noise(40, 3) * 100).astype(dtype)
    replies = [
        once(client, DECODER.format(""), chunk(data[:, order], np.array(list("ABC"))[list(order)]))
        for order in itertools.permutations(range(3))
    ]
    assert len({data_of(reply).tobytes() for reply in replies}) == 1
    assert labels_of(replies[-1]) == ["vx", "vy"]
    np.testing.assert_allclose(data_of(replies[-1]), data @ WEIGHTS + BIAS, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("stage", EACH)
def test_each_channel_gets_its_own_value(client, stage):
    data = noise(200, 3)
    reply = once(client, stage.format(", channels=[A, B, C]"), chunk(data[:, [2, 0, 1]], "CAB"))
    assert labels_of(reply) == ["A", "B", "C"]
    np.testing.assert_allclose(data_of(reply), EACH[stage](data))


def test_labels_are_found_in_a_channel_map_and_in_any_dimension(client):
    data = noise(24, 2).reshape(3, 8, 2)
    table = np.array([("C", 3.0), ("A", 1.0), ("B", 2.0)], [("label", "U1"), ("x", "f8")])
    axes = {"time": axdsp.LinearAxis(0.001), "ch": axdsp.CoordinateAxis(table, ["ch"])}
    reply = once(
        client,
        "linear_transform(scale=[1, 2, 3], channels=[A, B, C])",
        axdsp.AxisArray(data, ["ch", "time", "band"], axes),
    )
    np.testing.assert_allclose(data_of(reply), data[[1, 2, 0]] * np.array([1, 2, 3])[:, None, None])
    assert reply.outputs["output"][0].axes["ch"].data["x"].tolist() == [1, 2, 3]


def test_an_extra_channel_gets_no_weight_but_cannot_be_passed_on(client):
    data = np.c_[np.full(5, np.nan), noise(5, 3)]
    np.testing.assert_allclose(
        data_of(once(client, DECODER.format(""), chunk(data, "XABC"))), data[:, 1:] @ WEIGHTS + BIAS
    )
    for stage in EACH:
        with pytest.raises(axdsp.Error, match='no value for the channel "X"'):
            once(client, stage.format(", channels=[A, B, C]"), chunk(data, "XABC"))


def test_a_missing_channel_is_refused_or_counts_as_zero(client):
    data = noise(5, 2)
    with pytest.raises(axdsp.Error, match='lacks the channel "B"'):
        once(client, DECODER.format(""), chunk(data, "CA"))
    reply = once(client, DECODER.format(", on_missing=zero"), chunk(data, "CA"))
    np.testing.assert_allclose(data_of(reply), data @ WEIGHTS[[2, 0]] + BIAS)
    assert [(each.kind, each.values) for each in reply.notices] == [("channels_missing", {"channels": ["B"]})]


@pytest.mark.parametrize(("policy", "resets"), [("reset", True), ("remap", False)])
def test_a_channel_that_goes_missing_resets_what_lies_behind_unless_remapping(client, policy, resets):
    with client.open(
        DECODER.format(", on_missing=zero") + " | ewma", ARRAYS, on_layout_change=policy
    ) as session:
        session.process(chunk(noise(5, 3), "ABC"))
        assert ("ewma" in reset_stages(session.process(chunk(noise(5, 2), "AC", 5)))) == resets


@pytest.mark.parametrize(
    ("pipeline", "labels", "words"),
    [
        (DECODER.format(""), "ABCA", 'label "A" twice'),
        (DECODER.format(""), None, "have none"),
        ("compare(level=[1, 2], channels=[A, A])", "AB", 'label "A" twice'),
        ("compare(level=[1, 2], channels=[A, 1.5])", "AB", "quotes"),
        ("affine_transform(weights=w, channels=[A, B])", "AB", "give any bias as `bias`"),
        ("affine_transform(weights=w, bias=[1, 2, 3])", "ABC", "each of the 2 outputs"),
        ("affine_transform(weights=w, labels=[x])", "ABC", "2 output channels"),
    ],
)
def test_what_cannot_be_bound_is_refused(client, pipeline, labels, words):
    with pytest.raises(axdsp.Error, match=words):
        once(client, pipeline, chunk(noise(5, len(labels or "ABC")), labels))


@pytest.mark.parametrize(("before", "after"), [("ABC", "AC"), ("AC", "ABC")])
def test_a_change_of_layout_neither_makes_nor_unmakes_a_bias(client, before, after):
    with client.open("affine_transform(weights=w)", ARRAYS) as session:
        session.process(chunk(noise(5, len(before)), before))
        with pytest.raises(axdsp.Error, match=f"made for the {len(before)} channels"):
            session.process(chunk(noise(5, len(after)), after, 5))


@pytest.mark.parametrize(
    "stage", ["affine_transform(weights=w{})", "common_rereference(bad_channels=[1]{})", *EACH]
)
def test_values_that_go_by_position_say_so_when_the_labels_change(client, stage):
    with client.open(stage.format(""), ARRAYS) as session:
        assert not kinds_of(session.process(chunk(noise(5, 3), "ABC")))
        assert "bound_by_position" in kinds_of(session.process(chunk(noise(5, 3), "BAC", 5)))
        assert not kinds_of(session.process(chunk(noise(5, 3).astype("float32"), "BAC", 10)))


def test_a_chunk_and_an_update_take_effect_together(client):
    fewer, update = chunk(noise(9, 2), "AB", 5), {"compare": {"level": [0.5, -0.5]}}
    with client.open("compare(level=[1, 2, 3])") as session:
        session.process(chunk(noise(5, 3), "ABC"))
        with pytest.raises(axdsp.Error, match="send the update with the first new chunk"):
            session.process(fewer)
        with pytest.raises(axdsp.Error, match="send the update with the first new chunk"):
            session.update("compare", **update["compare"])
        with pytest.raises(axdsp.Error):
            session.process(chunk(noise(9, 4), "ABCD", 5), updates=update)
        assert data_of(session.process(chunk(np.full((1, 3), 2.5), "ABC", 5))).tolist() == [
            [True, True, False]
        ]
        np.testing.assert_array_equal(
            data_of(session.process(fewer, updates=update)), fewer.data > [0.5, -0.5]
        )


@pytest.mark.parametrize(
    ("stage", "expected"),
    [("add", np.add), ("difference", np.subtract), ("concat", lambda a, b: np.hstack([a, b]))],
)
def test_two_inputs_match_dimensions_by_name(client, stage, expected):
    a, b = noise(8, 9).reshape(8, 3, 3), noise(8, 9, 1).reshape(8, 3, 3)
    axes = {"time": axdsp.LinearAxis(0.001)}
    with client.open(f"inputs a, b; (a, b) | {stage}") as session:
        session.process(axdsp.AxisArray(b.transpose(2, 0, 1), ["band", "time", "ch"], axes), input="b")
        reply = session.process(axdsp.AxisArray(a, ["time", "ch", "band"], axes), input="a")
    np.testing.assert_array_equal(data_of(reply), expected(a, b))


def test_a_fit_matches_dimensions_by_name_and_channels_by_label(client):
    data = np.arange(6.0).reshape(2, 3) * 100 + noise(500, 6).reshape(500, 2, 3)

    def message(values, dims, labels):
        return axdsp.AxisArray(
            values, dims, {"time": axdsp.LinearAxis(0.001), "ch": axdsp.CoordinateAxis(labels, ["ch"])}
        )

    signal = message(data, ["time", "ch", "band"], np.array(["A", "B"]))
    with client.open("inputs x, fit; (x, fit) | rolling_scaler(k_samples=3, clip=none)") as session:
        session.process(signal, input="x")
        session.process(
            message(data[:, ::-1].transpose(0, 2, 1), ["time", "band", "ch"], np.array(["B", "A"])),
            input="fit",
        )
        np.testing.assert_allclose(
            data_of(session.process(signal, input="x")), (data - data.mean(0)) / data.std(0), atol=1e-9
        )


def test_a_matrix_gains_no_bias_from_a_dimension_of_another_name(client):
    with client.open("affine_transform(weights=[[1], [5], [7]])") as session:
        session.process(chunk(noise(4, 3)))
        with pytest.raises(axdsp.Error, match="made for the 3 channels"):
            session.process(axdsp.AxisArray(noise(4, 2), ["time", "electrode"], chunk_dim="time"))


def test_a_bad_update_that_comes_with_a_chunk_costs_the_other_input_nothing(client):
    with client.open('inputs a, b; (a, b) | expr(formula="x * k + y", constants={k=[1, 2, 3]})') as session:
        session.process(chunk(np.ones((2, 3))), input="a")
        session.process(chunk(np.ones((4, 3))), input="b")
        later = chunk(np.ones((2, 3)), start=2)
        with pytest.raises(axdsp.Error, match="has 2 values"):
            session.process(later, input="a", updates={"expr": {"constants": {"k": [1, 2]}}})
        assert data_of(session.process(later, input="a")).tolist() == [[2, 3, 4]] * 2
