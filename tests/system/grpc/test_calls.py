"""The signal service from stock grpcio, with the cases of gRPC's interoperability tests."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc import StatusCode

from axdsp.v1 import service_pb2
from support.metrics import ADMIN, metric, wait_for_metric
from support.raw import RawClient, header
from support.server import wait_until
from support.stubs import StreamCall, channel_to, signal_stub
from support.traffic import FILTER, assert_echoes, noise, open_session, output_of, process

SERVICE = service_pb2.DESCRIPTOR.services_by_name["SignalService"]


@pytest.fixture(scope="module")
def channel(server):
    with channel_to(server.url) as opened:
        yield opened


@pytest.fixture
def stub(channel):
    return signal_stub(channel)


def failure_of(call, *arguments, **options):
    with pytest.raises(grpc.RpcError) as raised:
        call(*arguments, **options)
    return raised.value


def open_unary(stub, text=""):
    return stub.Open(service_pb2.OpenRequest(pipeline={"text": text}))


def test_empty_unary(stub):
    assert stub.Ping(service_pb2.PingRequest()) == service_pb2.PingResponse()


@pytest.mark.parametrize("rows", [271_828 // 16, 15 << 16], ids=["271 kB", "15 MiB"])
def test_large_unary(stub, rows):
    data = noise(rows)
    assert (
        output_of(stub.Process(service_pb2.ProcessRequest(**process(open_unary(stub), data))))
        == data.tobytes()
    )


def test_ping_pong(channel):
    with StreamCall(channel) as call:
        for rows in [1700, 1, 114, 2869, 15 << 16, 3, 70_000]:
            assert_echoes(call, rows)
        call.half_close()
        assert (list(call.rpc), call.rpc.code()) == ([], StatusCode.OK)


def test_empty_stream(stub):
    call = stub.Stream(iter([]))
    assert (list(call), call.code()) == ([], StatusCode.OK)


def test_a_half_closed_stream_gets_every_reply_in_order(stub):
    sessions = [open_unary(stub) for _ in range(3)]
    data = [noise([1, 40, 3000, 150_000][n % 3 if n % 100 else 3], seed=n) for n in range(400)]
    requests = (service_pb2.StreamRequest(process=process(sessions[n % 3], x)) for n, x in enumerate(data))
    assert [output_of(response) for response in stub.Stream(requests)] == [x.tobytes() for x in data]


@pytest.mark.parametrize("replies", [0, 1], ids=["after begin", "after first response"])
def test_cancelling_frees_the_call_and_keeps_the_session(channel, stub, replies):
    opened = open_unary(stub)
    for _ in range(150):  # more than --max-calls
        with StreamCall(channel) as call:
            for _ in range(replies):
                call.call(ping={})
            call.rpc.cancel()
            assert failure_of(call.receive).code() == StatusCode.CANCELLED
    assert stub.Ping(service_pb2.PingRequest(header=header(opened))).next_sequence == 1


def test_timeout_on_a_waiting_stream(channel):
    with StreamCall(channel, timeout=0.05) as call:
        assert failure_of(call.receive).code() == StatusCode.DEADLINE_EXCEEDED
    with StreamCall(channel) as call:
        assert_echoes(call)


@pytest.mark.parametrize("path", ["/axdsp.v1.SignalService/Absent", "/absent.Service/Ping"])
def test_unimplemented(channel, path):
    failure = failure_of(channel.unary_unary(path), b"")
    assert (failure.code(), failure.details()) == (StatusCode.UNIMPLEMENTED, f"there is no method {path}")


def test_custom_metadata_is_accepted_up_to_the_limit(stub):
    stub.Ping(service_pb2.PingRequest(), metadata=[("x-note", "n" * 4000), ("x-data-bin", bytes(range(256)))])
    failure = failure_of(stub.Ping, service_pb2.PingRequest(), metadata=[("x-note", "n" * 17_000)])
    assert failure.code() == StatusCode.RESOURCE_EXHAUSTED


def test_a_unary_error_is_the_status_with_its_text_intact_and_the_error_in_a_trailer(channel, stub):
    request = service_pb2.OpenRequest(pipeline={"stages": [{"processor": "100%20 \t☺ 😈"}]})
    failure = failure_of(stub.Open, request)
    with StreamCall(channel) as call:
        expected = call.call(open=request).error
        assert_echoes(call)
    assert "100%20 \t☺ 😈" in expected.message
    assert (failure.code(), failure.details()) == (StatusCode.INVALID_ARGUMENT, expected.message)
    assert service_pb2.Error.FromString(dict(failure.trailing_metadata())["axdsp-error-bin"]) == expected


def test_compression_is_refused_properly(stub):
    request = service_pb2.ProcessRequest(**process(open_unary(stub), noise(1000) * 0))
    failure = failure_of(stub.Process, request, compression=grpc.Compression.Gzip)
    assert failure.code() == StatusCode.UNIMPLEMENTED


def test_every_unary_method_answers_as_its_field_of_the_stream_does(channel, stub):
    fields = {field.message_type: field.name for field in service_pb2.StreamRequest.DESCRIPTOR.fields}
    methods = [method for method in SERVICE.methods if method.name != "Stream"]
    assert len(methods) == len(fields)
    bodies = {
        "open": {"pipeline": {"text": "absent_in_open"}},
        "check": {"pipeline": {"text": FILTER}},
        "update": {"updates": [{"stage": "butterworth_filter", "bypass": True}]},
        "read_state": {"stage": "absent"},
        "load_state": {"stage": "absent", "state": {}},
        "snapshot": {"offset": 5},
        "list_sessions": {"name": "absent"},
    }
    with StreamCall(channel) as call:
        for method in methods:
            name, kind = fields[method.input_type], getattr(service_pb2, method.input_type.name)
            streamed, unary = (
                kind(header=header(open_unary(stub, FILTER)), **bodies.get(name, {})) for _ in range(2)
            )
            expected = call.call(**{name: streamed})
            if expected.HasField("error"):
                assert failure_of(getattr(stub, method.name), unary).details() == expected.error.message
                continue
            responses = [getattr(stub, method.name)(unary), getattr(expected, name)]
            for response in responses:
                if hasattr(response, "metadata"):
                    response.metadata.compute_nanos = 0
            assert responses[0] == responses[1]


def test_an_oversize_message_is_refused_and_a_stream_goes_on(start_server):
    with channel_to(start_server("--max-message-bytes", "64KiB").url) as small, StreamCall(small) as call:
        opened = open_session(call)
        request = service_pb2.ProcessRequest(**process(opened, noise(500_000), 1))
        assert call.call(process=request).error.reason == "message_too_large"
        assert failure_of(signal_stub(small).Process, request).code() == StatusCode.RESOURCE_EXHAUSTED
        assert output_of(call.call(process=process(opened, noise(9), 1))) == noise(9).tobytes()


def test_a_session_gives_the_same_output_on_either_transport_and_moves_between_them(server, channel):
    data = [noise(40, seed=n) for n in range(6)]
    with RawClient(server.url) as nng, StreamCall(channel) as stream:

        def run(clients):
            opened, outputs = open_session(clients[0], FILTER), []
            for n, (client, x) in enumerate(zip(clients, data, strict=True)):
                if n > 0 and client is not clients[n - 1]:
                    opened = client.call(open={"header": header(opened), "resume": {}}).open
                outputs.append(output_of(client.call(process=process(opened, x, n + 1))))
            return outputs

        assert run([nng] * 6) == run([stream] * 6) == run([nng, nng, stream, stream, nng, stream])


def test_many_threads_share_one_connection(channel):
    def converse(_):
        with StreamCall(channel) as call:
            for rows in [5, 5000, 50]:
                assert_echoes(call, rows)

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(converse, range(20)))


def test_a_stalled_call_holds_bounded_memory_and_stalls_no_other_on_its_connection(start_server):
    running = start_server(*ADMIN, "--max-pending-bytes", "1MiB")
    with channel_to(running.url, options=[("grpc.http2.bdp_probe", 0)]) as shared:
        with StreamCall(shared) as stalled, StreamCall(shared) as other:
            opened = open_session(stalled)
            data = [noise(4000, seed=n) for n in range(600)]
            for x in data:
                stalled.send(process=process(opened, x))
            wait_until(lambda: metric(running, "axdsp_received_bytes_total") > 2 << 20, "the window to fill")
            for _ in range(20):
                assert_echoes(other, 4000)
            assert metric(running, "axdsp_chunks_total") < 100
            assert metric(running, "axdsp_memory_bytes") < 12 << 20
            assert [output_of(stalled.receive()) for _ in data] == [x.tobytes() for x in data]
        wait_for_metric(running, "axdsp_connections_accepted_total", 1)


def test_grpc_over_a_unix_socket(start_server, tmp_path_factory):
    running = start_server("--listen", f"ipc://{tmp_path_factory.mktemp('s')}/s")
    with channel_to(running.url) as local, StreamCall(local) as call:
        assert_echoes(call)


def test_a_stopping_server_ends_streams_as_unavailable(start_server):
    running = start_server("--drain-timeout", 0)
    with channel_to(running.url) as leaving, StreamCall(leaving) as call:
        call.call(ping={})
        running.drain()
        failure = failure_of(call.receive)
    assert (failure.code(), failure.details()) == (
        StatusCode.UNAVAILABLE,
        "the server is closing the connection",
    )
