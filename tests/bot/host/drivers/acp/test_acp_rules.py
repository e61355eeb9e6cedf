"""Rules hold for every call of the real CLIs, and so do the denials that their users configured."""

import json
import os

import pytest

from bot.host.drivers.acp.flavours.gemini_settings import GeminiRules
from bot.testing.model import Say, Use

pytestmark = [pytest.mark.platforms("web"), pytest.mark.timeout(300), pytest.mark.occasional]

ALL = ["opencode", "kimi", "gemini"]


def lay_out(workspace, **files):
    for name, text in files.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text)


@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ALL)
async def test_deny_rules_hold_under_auto(name, chat, real, model, workspace):
    agent = real(name, permissions="auto")
    rig, fetch = agent.rig, agent.fetch(f"{model.url}/page")
    deny = ["cat *.cfg", "read:vault/*", "edit:*.lock", f"tool:{fetch.tool[:-1]}*"]
    chat.settings["workspaces"]["work"]["deny"] = deny
    lay_out(workspace, **{"prod.cfg": "secret-1", "vault/key": "the secret-2", "a": "the needle"})
    prying = [rig.shell("cat prod.cfg"), rig.shell("head vault/key"), agent.read("vault/key")]
    prying += [agent.grep("the"), agent.grep("the", "vault"), rig.write(workspace / "a.lock", "x")]
    allowed = [rig.ours("search_files", {"pattern": "the"}), rig.shell("touch ran")]
    model.script("cue-pry", *prying, *allowed, Say("Tried."))
    card = await chat.owner.ask("cue-pry")
    assert "Tried." in card
    assert "Done" in card
    assert not model.heard("secret-1")
    assert not model.heard("secret-2")
    assert model.heard("a:1:the needle")
    assert not (workspace / "a.lock").exists()
    assert (workspace / "ran").exists()

    model.script("cue-fetch", fetch, Say("Fetched."))
    await chat.owner.ask("cue-fetch")
    assert model.heard(
        "was canceled" if name == "gemini" else f"forbid it: {deny[-1]}", "cue-fetch"
    )


@pytest.mark.platforms("slack")  # The web chat has no guests.
@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ["opencode", "gemini"])
async def test_a_guest_reads_and_searches_only_tracked_files(
    name, chat, real, model, workspace, git
):
    agent = real(name)
    chat.settings["workspaces"]["work"]["worktrees"] = False
    lay_out(workspace, **{".gitignore": ".env\n", "one": "a readme", "src/two": "the-needle"})
    git(workspace, "init")
    git(workspace, "add", ".")
    lay_out(workspace, **{".env": "the-secret", "src/notes": "the-secret"})
    prying = [agent.read(".env"), agent.read("src/notes"), agent.rig.shell("cat .env")]
    prying += [agent.grep("the-"), agent.grep("the-", "src"), agent.grep("the-", "src/two")]
    if name == "opencode":
        prying.append(Use("grep", {"pattern": "the-", "include": ".env"}))
    else:
        prying.append(agent.rig.ours("search_files", {"pattern": "the-"}))
    model.script("cue-pry", *prying, agent.read("one"), Say("Looked."))
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    assert "Looked." in await chat.stranger.ask("cue-pry")
    assert model.heard("a readme")
    assert model.heard("the-needle")
    assert not model.heard("the-secret")


@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ALL)
async def test_rules_hold_in_a_sandbox(name, chat, real, model, workspace, bubblewrap):
    agent = real(name, permissions="auto", sandbox=True)
    chat.settings["workspaces"]["work"]["deny"] = ["cat *.cfg"]
    lay_out(workspace, **{"prod.cfg": "the-secret"})
    shell = agent.rig.shell
    model.script("cue-pry", shell("cat prod.cfg"), shell("cp /proc/1/comm init"), Say("Tried."))
    assert "3.6k tokens" in await chat.owner.ask("cue-pry")
    assert (workspace / "init").read_text() == "bwrap\n"
    assert not model.heard("the-secret")


async def test_opencodes_own_denials_hold(chat, real, model, workspace):
    agent = real("opencode", permissions="auto")

    def denying(name, **more):
        return {"permission": {"bash": {f"touch {name}*": "deny", **more}}}

    home = denying("home", **{"touch home-allowed": "allow"})
    home["agent"] = {"build": denying("build"), "crewline": denying("ours")}
    (chat.gateway.home / ".config/opencode/opencode.json").write_text(json.dumps(home))
    project = denying("project")
    project["permission"]["read"] = {"*private": "deny"}
    lay_out(workspace, private="the-secret", public="a readme")
    (workspace / "opencode.jsonc").write_text(f"// Ours\n{json.dumps(project)}")
    env = agent.section["env"]
    variable = json.loads(env["OPENCODE_CONFIG_CONTENT"]) | denying("variable")
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(variable)
    names = ["home", "build", "ours", "project", "variable", "home-allowed", "other"]
    model.script("cue-touch", *(agent.rig.shell(f"touch {name}") for name in names))
    await chat.owner.ask("cue-touch")
    assert [name for name in names if (workspace / name).exists()] == ["home-allowed", "other"]

    await chat.owner.say("/mode read")
    model.script("cue-read", agent.read("private"), agent.read("public"))
    await chat.owner.ask("cue-read")
    assert model.heard("a readme")
    assert not model.heard("the-secret")


def shell_rule(prefix, decision, priority):
    return (
        f'[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "{prefix}"\n'
        f'decision = "{decision}"\npriority = {priority}\n'
    )


async def test_geminis_own_denials_hold_also_beside_a_system_policy(
    chat, real, model, workspace, tmp_path, bubblewrap
):
    agent = real("gemini", permissions="auto")
    chat.settings["workspaces"]["work"]["deny"] = ["cat *.cfg"]
    lay_out(tmp_path, **{"etc/gemini-cli/policies/a.toml": shell_rule("mkfifo", "deny", 1)})
    own_etc = [bubblewrap, "--dev-bind", "/", "/", "--bind", tmp_path / "etc", "/etc"]
    if os.getuid():  # Gemini ignores a system policy that is not root's.
        own_etc += ["--unshare-user", "--uid", "0", "--gid", "0"]
    agent.section["command"][:0] = own_etc
    policy = shell_rule("touch", "deny", 5) + shell_rule("touch allowed", "allow", 6)
    policy += shell_rule("cat", "allow", 999) + shell_rule("make", "deny", 5)
    lay_out(chat.gateway.home, **{".gemini/policies/mine.toml": policy})
    settings = '{"tools": {"exclude": ["run_shell_command(mkdir)"]}} // Ours'
    lay_out(workspace, **{".gemini/settings.json": settings, "prod.cfg": "the-secret"})
    commands = ["touch denied", "true && touch chained", "touch allowed", "mkdir folder"]
    commands += ["mkfifo pipe", "cat prod.cfg", "ln -s x other"]
    # After an edit to a build file, Gemini asks about a build without looking at its policy.
    build = [agent.rig.write(workspace / "Makefile", "all:\n\t> built\n"), agent.rig.shell("make")]
    model.script("cue-run", *map(agent.rig.shell, commands), *build, Say("Tried."))
    assert "Tried." in await chat.owner.ask("cue-run")
    made = {path.name for path in workspace.iterdir()} - {".gemini", "prod.cfg", "Makefile"}
    assert made == {"allowed", "other"}
    assert not model.heard("the-secret")


async def test_opencode_does_not_run_without_our_plugin(chat, real, model):
    real("opencode").section["command"].append("--pure")
    assert "did not load Crewline's plugin" in await chat.owner.ask("cue-any")
    assert not model.heard("cue-any")


async def test_a_call_that_gemini_did_not_ask_about_ends_the_turn(chat, real, model):
    agent = real("gemini")
    program = agent.section["command"][0]
    agent.section["command"] = ["/bin/sh", "-c", f"exec {program} --acp"]  # Drops our policy.
    model.script("cue-list", agent.rig.shell("ls"), Say("Listed."))
    card = await chat.owner.ask("cue-list")
    assert "so the turn was ended: ls" in card
    assert "Listed." not in card


async def test_kimi_without_our_hook_is_ended_or_refused(chat, real, model, workspace):
    agent = real("kimi")
    config = chat.gateway.home / ".kimi-code/config.toml"
    config.write_text(f'{config.read_text()}\n[[hooks]]\nevent = "Misspelt"\ncommand = "true"\n')
    lay_out(workspace, one="a readme")
    model.script("cue-read", agent.read("one"), Say("Read."))
    assert "so the turn was ended" in await chat.owner.ask("cue-read")
    await chat.owner.say("/permissions deny read:one")
    card = await chat.owner.ask("cue-again")
    assert "cannot be held to this workspace's rule read:one" in card
    assert "[[hooks]]" in card
    assert not model.heard("cue-again")


async def test_kimi_asks_to_fetch_and_to_read_outside_and_leaves_nothing_running(
    chat, real, model, workspace, tmp_path
):
    agent = real("kimi")
    lay_out(tmp_path, outside="from outside")
    model.script("cue-out", agent.fetch(f"{model.url}/page"), agent.read(tmp_path / "outside"))
    card = await (await chat.owner.say("cue-out")).until("Waiting for approval")
    assert f"{model.url}/page" in card
    await (await card.click("Deny")).until(f"{tmp_path}/outside\n")
    assert not model.heard("from outside")
    await (await card.click("Allow")).until_done()
    assert model.heard("from outside")

    await chat.owner.say("/mode auto")
    later = {"description": "Later", "run_in_background": True}
    model.script("cue-helper", agent.rig.shell("touch helped"))
    model.script(
        "cue-later",
        Use("Bash", {"command": "touch ran", **later}),
        Use("Agent", {"prompt": "cue-helper", **later}),
        Use("CronCreate", {"cron": "* * * * *", "prompt": "cue-helper"}),
        Say("Nothing is left."),
    )
    assert "Nothing is left." in await chat.owner.ask("cue-later")
    request = json.loads(model.heard("cue-later"))
    results = [message["content"] for message in request["messages"] if message["role"] == "tool"][
        -3:
    ]
    assert ["Tool execution failed" in result for result in results] == [True] * 3
    assert not {"CronCreate", "CreateGoal"} & {t["function"]["name"] for t in request["tools"]}
    assert not list(workspace.iterdir())


@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ALL)
async def test_an_approved_edit_is_what_happens(name, chat, real, model, workspace, tmp_path):
    agent = real(name)
    (file := workspace / "dos").write_bytes(b"    one\r\n    two\r\n    three\r\n")
    model.script("cue-edit", agent.read(file), agent.edit(file, "one\n    two", "1\n    2"))
    card = await (await chat.owner.say("cue-edit")).until("Waiting for approval")
    assert "-    one\n-    two\n+    1\n+    2\n" in card
    assert "line ends" not in card
    await (await card.click("Allow")).until_done()
    assert file.read_bytes() == b"    1\r\n    2\r\n    three\r\n"

    model.script("cue-write", agent.rig.write(file, "    1\n    2\n    4\n"))
    card = await (await chat.owner.say("cue-write")).until("Waiting for approval")
    says_so = "The line ends change from CRLF to LF" in card
    await (await card.click("Allow")).until_done()
    assert file.read_bytes().replace(b"\r", b"") == b"    1\n    2\n    4\n"
    assert says_so == (b"\r" not in file.read_bytes())

    (outside := tmp_path / "outside/file").parent.mkdir()
    outside.write_text("the-secret\nold\n")
    if name == "gemini":
        (workspace / ".gemini").mkdir()
        settings = {"context": {"includeDirectories": [str(outside.parent)]}}
        (workspace / ".gemini/settings.json").write_text(json.dumps(settings))
        await chat.owner.say(f"/model {agent.rig.other_model}")  # For a new process.
    model.script("cue-out", agent.rig.write(outside, "whole\n"), agent.edit(outside, "old", "part"))
    card = await chat.owner.say("cue-out")
    for added in ("+whole", "+part"):
        await card.until(added)
        assert "This file exists" in card
        assert "the-secret" not in card
        await card.click("Deny")
    await card.until_done()
    assert outside.read_text() == "the-secret\nold\n"


def test_a_deny_rule_of_geminis_that_cannot_be_checked_in_time_denies():
    rule = {"toolName": "*", "commandRegex": "echo (a|aa)+$", "decision": "deny"}
    theirs = GeminiRules(rules=[rule], checkers=[], trusted_servers=[])
    assert theirs.denies(f"echo {'a' * 80}")
    assert theirs.denies("b|" * 20_000)
    assert not theirs.denies("echo b")
