"""TLS on both transports, from stock clients."""

import shutil
import signal
import ssl
import subprocess

import grpc
import pynng
import pytest

from axdsp.v1 import service_pb2
from support.certificates import Authority, tls_flags
from support.frames import REP_GREETING, REQ_GREETING, FrameClient, dial, encode, read_to_end
from support.metrics import ADMIN, wait_for_drops
from support.paths import SERVER
from support.server import DEADLINE, clean_environment, wait_until
from support.stubs import StreamCall, channel_to
from support.traffic import assert_echoes, noise, open_session, output_of, process


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def secure(start_server, authority):
    return start_server(*ADMIN, *tls_flags(authority.issue("server")))


def credentials(authority, identity=None):
    own = [identity.key.read_bytes(), identity.certificate.read_bytes()] if identity else []
    return grpc.ssl_channel_credentials(authority.certificate.read_bytes(), *own)


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"])
def test_frames_of_every_size_pass_under_each_version(secure, authority, version):
    context = authority.client_context()
    context.minimum_version = context.maximum_version = version
    with FrameClient(secure.url, tls=context) as client:
        for rows in [1, 1020, 1900, 70_000, 900_000, 2]:
            assert_echoes(client, rows)


def test_pipelined_frames_beyond_the_queue_keep_their_order(secure, authority):
    with FrameClient(secure.url, tls=authority.client_context()) as client:
        opened = open_session(client)
        data = [noise(3, seed=n) for n in range(500)]
        client.socket.sendall(b"".join(client.frame(encode(process=process(opened, x))) for x in data))
        assert [output_of(client.receive()[1]) for _ in data] == [x.tobytes() for x in data]


def test_a_stock_nng_socket(secure, authority):
    with pynng.Req0(recv_timeout=60_000, send_timeout=60_000) as stock:
        stock.tls_config = pynng.TLSConfig(
            pynng.TLSConfig.MODE_CLIENT, ca_string=authority.certificate.read_text(), server_name="localhost"
        )
        stock.dial(secure.url, block=True)
        stock.send(encode(ping={}))
        assert service_pb2.StreamResponse.FromString(stock.recv()).WhichOneof("response") == "ping"


def test_a_stock_grpc_channel(secure, authority):
    with channel_to(secure.url, credentials(authority)) as channel, StreamCall(channel) as call:
        for rows in [1, 1900, 900_000]:
            assert_echoes(call, rows)


def test_alpn_chooses_h2_and_refuses_the_rest(secure, authority):
    context = authority.client_context()
    context.set_alpn_protocols(["http/1.1", "h2"])
    with dial(secure.url, tls=context) as connection:
        assert connection.selected_alpn_protocol() == "h2"
    context.set_alpn_protocols(["http/1.1"])
    with pytest.raises(ssl.SSLError, match=r"(?i)application.protocol"):
        dial(secure.url, tls=context)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_old_versions_and_weak_ciphers_are_refused(secure, authority):
    old, weak = authority.client_context(), authority.client_context()
    old.set_ciphers("ALL:@SECLEVEL=0")
    old.minimum_version = old.maximum_version = ssl.TLSVersion.TLSv1_1
    weak.maximum_version = ssl.TLSVersion.TLSv1_2
    weak.set_ciphers("ECDHE-ECDSA-AES128-SHA256")
    for context in old, weak:
        with pytest.raises(ssl.SSLError, match="alert"):
            dial(secure.url, tls=context)
    wait_for_drops(secure, "tls", 2)


def test_plain_bytes_get_no_service_and_harm_no_other_connection(secure, authority):
    with FrameClient(secure.url, tls=authority.client_context()) as kept:
        for _ in range(10):
            with dial(secure.url) as plain:
                plain.sendall(REQ_GREETING)
                assert REP_GREETING not in read_to_end(plain)
            assert_echoes(kept)
    wait_for_drops(secure, "tls", 10)


def test_client_certificates(start_server, authority, tmp_path):
    running = start_server(*tls_flags(authority.issue("server")), "--tls-client-ca", authority.certificate)
    known, foreign = authority.issue("known"), Authority(tmp_path, "other").issue("foreign")
    with FrameClient(running.url, tls=authority.client_context(known)) as client:
        assert_echoes(client)
    with channel_to(running.url, credentials(authority, known)) as channel, StreamCall(channel) as call:
        assert_echoes(call)
    for identity in None, foreign:
        with (
            dial(running.url, tls=authority.client_context(identity)) as refused,
            pytest.raises(ssl.SSLError, match="alert"),
        ):
            refused.recv(1)
        with (
            channel_to(running.url, credentials(authority, identity)) as channel,
            StreamCall(channel) as call,
        ):
            with pytest.raises(grpc.RpcError) as failure:
                call.call(ping={})
            assert failure.value.code() == grpc.StatusCode.UNAVAILABLE
    assert "the client's certificate is refused" in running.log


def name_on_certificate(running, authority):
    with dial(running.url, tls=authority.client_context()) as connection:
        return dict(connection.getpeercert()["subject"][0])["commonName"]


def test_sighup_reloads_and_keeps_connections_and_survives_bad_files(start_server, authority):
    served, renewed = authority.issue("first"), authority.issue("second")
    running = start_server(*tls_flags(served))
    with FrameClient(running.url, tls=authority.client_context()) as kept:
        opened = open_session(kept)
        shutil.copy(renewed.certificate, served.certificate)
        running.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "reload_failed" in running.log, "the unmatched key to be refused")
        assert name_on_certificate(running, authority) == "first"

        shutil.copy(renewed.key, served.key)
        running.process.send_signal(signal.SIGHUP)
        wait_until(lambda: name_on_certificate(running, authority) == "second", "the new certificate")
        assert output_of(kept.call(process=process(opened, noise(5), 1))) == noise(5).tobytes()


def test_a_stopping_server_says_close_notify(start_server, authority):
    running = start_server(*tls_flags(authority.issue("server")), "--drain-timeout", 0)
    context = authority.client_context()
    context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
    with FrameClient(running.url, tls=context) as client:
        client.socket.suppress_ragged_eofs = False
        running.drain()
        assert client.socket.recv(1) == b""


def test_a_stalled_handshake_meets_its_deadline(start_server, authority):
    running = start_server(*tls_flags(authority.issue("server")), "--handshake-timeout", 0.2)
    with dial(running.url) as connection:
        connection.sendall(b"\x16\x03\x01\x02\x00\x01")
        assert read_to_end(connection) == b""
    assert "--handshake-timeout" in running.log


def test_a_bad_file_is_named_at_start(authority):
    identity = authority.issue("server")
    identity.certificate.write_text("nonsense")
    ended = subprocess.run(
        [SERVER, *tls_flags(identity)],
        capture_output=True,
        text=True,
        env=clean_environment(),
        timeout=DEADLINE,
    )
    assert ended.returncode == 1
    assert f"cannot use {identity.certificate} as the TLS certificate" in ended.stderr
