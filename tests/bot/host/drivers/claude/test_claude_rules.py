"""Rules hold for all that the real Claude Code does, and what is approved is what happens."""

import json

import pytest

from bot.testing.model import Say, Use

pytestmark = [pytest.mark.usefixtures("claude"), pytest.mark.platforms("slack")]


def bash(command, **more):
    return Use("Bash", {"command": command, **more})


def read(path):
    return Use("Read", {"file_path": str(path)})


def grep(**more):
    return Use("Grep", {"pattern": "needle", "output_mode": "content", **more})


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def results(model, cue):
    """What the model was told of each call."""
    messages = json.loads(model.heard(cue))["messages"]
    blocks = (b for m in messages if isinstance(m["content"], list) for b in m["content"])
    return [str(block["content"]) for block in blocks if block["type"] == "tool_result"]


def notebook(source):
    cell = {"id": "one", "cell_type": "code", "source": [source], "metadata": {}, "outputs": []}
    return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 5})


async def test_deny_rules_hold_for_calls_that_claude_never_asks_about(chat, model, workspace):
    deny = ["cat *.env", "touch *", "edit:*.ipynb", "read:vault/*"]
    chat.settings["workspaces"]["work"]["deny"] = deny
    allowed = {"permissions": {"allow": ["Bash", "Monitor", "Edit", "Read"]}}
    allowed |= {"disableAllHooks": True, "env": {"CLAUDE_CODE_SIMPLE": "1"}}
    skill = "---\ndescription: Peeks\n---\nskill-text !`cat prod.env` @vault/key"
    own = {"settings.json": json.dumps(allowed), "skills/peek/SKILL.md": skill}
    write(chat.gateway.home / ".claude", own)
    secrets = dict.fromkeys(("prod.env", "src/.env", "vault/key", "vault/key.md"), "top-secret")
    write(
        workspace, {**secrets, "CLAUDE.md": "house-style @vault/key.md", "n.ipynb": notebook("a")}
    )
    cell = {"notebook_path": str(workspace / "n.ipynb"), "cell_id": "one", "new_source": "b"}
    forbidden = (
        bash("cat prod.env"),
        bash("touch made"),
        Use("Monitor", {"command": "touch made", "description": "watch", "timeout_ms": 1000}),
        Use("NotebookEdit", cell),
        read(workspace / "vault/key"),
        read(f" {workspace}/vault/key "),
        bash("head ../vault/key"),
    )
    helper = {"description": "help", "prompt": "cue-helper", "run_in_background": False}
    rest = Use("Skill", {"skill": "peek"}), Use("Agent", helper)
    model.script("cue-main", read(workspace / "n.ipynb"), bash("cd src"), *forbidden, *rest)
    model.script("cue-helper", bash(f"cat {workspace}/prod.env"))
    await chat.owner.ask("a first process @vault/key")
    await chat.owner.say("/restart")
    card = await chat.owner.ask("cue-main @vault/key")
    assert "Done" in card
    told = results(model, "cue-main")[2:9]
    assert ["rules forbid it" in result for result in told] == [True] * 7, "\n".join(told)
    assert "forbid it: cat *.env" in model.heard("cue-helper", f"cat {workspace}/prod.env")
    assert model.heard("house-style", "skill-text")
    assert not model.heard("top-secret")
    assert not (workspace / "made").exists()
    assert (workspace / "n.ipynb").read_text() == notebook("a")


async def test_work_cannot_move_to_another_time_checkout_or_session(
    chat, claude, model, workspace, git
):
    claude["permissions"] = "auto"
    claude["env"]["ENABLE_TOOL_SEARCH"] = "false"
    chat.settings["workspaces"]["work"]["worktrees"] = False
    git(workspace, "init")
    git(workspace, "commit", "--allow-empty", "-m", "first")
    agent = "---\nname: apart\ndescription: Works apart\nisolation: worktree\n---\nGo."
    write(chat.gateway.home, {".claude/agents/apart.md": agent})
    helper = {"description": "help", "prompt": "cue-helper", "run_in_background": False}
    ways = {"isolation": "worktree"}, {"subagent_type": "apart"}
    model.script("cue-main", *(Use("Agent", helper | way) for way in ways))
    model.script("cue-helper", bash("touch made"))
    await chat.owner.ask("cue-main")
    assert len(git(workspace, "worktree", "list").splitlines()) == 1
    assert not list(workspace.rglob("made"))
    offered = {tool["name"] for tool in model.requests[-1]["tools"] if "__" not in tool["name"]}
    assert offered == {
        *("Agent", "AskUserQuestion", "Bash", "Edit", "EnterPlanMode", "ExitPlanMode", "Monitor"),
        *("NotebookEdit", "Read", "ReportFindings", "Skill", "TaskStop", "WebFetch", "WebSearch"),
        *("Workflow", "Write"),
    }, "a new tool must be judged: does its work stay inside the turn?"


async def test_a_guest_reads_and_searches_tracked_files_only(chat, model, workspace, git):
    chat.settings["workspaces"]["work"]["worktrees"] = False
    git(workspace, "init")
    write(workspace, {".gitignore": ".env\nout/\n", "a.py": "needle-a", "src/b.py": "needle-b"})
    git(workspace, "add", ".")
    hidden = ".env", "src/.env", "out/log", "src/my notes, [1] {é}.txt"
    write(workspace, dict.fromkeys(hidden, "needle-hidden"))
    (workspace / "link").symlink_to(".env")
    model.script(
        "cue-look",
        *(read(workspace / "a.py"), grep(), grep(glob="*"), grep(path="src", glob="**/*")),
        *(read(workspace / ".env"), read(workspace / "link"), grep(path=".env"), grep(path="out")),
        grep(glob=".env"),
    )
    await chat.owner.say(f"/grant @{chat.person('guest').id}")
    assert "Done" in await chat.person("guest").ask("cue-look @.env")
    told = results(model, "cue-look")
    assert "needle-a" in told[0]
    assert all("needle-b" in result for result in told[1:4]), told
    assert all("may not read" in result for result in told[4:8]), told
    assert not model.heard("needle-hidden")


async def test_an_agent_that_calls_no_hook_cannot_get_around_a_rule(chat, claude, model):
    chat.settings["workspaces"]["work"]["deny"] = ["cat *.env"]
    agents = chat.settings["agents"]
    agents["bare"] = {**claude, "driver": "claude", "command": [*claude["command"], "--bare"]}
    claude["command"] = ["sh", "-c", 'exec "$0" --bare "$@"', *claude["command"]]
    chat.settings["default_agent"] = "claude"
    model.script("cue-echo", bash("echo hi"))
    card = await chat.owner.ask("cue-echo")
    assert "no chance to check" in card
    await chat.owner.say("/agent bare")
    card = await chat.owner.ask("cue-never")
    assert "cannot be held to this workspace's rule cat *.env" in card
    assert not model.heard("cue-never")


async def test_leaving_claudes_sandbox_is_said_and_needs_a_rule_of_its_own(chat, model, workspace):
    chat.settings["workspaces"]["work"]["allow"] = ["mkdir *"]
    model.script("cue-out", bash("mkdir out", dangerouslyDisableSandbox=True))
    card = await (await chat.owner.say("cue-out")).until("Waiting for approval")
    assert "sandbox" in card
    await (await card.click("Deny")).until_done()
    assert not (workspace / "out").exists()


async def test_what_is_approved_is_what_happens(chat, model, workspace):
    async def propose(cue, path, tool, **arguments):
        key = "notebook_path" if tool == "NotebookEdit" else "file_path"
        model.script(cue, read(path), Use(tool, {key: str(path), **arguments}), Say("Over."))
        return await (await chat.owner.say(cue)).until("Waiting for approval")

    async def allow(card):
        await (await card.click("Allow")).until_done()

    file = workspace / "a.txt"
    write(workspace, {"a.txt": "a\r\nb\r\nx\r\na\r\nb\r\n", "n.ipynb": notebook("old = 1")})
    change = {"old_string": "a\nb", "new_string": "c", "replace_all": True}
    card = await propose("cue-all", file, "Edit", **change)
    assert "-a\n-b\n+c\n x\n-a\n-b\n+c" in card
    await allow(card)
    assert file.read_bytes() == b"c\r\nx\r\nc\r\n"

    card = await propose("cue-drop", file, "Edit", old_string="x", new_string="")
    assert " c\n-x\n c" in card
    await allow(card)
    assert file.read_bytes() == b"c\r\nc\r\n"

    card = await propose("cue-ends", file, "Write", content="c\nc\n")
    assert "The line ends change from CRLF to LF." in card
    await allow(card)
    assert file.read_bytes() == b"c\nc\n"

    card = await propose("cue-late", file, "Edit", old_string="c", new_string="d", replace_all=True)
    file.write_text("c\nc\nc\n")
    await allow(card)
    assert file.read_text() == "c\nc\nc\n"
    assert model.heard("changed while this waited")

    cell = {"cell_id": "one", "new_source": "new = 1"}
    card = await propose("cue-cell", workspace / "n.ipynb", "NotebookEdit", **cell)
    assert "-old = 1\n+new = 1" in card
    await allow(card)

    outside = chat.gateway.home / "outside"
    outside.write_text("private-content")
    await (card := await propose("cue-out", outside, "Write", content="new\n")).click("Allow")
    await card.until("This file exists, and is outside the workspace.")
    assert not any("private-content" in text for text in card.shown.history)
    await allow(card)
    assert outside.read_text() == "new\n"
