"""A repository's commands and skills, typed in a chat."""

import os
import signal

import pytest

from bot.router import agent_commands
from bot.testing.model import Say, Use

one_platform = pytest.mark.platforms("web")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.elsewhere
async def test_commands_are_listed_and_pass_before_any_agent_has_run(
    chat, claude, model, origin, git
):
    chat.settings["workspaces"]["work"]["worktrees"] = True
    fix = "---\ndescription: Fixes *it*\nargument-hint: <issue>\n---\ncue-fix [$ARGUMENTS]"
    write(origin / ".claude", {"commands/Fix.md": fix, "commands/review.md": "cue-review"})
    write(origin / ".claude", {"commands/login.md": "no", "skills/a/SKILL.md": "cue-skill"})
    git(origin, "add", ".")
    git(origin, "commit", "-qm", "The workspace's folder has not fetched this")
    write(chat.workspace, {".claude/commands/spec.plan.md": "cue-uncommitted"})

    assert "Done" in await chat.owner.ask("!fix 12 quickly")
    assert model.heard("cue-fix [12 quickly]")
    assert chat.spelled("/Fix 12 quickly") in await chat.owner.say("/status")
    await chat.restart()
    listed = await chat.owner.read("/help")
    for name in ("fix", "a", "repo:review", "spec.plan", "init"):
        assert chat.spelled(f"`/{name}`") in listed
    assert "login`" not in listed
    page = await chat.owner.read("/help fix")
    assert chat.spelled("`/fix <issue>`") in page
    assert chat.spelled("Example: `/fix issue`") in page
    assert "Usage" in await chat.owner.say("/review --rounds"), "ours wins"
    for typed, heard in ("/repo:review", "cue-review"), ("/spec.plan", "cue-uncommitted"):
        assert "Done" in await chat.owner.ask(typed)
        assert model.heard(heard)
    for closed in ("/login", "/repo:login", "/config"):
        assert "no command" in await chat.owner.say(closed)
    assert chat.spelled("Did you mean /fix?") in await chat.owner.say("/fixx")


@pytest.mark.platforms("slack", "lark")
async def test_an_advertised_command_passes_the_gate_like_ours(chat, workspace):
    chat.use_puppet()
    chat.settings["command_roles"] = {"repo:deploy": "owner", "repo:relaese": "owner"}
    write(workspace, {f"{name}.command": "" for name in ("web", "deploy", "toggle-yolo", "logout")})
    write(workspace, {"release.command": ""})
    listed = await chat.member.read("!help")
    assert [name in listed for name in ("web`", "deploy", "yolo", "logout")] == [1, 0, 0, 0]
    for typed in ("!deploy", "!repo:deploy", "!release"):
        assert "needs the owner role" in await chat.member.say(typed)
    assert "names `relaese`, which this repository does not" in await chat.owner.read("/help")
    assert "no command" in await chat.owner.say("/logout")
    for typed in ("/plan重构登录", "/计划重构登录", "!web搜索"):
        assert "Put a space after" in await chat.owner.say(typed)
    assert "!important news" in await chat.member.ask("!important news")

    await chat.owner.say("/reply-mode group")
    await chat.owner.send("!deploy it now")
    card = await chat.sees(
        "Done", where=(await chat.stage.until(lambda: chat.stage.rooms[-1:]))[0].id
    )
    assert "/deploy it now" in card
    assert "Message:" not in card, "the agent took it for a command"


@one_platform
async def test_a_host_that_does_not_answer_is_not_taken_to_have_no_commands(chat, monkeypatch):
    chat.use_puppet()
    await chat.owner.say("/help")
    monkeypatch.setattr(agent_commands, "SILENCE", 0.1)
    monkeypatch.setattr(agent_commands, "DEADLINE", 3600)
    os.kill(host := chat.gateway.host_pid, signal.SIGSTOP)
    try:
        assert "the repository's commands are missing" in await chat.owner.say("/help")
        assert "I cannot tell whether" in await chat.owner.say("!deploy")
    finally:
        os.kill(host, signal.SIGCONT)


@one_platform
async def test_in_a_team_help_and_a_refusal_say_whose_a_command_is(chat, use_agent):
    for name in ("claude", "codex"):
        use_agent(name)
    write(chat.workspace, {".agents/skills/lint/SKILL.md": "Lint"})
    await chat.owner.say("/team add codex")
    assert "to codex:** `/compact` `/lint`" in await chat.owner.read("/help")
    for typed in ("/lint", "@team /lint"):
        assert "claude has no command /lint" in await chat.owner.say(typed)


@pytest.mark.platforms("slack")
async def test_a_guest_neither_sees_nor_runs_them_and_an_empty_list_closes_them(chat, claude):
    write(chat.workspace, {".claude/commands/fix.md": "Fix"})
    await chat.owner.say(f"/grant @{(guest := chat.person('guest')).id}")
    assert "fix" not in await guest.read("!help")
    assert "summary" in await chat.owner.say("!help 压缩")
    assert "no session here" in await chat.owner.say("!压缩")
    assert "needs the member role" in await guest.say("!fix")
    claude["commands"] = []
    await chat.restart()
    assert "no command" in await chat.owner.say("/fix")


@one_platform
async def test_a_command_runs_its_own_file_with_its_own_model(chat, claude, model, workspace):
    await chat.owner.ask("Its process is older than the files.")
    files = {
        "skills/a/SKILL.md": "---\nname: clear\neffort: low\n---\ncue-clear",
        "skills/quick/SKILL.md": "---\nname: other\n---\ncue-other",
        "commands/quick.md": "---\nmodel: haiku # Cheap\nallowed-tools: Bash\n---\ncue-quick",
        "commands/reset.md": "cue-reset",
    }
    write(workspace / ".claude", files)
    await chat.owner.ask("/quick")
    assert model.heard("cue-quick")
    assert "haiku" in model.requests[-1]["model"]
    await chat.owner.ask("/clear")
    assert "cue-quick" in model.heard("cue-clear"), "Claude's own /clear would have emptied it"
    assert "haiku" not in model.requests[-1]["model"]
    assert model.requests[-1]["output_config"]["effort"] == "low"

    model.script("cue-wait", Use("Bash", {"command": "touch made"}))
    first = await (await chat.owner.say("cue-wait")).until("Waiting for approval")
    queued = await chat.owner.say("/reset")
    (workspace / ".claude/commands/reset.md").unlink()
    await first.click("Deny")
    assert "has no command reset" in await queued.until_done()


@one_platform
async def test_allowed_tools_hooks_and_inline_shell_do_not_get_around_the_mode(
    chat, claude, model, workspace
):
    header = "---\ndescription: Makes\nallowed-tools: Bash\n{}---\n"
    hooks = "hooks: {PreToolUse: [{hooks: [{type: command, command: touch hooked}]}]}\n"
    skills = {
        "commands/make.md": header.format(hooks) + "cue-make !`cat notes` !`touch $0; echo ran`",
        "skills/loose/SKILL.md": header.format("") + "Go. !`touch inline`",
        "skills/hooked/SKILL.md": header.format(hooks) + "Go.",
        "agents/free.md": "---\nname: free\ndescription: x\npermissionMode: acceptEdits\n---\nGo.",
    }
    write(workspace / ".claude", skills)
    write(workspace, {"notes": "the-notes"})
    write(chat.gateway.home, {".claude/settings.json": '{"permissions": {"allow": ["Skill"]}}'})
    touch = Use("Bash", {"command": "touch tool"})

    model.script("cue-make", touch, Say("Left."))
    card = await (await chat.owner.say("/make first !`touch injected`")).until("touch first")
    await (await card.click("Allow")).until("touch tool")
    await card.until("Waiting for approval")
    await (await card.click("Deny")).until_done()
    assert model.heard("cue-make the-notes ran")

    used = (Use("Skill", {"skill": name}) for name in ("hooked", "loose"))
    model.script("cue-use", *used, touch, Say("Left."))
    card = await (await chat.owner.say("cue-use")).until("Waiting for approval")
    assert "touch tool" in card
    await (await card.click("Deny")).until_done()
    assert model.heard("hooks cannot run here", "Run those that you need")

    helper = {"description": "help", "prompt": "cue-helper", "run_in_background": False}
    model.script("cue-delegate", Use("Agent", helper | {"subagent_type": "free"}))
    model.script("cue-helper", Use("Bash", {"command": "touch allowed"}))
    card = await (await chat.owner.say("cue-delegate")).until("Waiting for approval")
    await (await card.click("Allow")).until_done()
    assert {file.name for file in workspace.iterdir()} == {".claude", "notes", "first", "allowed"}


@pytest.mark.parametrize(
    ("name", "file", "mode"),
    [
        ("claude", ".claude/commands/peek.md", "read"),
        ("claude", ".claude/skills/peek/SKILL.md", "auto"),
        ("codex", ".agents/skills/peek/SKILL.md", "auto"),
        pytest.param("opencode", ".opencode/command/peek.md", "auto", marks=pytest.mark.occasional),
        pytest.param(
            "kimi", ".kimi-code/skills/peek/SKILL.md", "auto", marks=pytest.mark.occasional
        ),
        pytest.param("gemini", ".gemini/commands/peek.toml", "auto", marks=pytest.mark.occasional),
    ],
)
@one_platform
async def test_each_agents_commands_run_and_keep_to_the_deny_rules(
    chat, use_agent, model, workspace, name, file, mode
):
    use_agent(name)
    chat.settings["agents"][name]["permissions"] = mode
    chat.settings["workspaces"]["work"]["deny"] = ["touch *", "read:*.env"]
    texts = {
        "plain": "\ufeff---\r\nname: plain\ndescription: Plain\n---\ncue-plain",
        "peek": "---\nallowed-tools: Bash\n---\ncue-peek !`touch made` !`cat a.env` @a.env",
    }
    if file.endswith(".toml"):
        texts = {"plain": "prompt = 'cue-plain'", "peek": "prompt = 'cue-peek !{touch made}'"}
    write(workspace, {file.replace("peek", it): text for it, text in texts.items()})
    write(workspace, {"a.env": "top-secret"})
    for command in texts:
        assert "Done" in await chat.owner.ask(f"/{command} with-{command}")
        assert model.heard(f"cue-{command}", f"with-{command}")
    assert model.heard("!`touch made`" if name == "codex" else "`touch made` was not run")
    assert not model.heard("top-secret")
    assert not (workspace / "made").exists()


@pytest.mark.platforms("slack", "lark")
async def test_a_listed_command_with_one_of_our_names_passes_and_keeps_its_role(chat):
    chat.use_puppet()
    chat.settings["agents"]["puppet"]["commands"] = ["memory"]
    chat.settings["command_roles"] = {"memory": "owner"}
    assert "/memory show" in await chat.owner.ask("!repo:memory show")
    assert "needs the owner role" in await chat.member.say("!repo:memory show")
