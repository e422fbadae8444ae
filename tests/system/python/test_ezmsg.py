"""ezmsg's arrays, settings, transformers and graphs, with axdsp standing in."""

import dataclasses
import enum
import importlib
import os
import pickle
import pkgutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import ezmsg.core as ez
import ezmsg.event
import ezmsg.sigproc
import numpy as np
import pytest
import pywt
import scipy.signal
import sparse
from ezmsg.baseproc import SampleTriggerMessage
from ezmsg.event.peak import ThresholdCrossingTransformer
from ezmsg.event.rate import EventRateSettings, Rate
from ezmsg.sigproc.affinetransform import AffineTransformSettings, AffineTransformTransformer
from ezmsg.sigproc.aggregate import AggregationFunction
from ezmsg.sigproc.asarray import AsArrayTransformer
from ezmsg.sigproc.bandpower import BandPowerTransformer
from ezmsg.sigproc.butterworthfilter import ButterworthFilterSettings, ButterworthFilterTransformer
from ezmsg.sigproc.decimate import ChebyForDecimateTransformer
from ezmsg.sigproc.detrend import DetrendTransformer
from ezmsg.sigproc.ewma import EWMASettings
from ezmsg.sigproc.ewmfilter import EWMSettings
from ezmsg.sigproc.filter import FilterCoefficients, FilterTransformer
from ezmsg.sigproc.kaiser import KaiserFilterSettings
from ezmsg.sigproc.math.scale import ScaleSettings
from ezmsg.sigproc.resample import ResampleSettings
from ezmsg.sigproc.sampler import SamplerSettings
from ezmsg.sigproc.spectrogram import SpectrogramSettings
from ezmsg.sigproc.transpose import TransposeTransformer
from ezmsg.sigproc.wavelets import CWTSettings
from ezmsg.util.messages.axisarray import AxisArray
from ezmsg.util.messages.modify import ModifyAxisSettings, ModifyAxisTransformer
from scipy.sparse import csc_array

import axdsp
from axdsp.ezmsg import (
    AxdspSettings,
    AxdspTransformer,
    from_ezmsg,
    pipeline_from_settings,
    stage_from_settings,
    to_ezmsg,
)
from support import parity, paths
from support.samples import noise, only, refused

STREAM = [to_ezmsg(noise(i, rows=100)) for i in range(6)]


def test_an_ezmsg_array_goes_in_as_it_is_and_can_come_back(client):
    table = np.array([("a", 0.5, 1), ("b", 1.5, 2)], [("label", "U1"), ("x", "f4"), ("bank", "i4")])
    axes = {"win": AxisArray.TimeAxis(100, 3.0), "ch": AxisArray.CoordinateAxis(data=table, dims=["ch"])}
    attrs = {"trigger": SampleTriggerMessage(1.0, (0.0, 0.5), "go"), "site": 2}
    message = AxisArray(np.ones((2, 5)), ["ch", "win"], axes, attrs, "grid", stream_dim="win")
    with client.open("") as session:
        reply = session.process(message)
    back = to_ezmsg(only(reply))
    assert (back == message) is True
    assert back.stream_dim == "win"
    assert reply.layout_hash == axdsp.layout_hash(message) == axdsp.layout_hash(from_ezmsg(message))
    assert np.shares_memory(to_ezmsg(from_ezmsg(message)).data, message.data)


@pytest.mark.parametrize("form", [sparse.COO.from_numpy, csc_array])
def test_sparse_events_stay_sparse(client, form):
    dense = STREAM[0].data * (STREAM[0].data > 1)
    message = dataclasses.replace(STREAM[0], data=form(dense))
    with client.open("") as session:
        back = to_ezmsg(only(session.process(message)))
    assert isinstance(back.data, sparse.COO)
    np.testing.assert_array_equal(back.data.todense(), dense)


def test_ezmsgs_triggers_go_in_as_they_are(client):
    sampler = stage_from_settings(SamplerSettings(buffer_dur=1), inputs=["x", "marks"])
    with client.open(axdsp.Pipeline([sampler], inputs=["x", "marks"])) as session:
        session.process(STREAM[0], input="x")
        trigger = SampleTriggerMessage(0.05, (-0.01, 0.02), "left")
        assert to_ezmsg(only(session.process(trigger, input="marks"))).attrs["trigger"] == trigger


CHAINS = {
    "nested settings and enums": lambda: [
        BandPowerTransformer(
            spectrogram_settings=SpectrogramSettings(window_dur=0.1, window_shift=0.05),
            bands=[(10, 50), (70, 170)],
            aggregation=AggregationFunction.MAX,
        )
    ],
    "arrays": lambda: [
        AffineTransformTransformer(weights=np.arange(9.0).reshape(3, 3)),
        FilterTransformer(coefs=FilterCoefficients(np.array([1.0, -1.0]), np.array([1.0, -0.5]))),
    ],
    "SciPy's coefficients": lambda: [
        FilterTransformer(coefs=scipy.signal.butter(4, 0.2), coef_type="ba"),
        FilterTransformer(coefs=(scipy.signal.butter(4, 0.3, output="sos"),), coef_type="sos"),
    ],
    "the filter of decimate": lambda: [
        ChebyForDecimateTransformer(order=8, ripple_tol=0.05, Wn=edge, wn_hz=edge > 1, coef_type="sos")
        for edge in (70.0, 200.0, 201.0, 0.5, 0.6)
    ],
    "borrowed settings": lambda: [DetrendTransformer(time_constant=0.1)],
    "types, ellipses and maps": lambda: [
        TransposeTransformer(axes=("ch", ...)),
        ModifyAxisTransformer(ModifyAxisSettings({"time": "t"})),
        AsArrayTransformer(dtype="float64"),
    ],
    "events": lambda: [
        ThresholdCrossingTransformer(threshold=1.5),
        Rate(EventRateSettings(bin_duration=0.05)),
    ],
}


@pytest.mark.parametrize("name", CHAINS)
def test_settings_become_a_pipeline_with_the_same_output(client, name):
    parity.check(client, pipeline_from_settings(CHAINS[name]()), CHAINS[name](), STREAM)


def reference_settings_classes():
    for package in (ezmsg.sigproc, ezmsg.event):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if "mlx" not in module.name:
                for member in vars(importlib.import_module(module.name)).values():
                    is_settings = isinstance(member, type) and issubclass(member, ez.Settings)
                    if is_settings and member.__module__ == module.name:
                        yield member


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_the_server_knows_every_setting_of_every_counterpart(client):
    required = {"filters": [KaiserFilterSettings(cutoff=10, ripple=20, width=5)], "weights": "car"}
    described = {processor.name: processor for processor in client.processors()}
    unknown, without_counterpart = [], set()
    for kind in reference_settings_classes():
        missing = dataclasses.MISSING
        names = [f.name for f in dataclasses.fields(kind) if f.default is f.default_factory is missing]
        try:
            stage = stage_from_settings(kind(**{name: required.get(name, 1) for name in names}))
        except axdsp.Error:
            without_counterpart.add(kind.__name__)
            continue
        settings = {setting.name: setting for setting in described[stage.processor].settings}
        unknown += [
            f"{stage.processor}.{name}={value}"
            for name, value in stage.settings.items()
            if name not in settings or (value is None and not settings[name].nullable)
        ]
    assert unknown == []
    assert without_counterpart == {
        "BinnedKernelActivationSettings",
        "EWMFilterSettings",
        "EWMSettings",
        "FilterBaseSettings",
        "MaterializeSettings",
        "PoissonEventSettings",
        "RiverAdaptiveStandardScalerSettings",
        "SparseKernelInserterSettings",
        "TriggerGeneratorSettings",
    }


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
def test_defaults_and_choices_are_the_references(client):
    described = {processor.name: processor for processor in client.processors()}
    compared = 0
    for kind in reference_settings_classes():
        missing = dataclasses.MISSING
        required = {f.name: 1 for f in dataclasses.fields(kind) if f.default is f.default_factory is missing}
        try:
            theirs = kind(**required)
            stage = stage_from_settings(theirs)
        except axdsp.Error:
            continue
        for setting in described[stage.processor].settings:
            if setting.name not in stage.settings or setting.name in required:
                continue
            default, where = getattr(theirs, setting.name), f"{stage.processor}.{setting.name}"
            if dataclasses.is_dataclass(default):  # An inner stage's, which is compared under its own name.
                continue
            compared += 1
            if isinstance(default, int | float) and not isinstance(default, bool):
                assert float(setting.default) == default, where
            else:
                spelt = parity.literal(stage.settings[setting.name])
                assert setting.default.strip('"') == spelt.strip('"'), where
            if isinstance(default, enum.Enum) and setting.choices:
                members = [dataclasses.replace(theirs, **{setting.name: each}) for each in type(default)]
                words = {stage_from_settings(each).settings[setting.name] for each in members}
                assert words - {"none"} == set(setting.choices) - {"none"}, where
    assert compared > 250


def test_infinity_means_never(client):
    settings = ResampleSettings(resample_rate=500.0, reference_reset_after_chunks=float("inf"))
    (stage,) = client.check(pipeline_from_settings([settings])).stages
    assert stage.settings["reference_reset_after_chunks"] is None


def test_a_wavelet_object_goes_by_its_name():
    settings = CWTSettings(frequencies=[10], wavelet=pywt.ContinuousWavelet("cmor1.5-1.0"))
    assert stage_from_settings(settings).settings["wavelet"] == "cmor1.5-1.0"


def test_weights_in_a_file_are_read_here(tmp_path):
    np.savetxt(tmp_path / "weights.csv", np.eye(3), delimiter=",")
    stage = stage_from_settings(AffineTransformSettings(weights=tmp_path / "weights.csv"))
    np.testing.assert_array_equal(stage.settings["weights"], np.eye(3))


def test_what_has_no_counterpart_is_refused():
    class Tweaked(ButterworthFilterTransformer):
        pass

    for source in (EWMSettings(), Tweaked(order=2), "abs"):
        with refused("INVALID_ARGUMENT", "no counterpart"):
            stage_from_settings(source)


def test_the_transformer_takes_new_settings_and_keeps_the_other_stages_state(server, caplog):
    def settings(scale, *more):
        return AxdspSettings(
            [EWMASettings(time_constant=0.2), ScaleSettings(scale), *more], address=server.url
        )

    steady = pickle.loads(pickle.dumps(AxdspTransformer(settings(1))))
    with closing(steady), closing(AxdspTransformer(settings(1))) as changing:
        assert (changing(STREAM[0]) == steady(STREAM[0])) is True
        changing.update_settings(settings(2))
        with refused("INVALID_ARGUMENT"):
            changing.update_settings(settings(2, ButterworthFilterSettings(order=-1)))
        np.testing.assert_array_equal(changing(STREAM[1]).data, 2 * steady(STREAM[1]).data)
        assert not caplog.messages

        changing.update_settings(AxdspSettings("downsample(factor=200)", address=server.url))
        assert "every stage reset" in caplog.text
        assert [changing(message) is None for message in STREAM[:2]] == [False, True]
        changing(dataclasses.replace(STREAM[2], key="other"))
        assert "downsample reset (key)" in caplog.text


def test_the_unit_gives_the_output_of_the_graph_that_it_replaces(server, tmp_path):
    command = [sys.executable, Path(__file__).with_name("ezmsg_graph.py"), server.url, tmp_path / "received"]
    subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(paths.PYTHON_SOURCE)}, check=True, timeout=120
    )
    received = pickle.loads((tmp_path / "received").read_bytes())
    # The last chunk came after the Unit alone was given twice the downsampling.
    assert [messages.pop().data.shape for messages in received.values()] == [(20, 4), (10, 4)]
    assert len(received["axdsp"]) == 12
    for ours, theirs in zip(received["axdsp"], received["reference"], strict=True):
        parity.assert_same_description(from_ezmsg(ours), theirs)
        parity.assert_close(ours.data, theirs.data)
