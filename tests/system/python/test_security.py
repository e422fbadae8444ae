"""TLS and tokens in the Python client, on both transports."""

import asyncio

import pytest

import axdsp
from support.certificates import Authority, tls_flags
from support.relay import Relay
from support.samples import LOW_PASS, noise, only, refused
from support.tokens import Issuer, in_seconds, write_key_file


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def issuer():
    return Issuer()


@pytest.fixture
def token_flags(issuer, tmp_path):
    return ["--token-key", write_key_file(tmp_path / "token.pub", issuer.public_key)]


def secure_url(server, scheme):
    return server.url if scheme == "tcp" else server.grpc_url


def test_tls_with_a_client_certificate_and_a_token(start_server, scheme, authority, issuer, token_flags):
    flags = [*tls_flags(authority.issue("server")), "--tls-client-ca", authority.certificate, *token_flags]
    url = secure_url(start_server(*flags), scheme)
    options = {
        "token": issuer.token() + "\n",
        "tls": axdsp.Tls(authority.certificate, *authority.issue("me")),
    }
    large = noise(0, rows=100_000)

    with axdsp.connect(url, **options) as client, client.open("") as session:
        assert all((only(reply).data == large.data).all() for reply in session.stream([large] * 8))

    async def main():
        async with axdsp.aio.connect(url, **options) as client, client.open("") as session:
            return await session.process(large)

    assert (only(asyncio.run(main())).data == large.data).all()
    with refused("UNAVAILABLE"):
        axdsp.connect(url, token=options["token"], tls=axdsp.Tls(authority.certificate))


def test_the_certificate_and_its_name_are_verified(start_server, scheme, authority, tmp_path):
    url = secure_url(start_server(*tls_flags(authority.issue("server", "DNS:dsp.test"))), scheme)
    stranger = Authority(tmp_path, "stranger")

    async def connect_async(tls):
        await (await axdsp.aio.connect(url, tls=tls)).close()

    for connect in (lambda tls: axdsp.connect(url, tls=tls).close(), lambda t: asyncio.run(connect_async(t))):
        connect(axdsp.Tls(authority.certificate, server_name="dsp.test"))
        for wrong in (
            axdsp.Tls(server_name="dsp.test"),
            axdsp.Tls(stranger.certificate, server_name="dsp.test"),
            axdsp.Tls(authority.certificate),
        ):
            with refused("UNAVAILABLE", "(?i)verif"):
                connect(wrong)
        with refused("INVALID_ARGUMENT", "absent.pem"):
            connect(axdsp.Tls(tmp_path / "absent.pem"))


def test_tls_settings_never_lead_to_a_plain_connection(url):
    with refused("INVALID_ARGUMENT", "not encrypted"):
        axdsp.connect(url, tls=axdsp.Tls())


def test_an_expired_token_is_renewed_without_losing_the_session(start_server, scheme, issuer, token_flags):
    url = f"{scheme}://{start_server(*token_flags).address}"
    expired = issuer.token(exp=in_seconds(-3600))
    for bad in (None, expired, Issuer().token()):
        with refused("UNAUTHENTICATED"):
            axdsp.connect(url, token=bad)

    with axdsp.connect(url, token=issuer.token()) as client, client.open(LOW_PASS) as session:
        session.process(noise(0))
        client.set_token(expired)
        for _ in range(2):
            with refused("UNAUTHENTICATED", "expired"):
                session.process(noise(1))
        fresh = issuer.token()
        client.set_token(lambda: fresh)
        reply = session.process(noise(1))
        assert (reply.sequence, reply.resets) == (2, [])

        with axdsp.connect(url, token=issuer.token("mallory")) as other, refused("NOT_FOUND"):
            other.resume(session.id)


def test_a_token_that_expires_during_a_resume_leaves_the_chunk_pending(start_server, issuer, token_flags):
    """The chunk has run, and only its repeat is refused."""
    good, coming = issuer.token(), []
    with Relay(start_server(*token_flags).port) as relay:
        url = f"tcp://127.0.0.1:{relay.port}"
        with axdsp.connect(url, token=lambda: coming.pop(0) if coming else good) as client:
            session = client.open(LOW_PASS)
            session.process(noise(0))
            relay.cut_after(0, "down")
            # It is asked for the chunk, the new connection, the resume and the repeat.
            coming += [good, good, good, issuer.token(exp=in_seconds(-1))]
            with refused("UNAVAILABLE", "expired") as caught:
                session.process(noise(1))
            assert (session.pending, caught.value.still_pending) == (1, True)
            assert [session.receive().sequence, session.process(noise(2)).sequence] == [2, 3]


@pytest.mark.parametrize("cutoff", [30, 9000])
def test_an_update_whose_resume_is_refused_is_not_reported_as_refused(
    start_server, issuer, token_flags, caplog, cutoff
):
    with (
        Relay(start_server(*token_flags).port) as relay,
        axdsp.connect(f"tcp://127.0.0.1:{relay.port}", token=issuer.token()) as client,
    ):
        session = client.open(LOW_PASS)
        session.process(noise(0))
        relay.cut_after(0, "up")
        client.set_token(issuer.token(exp=in_seconds(-3600)))
        with refused("UNAVAILABLE", "still pending") as caught:
            session.update("butterworth_filter", cutoff=cutoff)
        assert (caught.value.reason, caught.value.still_pending) == ("token_expired", True)
        client.set_token(issuer.token())
        session.ping()
        is_valid = cutoff < 500
        assert session.process(noise(1)).sequence == 2 + is_valid
        assert ("update request of an interrupted call was refused" in caplog.text) != is_valid


def test_failover_carries_the_token(start_server, scheme, issuer, token_flags):
    servers = [start_server(*token_flags) for _ in range(2)]
    urls = [f"{scheme}://{server.address}" for server in servers]
    with axdsp.connect(urls, token=issuer.token()) as client, client.open(LOW_PASS) as session:
        session.process(noise(0))
        servers[0].kill()
        reply = session.process(noise(1))
    assert (reply.resets, reply.recoveries[0].address) == ([], urls[1])
