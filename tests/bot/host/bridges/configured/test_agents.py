"""The real agents, with a server that bot.yaml declares."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

import pytest

from bot.testing.model import Say, Use
from bot.testing.parts import require_bubblewrap
from tests.bot.host.bridges.configured.conftest import SCRIPT, SECRET
from tests.bot.host.bridges.test_real_agents import FILES, declare, use

DIGEST = hashlib.sha256(SECRET.encode()).hexdigest()[:8]
SEARCH = "cat /proc/*/environ /proc/*/cmdline | tr '\\0' ' ' | grep -c 'Zq8[1]x' | sed 's/^/hits=/'"


def stored(chat, *more):
    """The files of the bot and of the user that hold the secret."""
    folders = chat.gateway.state_dir, chat.gateway.home, chat.workspace, *more
    files = (it for folder in folders for it in folder.rglob("*") if it.is_file())
    return [file for file in files if SECRET.encode() in file.read_bytes()]


@pytest.mark.platforms("slack")
@pytest.mark.rotates("agent", "sandbox")
@pytest.mark.parametrize("sandbox", [None, False])
@pytest.mark.parametrize("agent", FILES)
async def test_every_agent_has_the_server_under_the_same_rules(
    chat, use_agent, model, notes, calls, agent, sandbox
):
    if sandbox is None:
        require_bubblewrap()
    rig = use_agent(agent)
    chat.settings["agents"][agent] |= {"sandbox": sandbox, "permissions": "ask"}
    declare(chat.gateway.home, agent)  # The user has a server of the same name.
    (chat.gateway.home / ".claude/settings.json").unlink()
    chat.settings["mcp_servers"]["broken"] = {"command": "no-such-program"}
    allow = ["tool:mcp__my-notes__[lo]*", "tool:external_directory", SEARCH]
    chat.settings["workspaces"]["work"] |= {"allow": allow, "deny": ["tool:mcp__my-notes__erase"]}
    server = "my-notes_crewline" if (agent, sandbox) == ("codex", False) else "my-notes"
    uses = [use(rig, agent, server, tool, wait=0) for tool in ("leak", "erase", "about", "read")]
    uses.insert(0, use(rig, agent, server, "odd_name" if agent == "kimi" else "odd__name"))
    uses += [rig.shell(SEARCH)] if sandbox is None else []
    model.script("cue-notes", *uses, Say("Called them."))

    card = await (await chat.member.say("cue-notes")).until("needed: mcp__my-notes__about")
    await card.click("Allow", by=chat.owner)
    await card.until("needed: mcp__my-notes__read")
    await card.click("Deny", by=chat.owner)
    assert "Called them." in await card.until_done()

    assert calls() == ["odd__name", "leak", "about"]
    assert "The MCP server broken did not start" in card
    heard = model.heard("cue-notes", DIGEST)
    assert all(it in heard for it in ("[secret]", "rules forbid it", "A person denied this"))
    assert sandbox is False or "hits=0" in heard
    assert SECRET not in json.dumps(model.requests) + str(chat.stage.shown)
    assert not stored(chat)
    assert "/mcp/my-notes" not in (chat.gateway.home / FILES[agent]).read_text()


def note(tool, **arguments):
    return Use(f"mcp__my-notes__{tool}", arguments)


def through_shell(chat, *tools):
    shutil.copy(Path(__file__).with_name("caller.py"), chat.workspace)
    return Use("Bash", {"command": f"python3 caller.py {' '.join(tools)}"})


POLICY = """
from pathlib import Path
from bot import Plugin, Refusal, Request

plugin = Plugin()

@plugin.policy()
def judge(request: Request):
    if request.kind == "tool":
        with Path(__file__).with_name("judged").open("a") as file:
            print(*request.subjects, file=file)
    if request.subjects == ("mcp__my-notes__leak",):
        raise Refusal("Not that one.")
    return "ask" if request.subjects == ("mcp__my-notes__read",) else None
"""


@pytest.mark.platforms("slack")
async def test_a_command_in_the_sandbox_meets_the_rules_the_policy_and_the_plan(
    chat, claude, model, notes, calls, bubblewrap, tmp_path
):
    claude |= {"sandbox": True, "permissions": "auto"}
    chat.settings["workspaces"]["work"]["deny"] = ["tool:mcp__my-notes__erase"]
    (plugin := tmp_path / "policy.py").write_text(POLICY)
    chat.add_plugin(plugin)
    direct = through_shell(chat, "erase", "ERASE", "leak", "read")
    model.script("cue-direct", direct, note("about"), Say("Tried them."))
    model.script("cue-plan", note("about"), Say("My plan."))

    card = await (await chat.owner.say("cue-direct")).until("needed: mcp__my-notes__read")
    await card.click("Allow")
    assert "Tried them." in await card.until_done()
    assert model.heard("cue-direct", "rules forbid it", "no such tool", "Not that one.")
    judged = plugin.with_name("judged")
    assert judged.read_text().replace("mcp__my-notes__", "").split() == ["leak", "read", "about"]

    assert "My plan." in await chat.owner.ask("/plan cue-plan")
    assert model.heard("cue-plan", "Put this step in your plan")
    assert calls() == ["read", "about"]


@pytest.mark.platforms("slack")
async def test_a_guest_and_the_read_mode_get_no_server(
    chat, claude, model, notes, calls, bubblewrap
):
    claude |= {"sandbox": None}
    chat.bot["guest_permissions"] = "ask"
    model.script("cue-guest", through_shell(chat, "about"), Say("As a guest."))
    model.script("cue-read", note("about"), Say("Only read."))

    await chat.owner.say(f"/grant @{chat.stranger.id}")
    card = await chat.stranger.say("cue-guest")
    await card.click("Allow", by=chat.owner)
    assert "As a guest." in await card.until_done()
    assert model.heard("cue-guest", "status-404")
    assert "mcp__my-notes" not in model.heard("cue-guest")

    await chat.owner.ask("hello")
    await chat.owner.say("/mode read")
    assert "Only read." in await chat.owner.ask("cue-read")
    assert model.heard("cue-read", "No such tool")
    assert not calls()


async def test_a_reload_reaches_a_session_at_its_next_turn(chat, claude, model, notes, calls):
    async def reload(**servers):
        config = json.loads(chat.gateway.config.read_text())
        config["workspaces"]["work"]["mcp_servers"] = servers
        chat.gateway.configure(config)
        chat.gateway.lines.clear()
        await chat.owner.send("/reload")
        await chat.gateway.printed("is reloaded")
        await chat.until_connected()

    claude["permissions"] = "auto"
    model.script("cue-first", note("about"), note("die"), note("about"), Say("First."))
    model.script("cue-second", Use("mcp__other__about", {}), note("erase"), Say("Second."))

    card = await chat.owner.ask("cue-first")
    assert "First." in card
    assert "The MCP server my-notes failed during a call." in card
    await reload(**{"my-notes": False, "other": notes})
    assert "MCP server" not in await chat.owner.ask("cue-second")
    assert model.heard("cue-second", "First.", "No such tool")
    assert calls() == ["about", "die", "about", "about"]
    assert "Bad token [secret]" in (chat.gateway.state_dir / "host/log").read_text()
    assert not stored(chat)


@pytest.mark.platforms("slack")
async def test_another_machine_runs_the_servers_and_may_replace_one(
    chat, claude, model, notes, calls, machine
):
    claude["permissions"] = "auto"
    chat.settings["mcp_servers"] |= {"own": {"command": "only-there"}, "off": {"command": "no"}}
    laptop = await machine("laptop", join=False)
    own = {"command": [sys.executable, str(SCRIPT)], "env": {"NOTES_TOKEN": "the-laptops-own"}}
    laptop.settings["mcp_servers"] = {"own": own, "off": False}
    laptop.settings["agents"] = {"claude": {"command": claude["command"]}}
    await laptop.join()
    await laptop.until_known(chat.gateway)
    model.script("cue-far", note("about"), Use("mcp__own__about", {}), Say("From afar."))

    assert "MCP server" not in await chat.owner.ask("cue-far")
    theirs = hashlib.sha256(b"the-laptops-own").hexdigest()[:8]
    assert model.heard("cue-far", DIGEST, theirs, f"{laptop.state_dir}/host/bridged")
    assert not stored(chat, laptop.state_dir)
