"""Real bubblewrap. Every server is the test's own, and no name reaches a real resolver."""

import os
import re
import shutil
import socket

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bot.testing.parts import missing
from bot.testing.proxy import Proxy
from bot.testing.servers import free_port

one_platform = pytest.mark.platforms("slack")

RESOLVER = """
import socket
def resolve(host, *rest, real=socket.getaddrinfo, **options):
    if host in ("127.0.0.1", "localhost") or str(host).startswith("inner."):
        return real("127.0.0.1", *rest, **options)
    raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
socket.getaddrinfo = resolve
"""


@pytest.fixture(autouse=True)
def agent(chat):
    for program in ("bwrap", "curl"):
        if not shutil.which(program, path=os.defpath):
            missing(program, "install it with apt-get")
    chat.settings["agents"]["sh"]["sandbox"] = True
    return chat.settings["agents"]["sh"]


@pytest.fixture
async def port():
    async def greet(request):
        return web.Response(text=f"reached-{request.path[1:]} ")

    async with RawTestServer(greet) as server:
        yield server.port


@pytest.fixture
async def office(chat, tmp_path):
    """The operator's proxy, which alone knows the names outside. Those under `inner` are ours."""
    (tmp_path / "resolver").mkdir()
    (tmp_path / "resolver/sitecustomize.py").write_text(RESOLVER)
    async with Proxy() as proxy:
        chat.gateway.environ["PYTHONPATH"] = str(tmp_path / "resolver")
        chat.gateway.environ["HTTPS_PROXY"] = proxy.url.replace("//", "//me:hunter22@")
        yield proxy


def fetch(*urls):
    """A command that asks the proxy for a tunnel to each."""
    return f"curl -sp --noproxy '' {' '.join(urls)}; true"


def reached(card):
    return re.findall(r"reached-(\w+)", card.text)


@one_platform
async def test_of_this_machine_only_a_listed_port_answers(chat, agent, port, tmp_path):
    own = free_port()
    console = f"console.localhost:{port}"
    chat.settings["web"] = {"listen": f"127.0.0.1:{own}", "public_url": f"http://{console}"}
    (tools := tmp_path / "tools").mkdir()
    agent["network"] = ["all", f"localhost:{port}", f"127.0.0.1:{own}"]
    agent["mounts"] = [tools, tools / "named"]
    with (
        socket.create_server(("127.0.0.1", 0)) as other,
        socket.create_server(f"\0{tmp_path}", family=socket.AF_UNIX) as abstract,
        socket.create_server(str(tools / "docker"), family=socket.AF_UNIX) as docker,
        socket.create_server(str(tools / "named"), family=socket.AF_UNIX),
    ):
        closed = f"127.0.0.1:{other.getsockname()[1]}"
        commands = [
            f"curl -s 127.0.0.1:{port}/address localhost:{port}/name {closed}",
            f"curl -s 127.0.0.1:{own}/healthz && echo reached-own",
            fetch(closed, f"alias.localhost:{own}", console),
            f"curl -sm2 --abstract-unix-socket {tmp_path} localhost",
            f"curl -sm2 --unix-socket {tools}/docker localhost",
            f"test -S {tools}/named && echo reached-socket",
        ]
        card = await chat.owner.ask("; ".join(commands))
        for listener in (other, abstract, docker):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept()
    assert reached(card) == ["address", "name", "socket"]
    assert card.text.count("the port of the bot's own server") == 2
    assert "loopback or link-local" in card
    assert not card.buttons


@pytest.mark.elsewhere
async def test_an_owner_allows_a_refused_host_while_the_agent_runs(chat, agent, port):
    """Names under `localhost` need no resolver, and lead to this machine."""
    name = f"db.localhost:{port}"
    url = f"http://{name}/db"
    card = await chat.owner.say(f"until curl -sfp --noproxy '' {url}; do sleep 0.1; done")
    await card.until(f"refused a connection to {name}")
    await card.click("Allow for this session")
    await card.until("leads to the bot's own machine (127.0.0.1)")
    assert not reached(card)
    await card.click(next(label for label in card.buttons if "(session)" in label))
    await card.until_done()
    assert reached(card) == ["db"]
    assert "has since allowed" in card
    assert not card.buttons
    assert f"Allowed for this session: {name}" in (await chat.owner.read("/network")).replace(
        "`", ""
    )
    await chat.owner.read(f"/network remove {name}")
    assert not reached(await chat.owner.ask(fetch(url)))


@pytest.mark.cold
@one_platform
async def test_the_list_holds_through_the_operators_proxy_and_across_restarts(
    chat, agent, port, office, git, origin, workspace
):
    agent["network"] = [f"*.wild.test:{port}", f"HTTP://Named.test:{port}/"]
    git(workspace, "remote", "set-url", "origin", f"http://inner.forge.test:{port}/app.git")
    git(workspace, "config", "http.proxy", f"127.0.0.1:{port}")  # The host's git has no resolver.
    chat.settings["workspaces"]["work"]["setup"] = f"curl -sfp http://setup.test:{port}/"
    hosts = "a.wild", "inner.wild", "named", "inner.forge", "typed", "setup"
    everything = fetch(*(f"{host}.test:{port}/{host.replace('.', '_')}" for host in hosts))

    card = await chat.owner.ask("true")
    assert f"refused a connection to setup.test:{port}" in card
    await card.click("Allow for this workspace", by=chat.member)
    await chat.sees("needs the owner role")
    await card.click("Allow for this workspace")
    await chat.sees("for every session in work")
    card = await chat.owner.ask(
        f"{everything}; grep -qs hunter22 /proc/*/environ && echo reached-login; true"
    )
    assert reached(card) == ["a_wild", "named", "inner_forge", "setup"]
    assert f"inner.wild.test:{port}" not in office.tunnels

    await chat.owner.read(f"/network allow http://Typed.test:{port}/")
    await chat.gateway.stop()
    await chat.start()
    assert reached(await chat.owner.ask(everything))[-2:] == ["typed", "setup"]
    await chat.owner.read("/new")
    assert reached(await chat.owner.ask(everything))[-2:] == ["inner_forge", "setup"]
    audited = chat.gateway.select("detail FROM audit WHERE action = 'allow host'")
    assert sorted(detail.split()[2] for (detail,) in audited) == ["session", "workspace"]


@pytest.mark.cold
@one_platform
async def test_a_listed_name_and_port_answer_a_program_that_ignores_the_proxy(
    chat, agent, port, office
):
    chat.gateway.environ["NO_PROXY"] = "inner.db.test"
    agent["network"] = [f"{host}.test:{port}" for host in ("inner.db", "far", "*.wild")]
    urls = (f"{host}.test:{port}/{host[:3]}" for host in ("inner.db", "far", "a.wild"))
    card = await chat.owner.ask(f"curl -s --noproxy '*' {' '.join(urls)} localhost:{port}; true")
    assert reached(card) == ["inn", "far"]
    assert office.tunnels == [f"far.test:{port}"]


async def test_many_refused_hosts_and_bad_commands_get_short_clear_answers(chat, agent):
    long = "a" * 60 + "." + "b" * 60 + ".owner.test"
    card = await chat.owner.ask(fetch(long, "a_b_.test", *(f"n{n}.test" for n in range(20))))
    assert "b.owner.test, which is not on" in card
    assert "a_b_.test, which is not on" in card
    assert "Further hosts that were refused: 7" in card
    assert len(card.buttons) == 6
    for typed, answer in [
        ("allow all", "is not a host"),
        ("allow localhost:5432", "cannot be allowed from a chat"),
        ("remove n1.test", "nothing was removed"),
        ("allow [n1.test](http://n1.test)", "for this session"),
        ("remove N1.test", "Removed"),
        ("allow *.test workspace", "for every session in work"),
    ]:
        assert answer in await chat.owner.read(f"/network {typed}")
    await card.until("has since allowed")
    assert not card.buttons


@one_platform
async def test_an_agent_cannot_choose_its_own_forge(chat, port):
    url = f"http://mine.localhost:{port}/mine"
    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a"
    await chat.owner.ask(f"git init -q && {commit} && git remote add origin {url}")
    assert url in (chat.workspace / ".git/config").read_text()
    assert "not on its network list" in await chat.owner.ask(fetch(url))
