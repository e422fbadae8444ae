"""Inputs that have broken other filters, and the places where ours differ from the reference on purpose."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.signal

import axdsp
from support.parity import assert_close, run, stage
from support.streams import Form, cut, labels, noise, signal, take

BAND_PASS = "butterworth_filter(order=4, cuton=1, cutoff=50)"
HIGH_PASS = "butterworth_filter(order=4, cuton=250)"
RECURSIVE = [
    BAND_PASS,
    "butterworth_filter(order=9, cuton=40, cutoff=20)",
    "chebyshev_filter(order=3, ripple_tol=1, Wn=30)",
    "comb_filter(fundamental_freq=50)",
    "filter(coefs={b=[1, 2, 3, 2, 1], a=[1, -0.5, 0.3, -0.1]})",
]
BANKS = [
    "filterbank(kernels=[[1, 2, 1], [1, -1]])",
    "filterbank_design(filters=[{cutoff=30, ripple=30, width=20}])",
    "cwt(frequencies=[40, 80], wavelet=morl)",
]
INDEPENDENT_CHANNELS = [
    *RECURSIVE,
    *BANKS,
    "decimate(factor=2)",
    "fir_filter(order=33, cutoff=30)",
    "gaussian_smoothing_filter",
    "kaiser_filter(cutoff=30, ripple=30, width=20)",
    "parks_mcclellan_fir(order=30, cutoff=30)",
    "fir_hilbert_filter(order=30)",
    "fir_hilbert_envelope(order=30)",
    "adaptive_lattice_notch_filter",
]
SHARED_CHANNELS = ["adaptive_lnc(num_harmonics=2)", "adaptive_lnc(cancel_method=subtract)"]
CHUNK_SENSITIVE = [
    "butterworth_zero_phase(order=4, cutoff=30)",
    "adaptive_lattice_notch_filter(chunkwise=true)",
]
ALL = [*INDEPENDENT_CHANNELS, *SHARED_CHANNELS, *CHUNK_SENSITIVE]


def by_channel(result):
    """The output as (ch, ..., time)."""
    dims = list(result.chunks[0].dims)
    return np.moveaxis(result.data, (dims.index("ch"), dims.index("time")), (0, -1))


def spoilt(message, *places):
    data = message.data.copy()
    for rows, channel, value in places:
        data[rows, channel] = value
    return replace(message, data=data)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("pipeline", ALL)
def test_a_lost_sample_stays_in_its_channel_which_recovers(client, pipeline, value):
    clean = noise(rows=1000, rate=250.0, ch=3)
    result = run(client, pipeline, cut(spoilt(clean, (100, 0, value)), 50))
    assert [reply.non_finite_channels for reply in result.replies[1:4]] == [[], [0], []]
    ours = by_channel(result)
    assert not np.isfinite(ours[0]).all()
    assert np.isfinite(ours[0, ..., 200:]).all()
    assert np.isfinite(ours[1:]).all()
    assert np.abs(ours[0, ..., 200:]).min() > 0
    if pipeline not in SHARED_CHANNELS:
        np.testing.assert_array_equal(ours[1:], by_channel(run(client, pipeline, cut(clean, 50)))[1:])


@pytest.mark.parametrize("pipeline", RECURSIVE)
def test_a_recursive_filter_starts_afresh_at_the_next_finite_sample(client, pipeline):
    data = spoilt(noise(rate=250.0, mean=50, ch=1), (slice(100, 104), 0, np.nan))
    ours = run(client, pipeline, [data]).data
    assert np.isnan(ours[100:104]).all()
    np.testing.assert_array_equal(ours[104:], run(client, pipeline, [take(data, 104, 300)]).data)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("pipeline", [*INDEPENDENT_CHANNELS, *SHARED_CHANNELS])
def test_recovery_does_not_depend_on_chunking(client, pipeline, dtype):
    huge = np.finfo(dtype).max
    data = spoilt(
        noise(Form(dtype), rate=250.0, ch=43),
        *(
            (0, 1, np.nan),
            (39, 2, -np.inf),
            (40, 33, np.nan),
            (slice(70, 190), 42, np.nan),
            (slice(None), 9, np.nan),
        ),
        *((slice(50, 53), 7, huge), (53, 7, -huge), (60, 2, np.nan), (61, 2, np.inf)),
    )
    whole = run(client, pipeline, [data]).data
    assert run(client, pipeline, cut(data, [1, 0, 39, 7, 64])).data.tobytes() == whole.tobytes()


def test_a_dead_channel_does_not_disturb_the_line_canceller(client):
    line = np.sin(2 * np.pi * 60.8 * np.arange(6000) / 1000)[:, None] * [1, 2, 3]
    line[:, 1] = np.nan
    for method, residue in (("notch", 0.02), ("subtract", 0.1)):
        ours = run(client, f"adaptive_lnc(cancel_method={method})", cut(signal(line), 1000)).data
        assert np.abs(ours[-500:, [0, 2]]).max() < residue


def test_the_ecg_recording_stays_alive(client, recordings):
    source = recordings.ecg
    ours = run(client, BAND_PASS, cut(signal(source.data, source.rate), 5000)).data
    np.testing.assert_array_equal(np.isnan(ours), np.isnan(source.data))


@pytest.mark.parametrize("pipeline", ALL)
def test_empty_chunks_change_nothing(client, pipeline):
    data = noise(rows=100, rate=250.0)
    with_empty, without = run(client, pipeline, cut(data, [0, 50])), run(client, pipeline, cut(data, 50))
    np.testing.assert_array_equal(with_empty.data, without.data)
    np.testing.assert_array_equal(with_empty.stamps, without.stamps)
    assert len(with_empty.reset_points()) == 1


@pytest.mark.parametrize("pipeline", ALL)
def test_no_channels(client, pipeline):
    chunks = cut(
        replace(
            noise(rows=100, rate=250.0), data=np.zeros((100, 0)), axes=signal(np.zeros((1, 0)), 250.0).axes
        ),
        50,
    )
    assert all(chunk.data.size == 0 for chunk in run(client, pipeline, chunks).chunks)


def test_single_precision_decimation(client):
    ours = run(client, "decimate(factor=10)", [signal(np.ones((10000, 2), np.float32))]).data
    assert (ours.shape, ours.dtype) == ((1000, 2), np.float32)
    np.testing.assert_allclose(ours, 10 ** (-0.05 / 20), 1e-7)


def test_an_offset_at_the_start_causes_no_transient(client):
    chunks = [
        signal(np.full((300, 2), 2055.0), 30000.0),
        signal(np.full((300, 2), -900.0), 30000.0, offset=0.01, prefix="b"),
    ]
    assert np.abs(run(client, HIGH_PASS, chunks).data).max() < 1e-6


@pytest.mark.parametrize(
    "pipeline", [HIGH_PASS, "fir_filter(order=513, cutoff=900, pass_zero=false, window=nuttall)"]
)
def test_a_large_offset_costs_float32_no_precision(client, pipeline):
    counts = (32000 + 3 * np.random.default_rng(0).standard_normal((2000, 3))).astype(np.int16)
    single, double = (
        run(client, pipeline, [signal(each, 30000.0)]).data for each in (counts, counts.astype(float))
    )
    assert single.dtype == np.float32
    assert_close(single, double, 1e-6)


def test_integers_do_not_wrap(client):
    ours = run(client, "filter(coefs={b=[1, -1]})", [signal(np.array([[-30000], [30000]], np.int16))]).data
    assert ours.ravel().tolist() == [0, 60000]


def test_a_dead_channel_leaves_no_subnormal_numbers(client):
    data = np.zeros((60002, 1))
    data[1] = 1
    with client.open(HIGH_PASS) as session:
        (ours,) = session.process(signal(data, 30000.0)).outputs["output"]
        memory = session.read_state("butterworth_filter").blocks["memory"]
    for values in (ours.data, memory):
        assert not np.any((values != 0) & (np.abs(values) < np.finfo(float).tiny))


@pytest.mark.parametrize("band", ["lowpass", "highpass", "bandpass", "bandstop"])
@pytest.mark.parametrize(("kind", "decibels"), [("cheby1", 1), ("cheby2", 40)])
def test_chebyshev_designs_are_sound(client, kind, decibels, band):
    edges = (10, 30) if band.startswith("band") else 10
    sections = getattr(scipy.signal, kind)(4, decibels, edges, band, output="sos", fs=250)
    data = spoilt(noise(rate=250.0), (0, slice(None), 0))
    pipeline = stage("chebyshev_filter", order=4, ripple_tol=decibels, Wn=edges, btype=band, cheby_type=kind)
    assert_close(run(client, pipeline, cut(data)).data, scipy.signal.sosfilt(sections, data.data, axis=0))


def test_a_rate_too_low_for_the_cutoff_is_refused_and_changes_nothing(client):
    pipeline, data = "butterworth_filter(order=4, cuton=10)", noise(rate=100.0)
    with client.open(pipeline) as session:
        session.process(take(data, 0, 100))
        with pytest.raises(axdsp.Error, match=r"butterworth_filter.*cuton=10 .*Nyquist.* 10 Hz"):
            session.process(noise(rate=20.0))
        (ours,) = session.process(take(data, 100, 300)).outputs["output"]
    np.testing.assert_array_equal(ours.data, run(client, pipeline, [data]).data[100:])


@pytest.mark.parametrize(
    ("pipeline", "sections"),
    [
        (
            BAND_PASS.replace(")", ", coef_type=ba)"),
            scipy.signal.butter(4, [1, 50], "bandpass", output="sos", fs=30000),
        ),
        ("anti_alias_filter(target_rate=250)", scipy.signal.cheby1(8, 0.05, 100, output="sos", fs=30000)),
        (
            "comb_filter(num_harmonics=5)",
            [np.hstack(scipy.signal.iirnotch(60 * n, 35, 30000)) for n in range(1, 6)],
        ),
    ],
    ids=["band-pass", "decimate", "comb"],
)
def test_designs_that_diverge_as_one_ratio_run_as_sections(client, pipeline, sections):
    data = spoilt(noise(rows=30000, rate=30000.0, ch=1), (0, 0, 0))
    # Poles within 1e-4 of z = 1 magnify a last-bit difference in a coefficient this much.
    assert_close(run(client, pipeline, [data]).data, scipy.signal.sosfilt(sections, data.data, axis=0), 1e-7)


def test_an_fir_design_runs_as_taps_whatever_coef_type_says(client):
    data = spoilt(noise(), (0, slice(None), 0))
    expected = scipy.signal.lfilter(scipy.signal.firwin(101, 40, fs=1000), 1, data.data, axis=0)
    assert_close(run(client, "fir_filter(order=101, cutoff=40, coef_type=sos)", [data]).data, expected)


def test_cheby2_honours_wn_hz(client):
    shared = {"order": 4, "ripple_tol": 40, "cheby_type": "cheby2"}
    fraction = run(client, stage("chebyshev_filter", Wn=0.2, wn_hz=False, **shared), [noise()]).data
    assert_close(fraction, run(client, stage("chebyshev_filter", Wn=100, **shared), [noise()]).data)


@pytest.mark.parametrize(
    ("pipeline", "rate", "fact", "expected"),
    [
        ("gaussian_smoothing_filter(sigma=0.29)", 100.0, "taps", 233),
        ("gaussian_smoothing_filter", 999.9998, "taps", 81),
        ("butterworth_zero_phase(order=4, cutoff=1, max_pad_duration=0.29)", 100.0, "held_rows", 29),
    ],
)
def test_durations_are_not_a_sample_short(client, pipeline, rate, fact, expected):
    value = client.check(pipeline, noise(rate=rate)).stages[0].facts[fact]
    assert (np.size(value) if fact == "taps" else value) == expected


def test_decimate_by_a_ratio_that_rounds_down(client):
    data = noise(rate=199.9999)
    ours = run(client, "decimate(target_rate=100)", [data]).data
    assert_close(ours, run(client, "decimate(factor=2)", [data]).data, 1e-4)  # The edges differ by 5e-7.


def test_zero_phase_stamps_follow_a_drifting_clock_for_an_hour(client):
    chunks = [signal(np.zeros((100_000, 1), np.float32), offset=i * 100.0012) for i in range(36)]
    pipeline = "butterworth_zero_phase(order=4, cutoff=10, max_pad_duration=0.05)"
    result = run(client, pipeline, chunks)
    assert result.reset_points() == [0]
    assert result.chunks[-1].axes["time"].offset == pytest.approx(35 * 100.0012 - 0.05, abs=1e-9)


def test_rounding_of_the_rate_resets_nothing_within_the_tolerance(client):
    pipeline = "butterworth_filter(order=4, cuton=8, cutoff=12)"
    sine = np.sin(2 * np.pi * 10 * np.arange(500)[:, None] / 500)
    chunks = [signal(sine[50 * i : 50 * i + 50], 500 + i % 2 * 1e-9, offset=i / 10) for i in range(10)]
    result = run(client, pipeline, chunks, rate_tolerance=1e-9)
    assert result.reset_points() == [0]
    np.testing.assert_array_equal(result.data, run(client, pipeline, [signal(sine, 500.0)]).data)
    assert any(reply.notices for reply in run(client, pipeline, chunks).replies)


@pytest.mark.parametrize("options", [{}, {"gap_tolerance": 0.05}], ids=str)
def test_jittered_stamps_change_no_value(client, options):
    data = noise(rows=500, rate=500.0)
    chunks = [signal(data.data[50 * i : 50 * i + 50], 500.0, offset=i / 10 + i % 2 * 0.03) for i in range(10)]
    result = run(client, BAND_PASS, chunks, **options)
    assert result.reset_points() == [0]
    np.testing.assert_array_equal(result.data, run(client, BAND_PASS, [data]).data)


@pytest.mark.parametrize("pipeline", BANKS)
def test_banks_keep_the_chunk_dimension_attrs_and_flags(client, pipeline):
    data = noise(rows=20)
    flags = np.arange(20) % 3 == 0
    (ours,) = run(client, pipeline, [replace(data, axes={**data.axes, "lost": labels("time", flags)})]).chunks
    assert (ours.chunk_dim, ours.dims[-1], dict(ours.attrs)) == ("time", "time", data.attrs)
    np.testing.assert_array_equal(ours.axes["lost"].data, flags)


@pytest.mark.parametrize("pipeline", [BANKS[0], BANKS[2]])
def test_banks_reset_on_a_change_of_dtype(client, pipeline):
    later = take(noise(Form("float64")), 100, 200)
    result = run(client, pipeline, [take(noise(Form("int16")), 0, 100), later])
    assert [reset.reason for reset in result.replies[1].resets] == ["dtype"]
    np.testing.assert_array_equal(result.chunks[1].data, run(client, pipeline, [later]).data)


def test_filterbank_design_reports_the_reset_that_a_relabel_causes(client):
    later = signal(noise(seed=1).data, offset=2.8, prefix="b")
    result = run(client, BANKS[1], [noise(), later])
    assert result.reset_points() == [0, 1]
    np.testing.assert_array_equal(result.chunks[1].data, run(client, BANKS[1], [later]).data)


def test_the_lattice_adapts_by_chunks_of_one_row(client):
    tone = signal(np.sin(2 * np.pi * 0.1 * np.arange(400))[:, None])
    pipeline = "adaptive_lattice_notch_filter(chunkwise=true, gamma=0.8, mu=0.9, eta=0.9)"
    assert run(client, pipeline, cut(tone, 1)).chunks[-1].axes["freq"].data.item() == pytest.approx(
        100, abs=0.1
    )


@pytest.mark.parametrize(
    ("pipeline", "kind"),
    [
        ("comb_filter(fundamental_freq=500)", "no_harmonics"),
        ("gaussian_smoothing_filter(kernel_size=9)", "kernel_truncated"),
        ("gaussian_smoothing_filter(sigma=1e-5)", "no_smoothing"),
        ("butterworth_zero_phase(order=4, cutoff=0.01)", "not_settled"),
        ("fir_hilbert_filter(order=30, f_hi=100, norm_freq=300)", "not_normalised"),
        ("fir_hilbert_filter(order=300, trans_lo=20)", "overshoot"),
        ("cwt(frequencies=[600], wavelet=morl)", "aliased"),
        ("adaptive_lnc(num_harmonics=9)", "aliased"),
    ],
)
def test_doubtful_settings_get_a_notice(client, pipeline, kind):
    kinds = [notice.kind for notice in client.check(pipeline, noise()).notices]
    assert kinds == [kind] + ["not_filtfilt"] * ("zero_phase" in pipeline)


UNSTABLE_IN_FLOAT32 = [each.astype(np.float32) for each in scipy.signal.cheby1(8, 0.05, 0.08)]


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("butterworth_filter(order=4, cutoff=500)", "cutoff=500 .*Nyquist"),
        ("butterworth_filter(order=4, cuton=0)", "cuton=0 must be above 0"),
        ("butterworth_filter(order=4, cutoff=30, wn_hz=false)", "cutoff=30 .*wn_hz=false"),
        ("butterworth_filter(order=4, cuton=30, cutoff=30)", "both 30"),
        ("butterworth_filter(order=4, cutoff=1e-12)", "unstable"),
        ("butterworth_filter(order=64, cutoff=1e-3)", "unstable"),
        ("butterworth_filter(order=4, cutoff=30, axis=ch)", "axis"),
        ("butterworth_zero_phase(order=4, cuton=700)", "cuton=700"),
        ("chebyshev_filter(order=4, Wn=30)", "ripple_tol is required"),
        ("chebyshev_filter(order=4, ripple_tol=1)", "Wn must be one"),
        ("chebyshev_filter(order=4, ripple_tol=1, Wn=[40, 30], btype=bandpass)", "Wn must be two rising"),
        ("chebyshev_filter(order=4, ripple_tol=1, Wn=30, analog=true)", "analog"),
        ("comb_filter(filter_type=peak)", "num_harmonics=1"),
        ("comb_filter(q_factor=0.1)", "q_factor=0.1"),
        ("decimate", "target_rate or a factor"),
        (stage("filter", coefs=dict(zip("ba", UNSTABLE_IN_FLOAT32, strict=True))), "coefs.a is unstable"),
        ("filter(coefs={a=[1, -1]})", "coefs.a is unstable"),
        ("filter(coefs={a=[0, 1]})", "begin with 0"),
        ("filter(coefs={b=[]})", "coefs.b"),
        ("filter(coefs={c=[1]})", 'no entry "c"'),
        ("filter(coefs=[1, 2, 3])", "rows of 6"),
        ("filter(coefs=[[1, 0, 0, 2, 0, 0]])", r"coefs\[0\]\[3\]"),
        ("filter(coefs=[[1, 0, 0, 1, 0, 1.1]])", r"coefs\[0\] is unstable"),
        ("fir_filter(order=11)", "cutoff is required"),
        ("fir_filter(order=10, cutoff=30, pass_zero=false)", "order=10 must be odd"),
        ("fir_filter(order=11, cutoff=[30, 20])", "cutoff must rise"),
        ("fir_filter(order=11, cutoff=30, pass_zero=bandpass)", "two or more edges"),
        ("fir_filter(order=11, cutoff=30, pass_zero=3)", "pass_zero=3"),
        ("fir_filter(order=11, cutoff=30, window=kaiser)", "window=.*kaiser, beta"),
        ("fir_filter(order=2, cutoff=30, window=hann)", "not all finite"),
        ("gaussian_smoothing_filter(sigma=1e6)", "sigma=1000000 .*taps"),
        ("kaiser_filter(cutoff=30, ripple=3, width=10)", "ripple=3"),
        ("kaiser_filter(cutoff=30, ripple=60, width=0)", "width=0"),
        ("parks_mcclellan_fir(order=40, cutoff=600)", "cutoff=600"),
        ("fir_hilbert_filter(order=400, trans_lo=100)", "order=400 gives no equiripple"),
        ("fir_hilbert_filter(f_lo=200, f_hi=100)", "pass band from 201 to 100"),
        ("fir_hilbert_filter(norm_band=[1, 2, 3])", "norm_band"),
        ("fir_hilbert_envelope(order=0)", "order=0"),
        ("filterbank(kernels=[])", "kernels="),
        ("filterbank(kernels=[1, 2])", r"kernels\[0\]"),
        ("filterbank(kernels=[[1, 2]], new_axis=ch)", '"ch"'),
        ("filterbank(kernels=[[1, 2]], min_phase=homomorphic)", "min_phase needs"),
        ("filterbank(kernels=[[5, 9, 5]], min_phase=hilbert)", "try homomorphic"),
        ("filterbank_design(filters=[{cutoff=9}, {cutof=3}])", r'filters\[1\].*"cutof"'),
        ("filterbank_design(filters=[{cutoff=900, ripple=40, width=9}])", r"filters\[0\].*cutoff=900"),
        ("cwt(frequencies=[10], wavelet=db4)", "wavelet=.*morl"),
        ('cwt(frequencies=[10], wavelet="cmor1.5")', "wavelet="),
        ("cwt(wavelet=morl)", "frequencies"),
        ("cwt(frequencies=[0], wavelet=morl)", "positive"),
        ("cwt(frequencies=[1e-9], wavelet=morl)", r"frequencies\[0\]"),
        ("cwt(frequencies=[10], wavelet=cgau1, min_phase=homomorphic)", "complex"),
        ("adaptive_lnc(line_freq=500)", "line_freq=500"),
        ("adaptive_lnc(adapt_time_constant=0.0005)", "adapt_time_constant=0.0005"),
        ("adaptive_lattice_notch_filter(gamma=1)", "gamma=1"),
        ("adaptive_lattice_notch_filter(init_notch_freq=600)", "init_notch_freq=600"),
    ],
    ids=lambda value: value[:60],
)
def test_impossible_settings_are_refused_by_name(client, pipeline, message):
    with pytest.raises(axdsp.Error, match=f"{pipeline.split('(')[0]}.*{message}") as failure:
        run(client, pipeline, [noise()])
    assert failure.value.code == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    ("name", "settings", "change"),
    [
        ("butterworth_filter", {"order": 4, "cutoff": 50}, {"cuton": 5}),
        ("butterworth_zero_phase", {"order": 4, "cutoff": 50}, {"cuton": 30}),
        ("comb_filter", {"fundamental_freq": 100}, {"fundamental_freq": 200}),
        ("filter", {"coefs": {"a": [1, -0.5, 0, 0.1]}}, {"coefs": {"a": [1, -0.5, 0, 0, 0.1]}}),
        ("filter", {"coefs": {"b": [1, 1, 1]}}, {"coefs": {"a": [1, -0.5]}}),
        ("gaussian_smoothing_filter", {"sigma": 0.005}, {"sigma": 0.01}),
    ],
    ids=str,
)
def test_a_live_setting_that_resizes_the_state_starts_afresh(client, name, settings, change):
    data = noise(rows=500, mean=100)
    with client.open(stage(name, **settings)) as session:
        session.process(take(data, 0, 200))
        assert [reset.reason for reset in session.update(name, **change).resets] == ["settings"]
        (ours,) = session.process(take(data, 200, 500)).outputs["output"]
    fresh = run(client, stage(name, **settings | change), [take(data, 200, 500)])
    np.testing.assert_array_equal(ours.data, fresh.data)


@pytest.mark.parametrize("pipeline", [HIGH_PASS, RECURSIVE[-1], "fir_filter(order=33, cutoff=30)"])
def test_turning_complex_starts_afresh_and_says_so(client, pipeline):
    later = take(noise(Form("complex128"), mean=100), 100, 200)
    result = run(client, pipeline, [take(noise(mean=100), 0, 100), later])
    assert [reset.reason for reset in result.replies[1].resets] == ["dtype"]
    np.testing.assert_array_equal(result.chunks[1].data, run(client, pipeline, [later]).data)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e308])
@pytest.mark.parametrize(
    "pipeline", [RECURSIVE[2], RECURSIVE[-1], *SHARED_CHANNELS, *CHUNK_SENSITIVE, INDEPENDENT_CHANNELS[-1]]
)
def test_a_stage_recovers_from_loaded_state_of_any_bits(client, pipeline, value):
    name, chunks = pipeline.split("(")[0], cut(noise(rows=400, rate=250.0), 100)
    with client.open(pipeline) as session:
        session.process(chunks[0])
        state = session.read_state(name)
        blocks = {
            key: block if block.dtype.kind == "i" else np.full_like(block, value)
            for key, block in state.blocks.items()
        }
        session.load_state(name, replace(state, blocks=blocks))
        replies = [session.process(chunk) for chunk in chunks[1:]]
    assert np.isfinite(replies[-1].outputs["output"][0].data).all()


def test_zero_phase_says_that_it_drops_per_sample_coordinates(client):
    data = noise()
    flagged = replace(data, axes={**data.axes, "lost": labels("time", np.arange(300) % 3 == 0)})
    result = run(client, CHUNK_SENSITIVE[0], cut(flagged, 100))
    kinds = [[notice.kind for notice in reply.notices] for reply in result.replies]
    assert kinds == [["not_filtfilt", "coordinates_dropped"], [], []]
    assert all("lost" not in chunk.axes for chunk in result.chunks)


@pytest.mark.parametrize("level", ["baseline", "avx2"])
def test_every_instruction_set_recovers_alike(client, start_server, level):
    best = client.server_info().simd
    if best not in ("avx2", "avx512") or best == level:
        pytest.skip(f"the best instruction set here is {best}")
    places = (0, 0, np.nan), (41, -1, np.inf), (slice(200, 260), 1, np.nan)
    with axdsp.connect(start_server("--simd", level).url) as other:
        for pipeline in [*ALL, "fir_filter(order=129, cutoff=30)"]:
            for form, width in ((Form("float32"), 3), (Form("float64"), 45)):
                chunks = cut(spoilt(noise(form, 700, 250.0, ch=width), *places), [3, 650])
                ours, theirs = run(client, pipeline, chunks).data, run(other, pipeline, chunks).data
                # Only the baseline does not fuse multiply-adds.
                assert_close(theirs, ours, None if level == "baseline" else 0)
