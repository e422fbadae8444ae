"""libaxdsp behind the Python client's method names. Each method is one call, and decides nothing."""

from contextlib import AbstractContextManager
from types import SimpleNamespace

import axdsp
from conformance.c_structs import (
    Arguments,
    array_of,
    bytes_of,
    call,
    each_of,
    ffi,
    lib,
    map_of,
    names_of,
    notices_of,
    reply_of,
    tensor_of,
    text_of,
)


class Session(AbstractContextManager):
    def __init__(self, handle):
        self._handle = handle
        info = lib.axdsp_session_describe(handle)
        self.id, self.notices, self.window = text_of(info.id), notices_of(info), info.options.window
        self.inputs, self.outputs, self.stages = map(names_of, (info.inputs, info.outputs, info.stages))

    pending = property(lambda self: lib.axdsp_pending(self._handle))
    threads = property(lambda self: lib.axdsp_session_describe(self._handle).options.threads)
    sequence = property(lambda self: lib.axdsp_sequence(self._handle))

    def _change(self, function, *arguments):
        return reply_of(call(function, self._handle, *arguments, result="axdsp_reply *"))

    @staticmethod
    def _chunk_arguments(new, chunk, input=None, updates=None):
        changes = new.updates(updates or {}, {})
        strides = ffi.NULL if isinstance(chunk, axdsp.Trigger) else new.new("ptrdiff_t[]", chunk.data.strides)
        options = new.sized(
            "axdsp_process_options", update_count=len(changes), updates=changes, strides=strides
        )
        return new.text(input), new.chunk(chunk), options

    def process(self, chunk, **options):
        new = Arguments()
        return self._change(lib.axdsp_process_with, *self._chunk_arguments(new, chunk, **options))

    def submit(self, chunk, **options):
        new = Arguments()
        call(lib.axdsp_send_with, self._handle, *self._chunk_arguments(new, chunk, **options))

    def receive(self):
        return self._change(lib.axdsp_receive)

    def update_many(self, settings, bypass=None):
        new = Arguments()
        updates = new.updates(settings, bypass or {})
        return self._change(lib.axdsp_update, updates, len(updates))

    def reset(self, stage=None, key=None, keep_calibration=False):
        new = Arguments()
        options = new.sized("axdsp_reset_options", keep_calibration=keep_calibration)
        return self._change(lib.axdsp_reset_with, new.text(stage), new.text(key), options)

    def finish(self, key=None):
        return self._change(lib.axdsp_finish, Arguments().text(key))

    def fit(self, stage=None):
        return self._change(lib.axdsp_fit, Arguments().text(stage), ffi.NULL)

    def read_state(self, stage, key=None):
        new = Arguments()
        read = call(
            lib.axdsp_read_labelled_state,
            self._handle,
            new.text(stage),
            new.text(key),
            result="axdsp_labelled_state *",
        )
        state = read.state
        blocks = {text_of(b.name): tensor_of(b.value) for b in each_of(state.blocks, state.block_count)}
        head = text_of(state.processor), state.state_version, state.layout_hash
        return axdsp.StageState(blocks, *head, names_of(read.channels), names_of(read.outputs))

    def load_state(self, stage, state):
        new = Arguments()
        blocks = new.new(
            "axdsp_state_block[]", [[new.text(n), new.tensor(v)] for n, v in state.blocks.items()]
        )
        plain = [new.text(state.processor), state.state_version, state.layout_hash, len(blocks), blocks]
        labels = {"channels": new.names(state.channels), "outputs": new.names(state.outputs)}
        labelled = new.sized("axdsp_labelled_state", state=plain, **labels)
        return self._change(lib.axdsp_load_labelled_state, new.text(stage), ffi.NULL, labelled)

    def calibration(self):
        return bytes_of(call(lib.axdsp_read_calibration, self._handle, ffi.NULL, result="axdsp_bytes"))

    def load_calibration(self, data):
        new = Arguments()
        return self._change(lib.axdsp_load_calibration, ffi.NULL, new.bytes(data))

    def snapshot(self):
        return bytes_of(call(lib.axdsp_snapshot, self._handle, result="axdsp_bytes"))

    def set_threads(self, count):
        call(lib.axdsp_set_threads, self._handle, count)

    def ping(self):
        call(lib.axdsp_keep_alive, self._handle)

    def detach(self):
        lib.axdsp_detach(self._handle)
        self._handle = ffi.NULL
        return self.id

    def __exit__(self, *_):
        call(lib.axdsp_close, self._handle)


def _options(new, on_layout_change="reset", on_gap="reset", non_finite="pass", **others):
    return new.sized(
        "axdsp_session_options",
        reject_layout_change=on_layout_change == "reject",
        remap_layout_change=on_layout_change == "remap",
        reject_gap=on_gap == "reject",
        non_finite=["pass", "hold", "reject"].index(non_finite),
        **others,
    )


class Client(AbstractContextManager):
    def __init__(self, addresses):
        new = Arguments()
        options = new.sized("axdsp_client_options", addresses=new.names(addresses))
        self._handle = call(lib.axdsp_connect, ffi.NULL, options, result="axdsp_client *")

    def _start(self, function, *arguments):
        return Session(call(function, self._handle, *arguments, result="axdsp_session *"))

    def open(self, text, arrays=None, **options):
        new = Arguments()
        pipeline = new.sized("axdsp_pipeline", text=new.text(text), arrays=new.map(arrays))
        return self._start(lib.axdsp_open, pipeline, _options(new, **options))

    def restore(self, snapshot):
        new = Arguments()
        return self._start(lib.axdsp_restore, new.bytes(snapshot))

    def resume(self, session_id):
        return self._start(lib.axdsp_resume, session_id.encode())

    def check(self, text, example=None):
        new = Arguments()
        inputs = new.new(
            "axdsp_named_layout[]", [[ffi.NULL, new.layout(example), len(example.data)]] if example else []
        )
        pipeline = new.sized("axdsp_pipeline", text=new.text(text))
        report = call(
            lib.axdsp_check,
            self._handle,
            pipeline,
            ffi.NULL,
            inputs,
            len(inputs),
            result="axdsp_check_report *",
        )
        stages = [
            SimpleNamespace(processor=text_of(each.processor), settings=map_of(each.settings))
            for each in each_of(report.stages, report.stage_count)
        ]
        outputs = {
            text_of(each.name): array_of(each.layout) if each.layout else None
            for each in each_of(report.outputs, report.output_count)
        }
        return SimpleNamespace(stages=stages, outputs=outputs, notices=notices_of(report))

    def processors(self, name=""):
        def setting_of(info):
            limits = {end: getattr(info, end) if info.has_range else None for end in ("min", "max")}
            return SimpleNamespace(name=text_of(info.name), live=info.live, **limits)

        found = call(lib.axdsp_list_processors, self._handle, name.encode(), result="axdsp_processor_list *")
        return [
            SimpleNamespace(
                name=text_of(p.name), settings=list(map(setting_of, each_of(p.settings, p.setting_count)))
            )
            for p in each_of(found.items, found.count)
        ]

    def server_info(self):
        info = call(lib.axdsp_get_server_info, self._handle, result="axdsp_server_info *")
        texts = map(text_of, (info.version, info.numerics_id, info.simd))
        return axdsp.ServerInfo(
            *texts, info.workers, map_of(info.limits), names_of(info.calls), names_of(info.options)
        )

    def __exit__(self, *_):
        lib.axdsp_disconnect(self._handle)
