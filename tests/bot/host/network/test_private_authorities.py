"""Every TLS client of ours, against an authority that plain `openssl req -x509` made."""

import asyncio
import contextlib
import ssl
import subprocess

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from bot.host.bridges import http_relay
from bot.host.credentials import forwarding
from bot.host.network.authority import Authority
from bot.host.network.operator_trust import operator_context
from bot.link import bus
from connectors.network import Network

KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
RECIPE = f"""
openssl req -x509 {KEY} -subj /CN=Office -keyout ca.key -out ca.pem
openssl req {KEY} -subj /CN=server -keyout server.key -out server.csr
echo subjectAltName=IP:127.0.0.1 > names
openssl x509 -req -in server.csr -CA ca.pem -CAkey ca.key -set_serial 1 \\
    -extfile names -out server.pem
"""


@pytest.fixture(autouse=True)
def as_strict_as_python_3_13(monkeypatch):
    create = ssl.create_default_context

    def strict(*arguments, **options):
        context = create(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)


@pytest.fixture
def ca(tmp_path):
    subprocess.run(["sh", "-ec", RECIPE], cwd=tmp_path, check=True, capture_output=True)
    return tmp_path / "ca.pem"


@contextlib.asynccontextmanager
async def serving(context):
    server = TestServer(web.Application())
    await server.start_server(ssl=context)
    try:
        yield server
    finally:
        await server.close()


@pytest.fixture
async def server(ca):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(ca.with_name("server.pem"), ca.with_name("server.key"))
    async with serving(context) as server:
        yield server


async def shake_hands(server, context, name="127.0.0.1"):
    _, writer = await asyncio.open_connection(
        server.host, server.port, ssl=context, server_hostname=name
    )
    writer.close()
    await writer.wait_closed()


async def test_only_a_named_authority_is_trusted_and_only_for_its_names(ca, server, monkeypatch):
    with pytest.raises(ssl.SSLCertVerificationError, match=r"key usage|Key Identifier"):
        await shake_hands(server, ssl.create_default_context(cafile=ca))
    for context in (Network({}).tls, await operator_context()):
        with pytest.raises(ssl.SSLCertVerificationError, match="issuer"):
            await shake_hands(server, context)

    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(ca))
    for context in (
        Network({"REQUESTS_CA_BUNDLE": str(ca)}).tls,
        await operator_context(),
        forwarding._new_context((str(ca),), None),
        bus._tls(bus.Address("tls://127.0.0.1", "", ca.read_text())),
    ):
        await shake_hands(server, context)
        with pytest.raises(ssl.SSLCertVerificationError, match="mismatch"):
            await shake_hands(server, context, "another.test")


async def test_connectors_webhooks_and_bridges_get_an_answer(ca, server, monkeypatch):
    url = URL(f"https://127.0.0.1:{server.port}/")
    async with Network({"SSL_CERT_FILE": str(ca)}).session() as http, http.get(url) as answer:
        assert answer.status == 404
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(ca))
    async with (
        http_relay.new_client() as http,
        await http_relay.send(http, "GET", url, {}, None) as answer,
    ):
        assert answer.status == 404


@pytest.mark.parametrize("name", ["registry.test", "127.0.0.1"])
async def test_a_strict_client_in_a_sandbox_trusts_the_proxys_authority(name):
    authority = Authority()
    async with serving(authority.context_for(name)) as server:
        await shake_hands(server, ssl.create_default_context(cadata=authority.certificate), name)
