import asyncio
import contextlib
import socket

from bot.host.drivers.declaration import Traits
from bot.host.network.egress import PROXY_PORT, SessionNetwork
from bot.host.network.refusals import REFUSALS
from bot.host.turns.turn import Turn
from bot.link import messages as link


async def test_what_an_agent_calls_by_itself_stays_off_the_card():
    async def report(refusal):
        reported.append(refusal.destination)

    async def ask(host):
        ours, theirs = socket.socketpair()
        with contextlib.closing(ours):
            ours.sendall(f"CONNECT {host}:443 HTTP/1.0\r\n\r\n".encode())
            ours.shutdown(socket.SHUT_WR)
            await ports.handlers["127.0.0.1", PROXY_PORT](theirs)
            await asyncio.sleep(0)
            assert b" 403 " in ours.recv(100)

    reported, agent = [], link.AgentSpec("command", ("sh",), {}, {})
    turn = Turn(link.Start("", "", "s", "", agent, link.WorkspaceSpec(""), "auto"), report)
    REFUSALS.follow("s", turn)
    traits = Traits(modes=(), needless_hosts=("*.logs.test",), startup_hosts=("forge.test",))
    network = SessionNetwork(session="s", workspace="", listed=(), traits=traits, remote=None)
    ports = await network.ports({}, ())
    for host in ("a.logs.test", "forge.test", "other.test"):
        await ask(host)
    turn.begin_step("1", "git clone")
    for host in ("a.logs.test", "forge.test", "other.test"):
        await ask(host)
    assert reported == ["other.test:443", "forge.test:443"]
