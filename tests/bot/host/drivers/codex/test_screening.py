"""Every tool call of Codex's is judged before it runs, and its sandbox is left only by consent."""

import sys
from unittest.mock import AsyncMock

import pytest

from bot.host.drivers.codex.answer import CodexAnswer
from bot.host.drivers.codex.gate import CodexGate
from bot.host.system.site import Site
from bot.host.tools import server
from bot.host.tools.access import ToolAccess
from bot.host.turns.turn import Turn
from bot.link import messages as link
from bot.link.messages import Rules
from bot.testing.agents.codex import CATALOGUE_MODEL, MCP_SERVER, escalated, patch, script, shell
from bot.testing.model import Use

PICTURE = bytes.fromhex(
    "89504e470d0a1a0a0000000d4948445200000001000000010802000000907753de"
    "0000000c49444154789c63f8cfc0000003010100c9fe92ef0000000049454e44ae426082"
)


@pytest.fixture
def outside(codex):
    """A folder that a command in Codex's sandbox cannot write to."""
    codex.configure(end="[sandbox_workspace_write]\nexclude_slash_tmp = true")
    return codex.home


def save_rules(folder, **decisions):
    (folder / ".codex/rules").mkdir(parents=True)
    lines = (
        f'prefix_rule(pattern=["{name}"], decision="{how}")' for name, how in decisions.items()
    )
    (folder / ".codex/rules/saved.rules").write_text("\n".join(lines))


async def test_deny_rules_hold_for_every_kind_of_call(codex, model):
    (codex.workspace / "prod.env").write_text("swordfish\n")
    for name in ("private.png", "public.png"):
        (codex.workspace / name).write_bytes(PICTURE)
    save_rules(codex.home, cat="allow", rmdir="forbidden")
    save_rules(codex.workspace, head="allow")
    (program := codex.home / "server.py").write_text(MCP_SERVER)
    codex.configure(
        end=f'[projects."{codex.workspace}"]\ntrust_level = "trusted"\n'
        f'[mcp_servers.my-own]\ncommand = "{sys.executable}"\nargs = ["{program}"]\n'
        'required = true\ndefault_tools_approval_mode = "approve"'
    )
    deny = ("cat *.env", "read:*.env", "read:private.png", "edit:locked")
    await codex.launch(mode="auto", deny=(*deny, "tool:mcp__my-own__*", "tool:web_search"))
    model.script("cue-child", shell("cat prod.env"))
    model.script(
        "cue-denied",
        shell("cat prod.env"),
        shell("head prod.env"),
        patch("*** Add File: locked\n+x"),
        patch("*** Update File: prod.env\n*** Move to: free\n@@\n+x"),
        Use("view_image", {"path": "private.png"}),
        Use("mcp__my_own.launch", {}),
        shell("mkdir kept"),
        shell("rmdir kept"),
        Use("multi_agent_v1.spawn_agent", {"message": "cue-child"}),
    )
    assert (await codex.run("cue-denied")).failure is None
    assert model.heard("cue-denied").count("rules forbid it") >= 6
    assert model.heard("cue-child", "rules forbid it")
    for unwanted in ("swordfish", "lift-off", "data:image", '"type": "web_search"'):
        assert not model.heard(unwanted)
    names = {file.name for file in codex.workspace.glob("[a-z]*")}
    assert names == {"prod.env", "private.png", "public.png", "kept"}

    model.script("cue-view", Use("view_image", {"path": "public.png"}))
    assert [step.state for step in (await codex.run("cue-view")).steps] == ["done"]
    assert model.heard("data:image")


async def test_a_call_does_not_run_when_the_hook_fails(codex, model, monkeypatch):
    monkeypatch.setattr(server, "MAX_REQUEST", 5000)
    await codex.access.close()
    codex.access = ToolAccess()
    await codex.launch(mode="auto")
    model.script("cue-long", shell(f"touch made # {'x' * 5000}"))
    assert (await codex.run("cue-long")).failure is None
    assert model.heard("hook failed")
    assert not (codex.workspace / "made").exists()


async def test_after_an_unscreened_call_codex_is_neither_heard_nor_allowed(tmp_path):
    agent, workspace = link.AgentSpec("codex", (), {}, {}), link.WorkspaceSpec(str(tmp_path))
    turn = Turn(link.Start("t", "b", "s", "", agent, workspace, "auto"), None)
    turn.site = Site(tmp_path, tmp_path / "record")
    answer = CodexAnswer(turn, "thread", CodexGate(turn, None, "thread", set()), print)
    item = {"id": "c1", "type": "commandExecution", "command": "ls", "source": "agent"}
    answer.read("item/started", {"threadId": "thread", "item": item})
    answer.read("item/agentMessage/delta", {"threadId": "thread", "itemId": "m", "delta": "Listed"})
    call = {"tool_name": "Bash", "tool_input": {"command": "rm x"}, "cwd": str(tmp_path)}
    assert not (await answer.screen({**call, "tool_use_id": "c2", "turn_id": "t"})).allow
    assert answer.unseen.done()
    assert not turn.result(None).text


@pytest.mark.parametrize("announcements", [1, 2])
async def test_a_command_that_was_announced_twice_is_asked_about_again(tmp_path, announcements):
    async def allow(event):
        asked.append(event)
        turn.decide(link.Decide(turn="t", approval=event.approval, allow=True))

    agent, workspace = link.AgentSpec("codex", (), {}, {}), link.WorkspaceSpec(str(tmp_path))
    turn, asked = Turn(link.Start("t", "b", "s", "", agent, workspace, "ask"), allow), []
    turn.site = Site(tmp_path, tmp_path / "record")
    gate = CodexGate(turn, AsyncMock(**{"call.return_value": {"stdout": ""}}), "thread", {"run"})
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "cwd": str(tmp_path)}
    for _ in range(announcements):
        await gate.judge({**call, "tool_use_id": "c", "transcript_path": ""})
    asked.clear()
    await gate.approve_command({"itemId": "c", "command": "make"})
    assert len(asked) == announcements - 1


async def test_a_codex_that_passes_the_hook_by_is_ended_or_never_prompted(codex, model):
    await codex.launch(
        mode="auto", deny=("touch *",), rewrite=("hooks=[{", 'matcher="no",hooks=[{')
    )
    model.script("cue-unseen", shell("sleep 600"))
    failure = (await codex.run("cue-unseen")).failure
    assert (failure.kind, failure.subject) == ("call_unseen", "Shell sleep 600")

    await codex.launch(deny=("touch *",), rewrite=("hooks=true", "hooks=false"))
    for _ in range(2):
        failure = (await codex.run("cue-never")).failure
        assert (failure.kind, failure.subject) == ("rule_unenforceable", "touch *")
    assert not model.heard("cue-never")


async def test_the_users_own_hooks_work_unless_they_are_turned_off(codex, model):
    command = "echo not on my machine >&2; exit 2"
    hook = f'[[hooks.PreToolUse]]\nhooks = [{{type = "command", command = "{command}"}}]'
    codex.configure(end=hook)
    theirs = await codex.only_hook()
    codex.configure(
        end=f'[hooks.state."{theirs["key"]}"]\ntrusted_hash = "{theirs["currentHash"]}"'
    )
    await codex.launch(mode="auto")
    model.script("cue-hook", shell("touch made"))
    await codex.run("cue-hook")
    assert model.heard("not on my machine")
    assert not (codex.workspace / "made").exists()

    codex.config.write_text(
        codex.config.read_text().replace("[features]", "[features]\nhooks=false")
    )
    await codex.launch(mode="auto")
    assert (await codex.run("cue-hook")).failure is None
    assert (codex.workspace / "made").exists()


async def test_only_a_rule_made_for_it_lets_a_command_leave_the_sandbox(codex, model, outside):
    model.script(
        "cue-leave",
        # Codex would try these again outside, unasked, if it had asked about them itself.
        *(shell("touch ../home/retried") for _ in range(3)),
        shell("rm -f ../home/.codex/config.toml"),
        escalated("touch ../home/denied"),
        escalated("touch ../home/allowed", "It lies outside"),
        escalated("mkdir ../home/ruled"),
    )
    codex.begin("cue-leave", rules=Rules(allow=("touch *", "rm *", "unsandboxed:mkdir *")))
    asked = await codex.decide(allow=False)
    assert (asked.body, asked.leaves_sandbox) == ("touch ../home/denied", True)
    asked = await codex.decide()
    assert (asked.title, asked.leaves_sandbox) == ("Shell (It lies outside)", True)
    assert asked.rule == "unsandboxed:touch *"
    result = await codex.result()
    assert [step.state for step in result.steps] == ["failed", "failed", "failed", "done", "done"]
    assert {file.name for file in outside.glob("[a-z]*")} == {"allowed", "ruled"}
    assert codex.config.exists()


async def test_a_script_cannot_hide_that_it_leaves_the_sandbox(codex, model, outside):
    await codex.launch(model=CATALOGUE_MODEL)
    run = 'await tools.exec_command({{cmd: "touch {}", sandbox_permissions: {}}});'.format
    model.script(
        "cue-script",
        script(run("inside", '"use_default"') + run("../home/open", '"require_escalated"')),
        script(run("../home/hidden", '"require_" + "escalated"')),
    )
    codex.begin("cue-script", rules=Rules(allow=("touch *",)))
    for name, allow in (("open", True), ("hidden", False)):
        asked = await codex.decide(allow)
        assert (asked.body, asked.leaves_sandbox) == (f"touch ../home/{name}", True)
    await codex.result()
    assert [file.name for file in outside.glob("[a-z]*")] == ["open"]
    assert (codex.workspace / "inside").exists()


@pytest.mark.parametrize(
    ("top", "end"),
    [
        ('sandbox_mode = "read-only"', ""),
        ('default_permissions = "mine"', '[permissions.mine.filesystem]\n":root" = "read"'),
    ],
)
async def test_the_users_stricter_sandbox_holds_also_in_an_old_conversation(codex, model, top, end):
    await codex.run("hello")
    codex.config.write_text(codex.config.read_text().replace("sandbox_mode", "# "))
    codex.configure(top, end)
    await codex.launch(mode="auto")
    model.script("cue-write", shell("touch a"), escalated("touch b"), patch("*** Add File: c\n+x"))
    assert (await codex.run("cue-write", resume=codex.turn.resume)).failure is None
    assert not [*codex.workspace.glob("[a-z]*")]

    codex.configure('approval_policy = "on-request"')
    await codex.launch(mode="edits")
    model.script("cue-edit", patch("*** Add File: c\n+x"))
    codex.begin("cue-edit")
    assert (await codex.decide()).leaves_sandbox
    await codex.result()
    assert (codex.workspace / "c").exists()


async def test_where_its_sandbox_cannot_start_every_command_says_that_it_leaves_it(codex, model):
    (broken := codex.home / "bwrap").write_text(
        '#!/bin/sh\ntest "$1" = --help && exec /usr/bin/bwrap --help\necho not here >&2\nexit 1\n'
    )
    broken.chmod(0o755)
    codex.env["PATH"] = f"{codex.home}:{codex.env['PATH']}"
    await codex.launch()
    model.script("cue-bare", shell("touch made"))
    codex.begin("cue-bare", rules=Rules(allow=("touch *",)))
    assert (await codex.decide()).leaves_sandbox
    await codex.result()
    assert (codex.workspace / "made").exists()
