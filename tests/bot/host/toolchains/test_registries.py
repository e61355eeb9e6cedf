"""Real package managers in a real sandbox, and a registry that demands a login."""

import io
import json
import ssl
import sys
import tarfile
import zipfile
from base64 import b64encode
from ipaddress import ip_address
from pathlib import Path

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.host.network import addresses
from bot.host.system.mirrors import Login, Mirror
from bot.host.toolchains.settings import copy_settings
from bot.host.toolchains.survey import Survey
from bot.testing.proxy import Proxy
from tests.bot.host.toolchains.conftest import on_path, shell, write
from tests.conftest import TOOLS

TOKEN = "SECRET-0123456789abcdef"
BASIC = b64encode(f"me:{TOKEN}".encode()).decode()
WHEEL = "greeting-1.0-py3-none-any.whl"


def packages():
    with tarfile.open(fileobj=(tarball := io.BytesIO()), mode="w:gz") as archive:
        text = json.dumps({"name": "greeting", "version": "1.0.0"}).encode()
        (entry := tarfile.TarInfo("package/package.json")).size = len(text)
        archive.addfile(entry, io.BytesIO(text))
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        about = "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n"
        files = {
            "METADATA": about,
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
            "RECORD": "",
        }
        for name, text in files.items():
            archive.writestr(f"greeting-1.0.dist-info/{name}", text)
    return {"/npm/greeting.tgz": tarball.getvalue(), f"/files/{WHEEL}": wheel.getvalue()}


async def serve(request):
    login = request.headers.get("Authorization")
    if login not in (f"Bearer {TOKEN}", f"Basic {BASIC}"):
        return web.Response(status=401, text="anonymous")
    if request.path == "/npm/greeting":
        dist = {"tarball": f"{request.url.origin()}/npm/greeting.tgz"}
        version = {"name": "greeting", "version": "1.0.0", "dist": dist}
        return web.json_response({"name": "greeting", "versions": {"1.0.0": version}})
    if request.path == "/pypi/simple/greeting/":
        return web.Response(text=f'<a href="/files/{WHEEL}">{WHEEL}</a>', content_type="text/html")
    if body := packages().get(request.path):
        return web.Response(body=body)
    return web.Response(text=f"You sent {login}", headers={"Set-Cookie": "id=SECRET", "X": login})


@pytest.mark.rotates("origin")
@pytest.mark.parametrize(
    "origin", ["http://127.0.0.1", "https://localhost", "http://mirror.test", "https://mirror.test"]
)
async def test_packages_are_installed_with_a_login_that_stays_outside(
    home, site, monkeypatch, origin
):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost", "mirror.test").configure_cert(tls)
    cafile = write(home / "company.pem", authority.cert_pem.bytes().decode())
    on_path(monkeypatch, TOOLS / "node/bin", Path(sys.executable).parent)
    (app := web.Application()).router.add_route("*", "/{path:.*}", serve)
    await (server := TestServer(app)).start_server(ssl=tls if "https" in origin else None)
    async with server, Proxy() as office:
        url = f"{origin}:{server.port}"
        monkeypatch.setenv("HTTPS_PROXY", office.url if "mirror" in origin else "")
        monkeypatch.setattr(addresses, "_resolve", lambda _: {ip_address("127.0.0.1"): "local"})
        monkeypatch.setenv("NPM_TOKEN", TOKEN)
        login = f"{url.partition(':')[2]}/npm/:_authToken=${{NPM_TOKEN}}"
        write(home / ".npmrc", f"registry={url}/npm/\ncafile={cafile}\n{login}")
        index = url.replace("//", f"//me:{TOKEN}@") + "/pypi/simple"
        plain = "" if "https" in origin else "mirror.test"
        write(home / ".pip/pip.conf", f"[global]\nindex-url = {index}\ntrusted-host = {plain}")
        monkeypatch.setenv("UV_DEFAULT_INDEX", index)

        quiet = "--no-audit --no-update-notifier --no-fund --fetch-retries=0"
        await shell(site, f"echo {{}} > package.json; npm install {quiet} greeting")
        await shell(site, "pip download --disable-pip-version-check --retries 0 greeting")
        await shell(site, "uv pip install --target libs greeting")
        echoed = await shell(site, f"curl -si {url}/npm/echo")
        others = f"-X PUT {url}/npm/greeting", f"{url}/admin", f"--path-as-is {url}/npm/../admin"
        refused = await shell(site, "; ".join(f"curl -s {it}" for it in others))

    assert f'"{url}/npm/greeting.tgz"' in (site.folder / "package-lock.json").read_text()
    assert (site.folder / WHEEL).exists()
    assert (site.folder / "libs/greeting-1.0.dist-info").exists()
    assert "You sent Bearer [secret]" in echoed
    assert "SECRET" not in echoed
    assert refused == "anonymous" * 3
    assert await shell(site, f"(env; grep -rs . ~ .) | grep -ae SECRET -e {BASIC}; true") == ""


@pytest.mark.parametrize(
    ("target", "has_login"),
    {
        "/npm/@team%2fauth": True,
        "/npm/auth/-/auth-1.0.0.tgz": True,
        "/elsewhere/a-1-py3-none-any.whl.metadata": True,
        "/npm/auth/team": False,
        "/npm/-/npm/v1/tokens": False,
        "/npm/%2e%2e/admin": False,
        "/npm/..;/admin": False,
        "/admin?a.whl": False,
        "/npm-admin": False,
        "/npm/api/v4/projects/1/variables": False,
        "/npm/api/v4/projects/1/packages/npm/a": True,
        "/npm/auth/a.whl": False,
        "/api/v4/projects/1/repository/archive.tar.gz": False,
    }.items(),
)
def test_a_login_opens_only_packages(target, has_login):
    mirror = Mirror("https://a.test", (Login("/npm/", "Bearer a", ()),))
    assert bool(mirror.login_for("GET", target)) == has_login


def test_logins_are_found_where_each_tool_keeps_them(tmp_path):
    files = {
        ".npmrc": f"@a:registry=https://npm.test/a\n//npm.test/:_auth={BASIC}\n//unset.test/:_authToken=${{UNSET}}",
        ".yarnrc.yml": "npmScopes: {a: {npmRegistryServer: 'https://yarn.test', npmAuthToken: y}}",
        ".config/uv/uv.toml": '[[index]]\nname = "our-own"\nurl = "https://uv.test/b/simple"',
        ".cargo/config.toml": '[registries.a]\nindex = "sparse+https://crates.test/index/"',
        ".cargo/credentials.toml": '[registries.a]\ntoken = "c"',
        ".netrc": f"machine go.test login me password {TOKEN}\nmachine forge.test password f",
    }
    for name, text in files.items():
        write(tmp_path / name, text)
    environ = {"UV_INDEX_OUR_OWN_USERNAME": "me", "UV_INDEX_OUR_OWN_PASSWORD": TOKEN}
    survey = Survey(environ | {"GOPROXY": "https://go.test/go,direct"}, frozenset(), tmp_path)
    copy_settings(survey)
    found = {
        f"{at}{it.prefix}": it.authorization for at, its in survey.registries.items() for it in its
    }
    assert found == {
        **{f"https://{it}/": f"Basic {BASIC}" for it in ("npm.test/a", "uv.test/b", "go.test/go")},
        "https://yarn.test/": "Bearer y",
        "https://crates.test/index/": "c",
    }
    assert [*survey.unusable] == ["https://unset.test"]
