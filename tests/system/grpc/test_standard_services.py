"""Health and reflection, from gRPC's own client packages and from grpcurl."""

import json
import shutil
import subprocess

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from axdsp.v1 import array_pb2, pipeline_pb2, service_pb2
from support.stubs import StreamCall, channel_to
from support.tokens import Issuer, write_key_file
from support.traffic import open_session

Health = health_pb2.HealthCheckResponse
SERVICES = [
    "axdsp.v1.SignalService",
    "grpc.health.v1.Health",
    "grpc.reflection.v1.ServerReflection",
    "grpc.reflection.v1alpha.ServerReflection",
]


def test_health_follows_the_drain(start_server):
    running = start_server("--drain-timeout", 600)
    with channel_to(running.url) as channel, StreamCall(channel) as call:
        open_session(call)
        health = health_pb2_grpc.HealthStub(channel)
        known = [health_pb2.HealthCheckRequest(service=name) for name in ("", SERVICES[0])]
        watches = [health.Watch(request, timeout=60) for request in known]
        assert [health.Check(request).status for request in known] == [Health.SERVING] * 2
        assert [next(watch).status for watch in watches] == [Health.SERVING] * 2
        running.drain()
        assert [next(watch).status for watch in watches] == [Health.NOT_SERVING] * 2
        assert [health.Check(request).status for request in known] == [Health.NOT_SERVING] * 2


def test_health_of_an_unknown_service(server):
    with channel_to(server.url) as channel:
        health, request = health_pb2_grpc.HealthStub(channel), health_pb2.HealthCheckRequest(service="absent")
        assert health.Check.future(request).code() == grpc.StatusCode.NOT_FOUND
        assert next(health.Watch(request, timeout=60)).status == Health.SERVICE_UNKNOWN


def fields_of(file):
    return {
        (message.name, field.name, field.number, field.type)
        for message in file.message_types_by_name.values()
        for field in message.fields
    }


def test_reflection_gives_the_schema_that_the_stock_stubs_have(server):
    with channel_to(server.url) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        pool = descriptor_pool.DescriptorPool(database)
        assert sorted(database.get_services()) == SERVICES
        for module in service_pb2, array_pb2, pipeline_pb2, reflection_pb2:
            name = next(iter(module.DESCRIPTOR.message_types_by_name.values())).full_name
            assert fields_of(pool.FindMessageTypeByName(name).file) == fields_of(module.DESCRIPTOR)
        assert fields_of(pool.FindServiceByName(SERVICES[1]).file) <= fields_of(health_pb2.DESCRIPTOR)


def reflect(channel, version, *questions, **options):
    method = channel.stream_stream(
        f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo",
        reflection_pb2.ServerReflectionRequest.SerializeToString,
        reflection_pb2.ServerReflectionResponse.FromString,
    )
    return method((reflection_pb2.ServerReflectionRequest(host="h", **each) for each in questions), **options)


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_each_question_of_reflection(server, version):
    files = ["axdsp/v1/service.proto", "axdsp/v1/array.proto", "axdsp/v1/pipeline.proto"]
    cases = [
        ({"file_by_filename": files[0]}, files),
        ({"file_containing_symbol": "axdsp.v1.SignalService.Stream"}, files),
        ({"file_containing_symbol": "axdsp.v1.Header.epoch"}, files),
        ({"file_containing_symbol": "axdsp.v1.DType"}, files[1:2]),
        (
            {"file_containing_symbol": "grpc.health.v1.HealthCheckResponse.ServingStatus"},
            ["grpc/health/v1/health.proto"],
        ),
        ({"all_extension_numbers_of_type": "axdsp.v1.Header"}, []),
        ({"file_containing_symbol": "axdsp.v1.Head"}, None),
        ({"file_containing_symbol": "axdsp.v1"}, None),
        ({"file_by_filename": ""}, None),
        ({"file_containing_extension": {"containing_type": "axdsp.v1.Header", "extension_number": 1}}, None),
    ]
    with channel_to(server.url) as channel:
        answers = reflect(channel, version, *(question for question, _ in cases))
        for (question, names), answer in zip(cases, answers, strict=True):
            assert answer.original_request == reflection_pb2.ServerReflectionRequest(host="h", **question)
            given = answer.file_descriptor_response.file_descriptor_proto
            assert [descriptor_pb2.FileDescriptorProto.FromString(file).name for file in given] == (
                names or []
            )
            assert answer.error_response.error_code == (5 if names is None else 0)


def test_reflection_needs_a_token_where_the_service_does(start_server, tmp_path):
    issuer = Issuer()
    running = start_server("--token-key", write_key_file(tmp_path / "key", issuer.public_key))
    with channel_to(running.url) as channel:
        assert reflect(channel, "v1", {"list_services": ""}).code() == grpc.StatusCode.UNAUTHENTICATED
        metadata = [("authorization", f"bearer {issuer.token()}")]
        (answer,) = reflect(channel, "v1", {"list_services": ""}, metadata=metadata)
        assert len(answer.list_services_response.service) == len(SERVICES)


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
def test_grpcurl_lists_describes_and_calls_with_no_files(server):
    def grpcurl(*arguments, request=None):
        command = ["grpcurl", "-plaintext", *(["-d", request] if request else []), server.address, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout

    assert grpcurl("list").split() == SERVICES
    assert "// Runs one chunk through the pipeline." in grpcurl("describe", SERVICES[0])
    opened = json.loads(grpcurl(f"{SERVICES[0]}/Open", request='{"pipeline": {"text": "pow(exponent=2)"}}'))
    assert opened["stages"] == ["pow"]
    assert json.loads(grpcurl(f"{SERVICES[0]}/Stream", request='{"ping": {}}')) == {"ping": {}}
    assert json.loads(grpcurl(f"{SERVICES[1]}/Check")) == {"status": "SERVING"}
