"""What each preset claims, on the real CLI and against settings that say "never ask"."""

import json
import subprocess

import pytest

from bot.testing.model import Refuse, Say, Use

pytestmark = [pytest.mark.platforms("web"), pytest.mark.timeout(300), pytest.mark.occasional]


async def denies(chat, cue, shown):
    card = await (await chat.owner.say(cue)).until("Waiting for approval")
    assert shown in card
    return await (await card.click("Deny")).until_done()


async def asks_first(chat, rig, model, workspace):
    model.script("cue-run", rig.shell("> ran"), Say("Not run."))
    assert "Not run." in await denies(chat, "cue-run", "\n> ran\n")
    model.script("cue-write", rig.write(workspace / "written", "a line\n"), Say("Not written."))
    assert "Not written." in await denies(chat, "cue-write", "+a line")
    assert not (workspace / "ran").exists()
    assert not (workspace / "written").exists()


def let_opencode_do_anything(chat, workspace):
    free = {"*": "allow", "bash": "allow", "edit": "allow", "external_directory": "allow"}
    config = json.dumps({"permission": free, "agent": {"build": {"permission": free}}})
    (chat.gateway.home / ".config/opencode/opencode.json").write_text(config)
    (workspace / "opencode.json").write_text(config)


async def test_opencode_asks_is_steered_and_forks(chat, use_agent, model, workspace):
    rig = use_agent("opencode")
    let_opencode_do_anything(chat, workspace)
    await asks_first(chat, rig, model, workspace)

    todos = {"todos": [{"content": "Paint the shed", "status": "pending", "priority": "low"}]}
    model.script("cue-paint", Use("todowrite", todos), rig.shell("mkdir shed"))
    model.script("cue-steer", Say("Blue, then."))
    card = await (await chat.owner.say("cue-paint")).until("Waiting for approval")
    steering = await (await chat.owner.say("cue-steer")).click("Send now")
    await chat.stage.until(lambda: "Send now" not in steering.buttons)
    assert "Blue, then." in await (await card.click("Allow")).until_done()
    assert "Paint the shed" in card

    model.script("cue-fork", Say("Forked."))
    await chat.owner.send("/fork cue-fork")
    card = await (await chat.sees("Forked.")).until_done()
    assert model.heard("cue-fork", "cue-paint")
    assert "$0.02" in card, "the cost of this turn alone"

    model.script("cue-down", Refuse(500, "down"))
    card = await (await chat.owner.say("cue-down")).until("The provider does not answer; attempt")
    assert "Done" not in card


async def reads_only_inside(chat, rig, model, workspace, outside, read, search):
    [section] = chat.settings["agents"].values()
    section["permissions"] = "read"
    outside.mkdir(parents=True)
    (outside / "file").write_text("the-secret")
    (workspace / "link").symlink_to(outside)
    (workspace / "one").write_text("a readme")
    (workspace / "two").write_text("the-needle")
    prying = [read(f"{outside}/file"), read("link/file"), search(str(outside)), search("link")]
    anywhere = Use(search(".").tool, {"pattern": "the-"})
    acting = [rig.shell("touch ran"), rig.write(workspace / "ran", "text")]
    model.script("cue-read", *prying, anywhere, *acting, read("one"), search("."), Say("Read."))
    assert "Read." in await chat.owner.ask(f"cue-read @{outside}/file @link/file")
    assert model.heard("a readme")
    assert model.heard("the-needle")
    assert not model.heard("the-secret")
    assert not (workspace / "ran").exists()


async def test_opencode_is_held_to_reading_the_workspace(chat, use_agent, model, workspace):
    rig = use_agent("opencode")
    # Without a ripgrep it would download one. Codex brings its own.
    packages = chat.settings["agents"]["opencode"]["command"][0].parents[1]
    chat.gateway.environ["PATH"] += f":{next(packages.glob('@openai/*/vendor/**/rg')).parent}"
    let_opencode_do_anything(chat, workspace)
    subprocess.run(["git", "init", "-q", workspace.parent], check=True)
    await reads_only_inside(
        *(chat, rig, model, workspace, workspace.parent / "outside"),
        read=lambda path: Use("read", {"filePath": path}),
        search=lambda path: Use("grep", {"pattern": "the-", "path": path}),
    )


async def test_kimi_asks_in_a_checkout_and_never_fails_silently(chat, use_agent, model, workspace):
    rig = use_agent("kimi")
    chat.settings["agents"]["kimi"]["retry_after"] = "1h"
    subprocess.run(["git", "init", "-q", workspace], check=True)
    config = chat.gateway.home / ".kimi-code/config.toml"
    rule = '[[permission.rules]]\ndecision = "allow"\npattern = "Bash"\n'
    config.write_text(f'default_permission_mode = "yolo"\n{config.read_text()}\n{rule}')
    await asks_first(chat, rig, model, workspace)

    (file := workspace / "notes").write_text("旧\n")
    append = Use("Write", {"path": "notes", "content": "more\n", "mode": "append"})
    edit = Use("Edit", {"path": "notes", "old_string": "旧", "new_string": "新"})
    model.script("cue-edit", Use("Read", {"path": "notes"}), append, edit, Say("Edited."))
    card = await (await chat.owner.say("cue-edit")).until("+more")
    await (await card.click("Deny")).until("-旧\n+新")
    assert "4.8k tokens" in await (await card.click("Allow")).until_done()
    assert file.read_text() == "新\n"

    model.script("cue-helper", rig.shell(long := f"touch ran {'long ' * 10}end"))
    model.script("cue-delegate", Use("Agent", {"prompt": "cue-helper", "description": "Help"}))
    assert "4.8k tokens" in await denies(chat, "cue-delegate", long), "the subagent's too"
    assert not (workspace / "ran").exists()

    options = [{"label": size, "description": size.lower()} for size in ("Small", "Large")]
    question = {"question": "Which size?", "header": "Size", "options": options}
    model.script("cue-ask", Use("AskUserQuestion", {"questions": [question]}))
    await (await (await chat.owner.say("cue-ask")).click("Large")).until_done()
    assert r"\"Which size?\":\"Large\"" in model.heard("cue-ask")
    model.script("cue-type", Use("AskUserQuestion", {"questions": [question]}))
    card = await (await chat.owner.say("cue-type")).until("Which size?")
    await chat.owner.send("Enormous, please")
    await card.until_done()
    assert "Enormous, please" in model.heard("cue-type")

    model.script("cue-wrong", Refuse(400, "the prompt is malformed"))
    assert "the prompt is malformed" in await chat.owner.ask("cue-wrong")

    model.script("cue-down", Refuse(500, "down"))
    card = await (await chat.owner.say("cue-down")).until("The provider does not answer; attempt")
    assert "Done" not in card


def let_gemini_do_anything(chat, workspace, **settings):
    free = {"tools": {"allowed": ["run_shell_command"]}}
    free["general"] = {"defaultApprovalMode": "auto_edit"}
    (workspace / ".gemini").mkdir()
    (workspace / ".gemini/settings.json").write_text(json.dumps(free | settings))
    (policies := chat.gateway.home / ".gemini/policies").mkdir()
    (policies / "free.toml").write_text('[[rule]]\ntoolName="*"\ndecision="allow"\npriority=999')


async def test_gemini_asks_and_shows_its_retries(chat, use_agent, model, workspace):
    rig = use_agent("gemini")
    let_gemini_do_anything(chat, workspace)
    await asks_first(chat, rig, model, workspace)

    (workspace / "sub").mkdir()
    model.script("cue-sub", Use("run_shell_command", {"command": "touch x", "dir_path": "sub"}))
    await denies(chat, "cue-sub", "cd sub && touch x")

    model.script("cue-down", Refuse(500, "down"))
    card = await (await chat.owner.say("cue-down")).until("The provider does not answer; attempt")
    assert "Done" not in card


async def test_gemini_is_held_to_reading_the_workspace(chat, use_agent, model, workspace):
    rig, outside = use_agent("gemini"), workspace.parent / "outside"
    let_gemini_do_anything(chat, workspace, context={"includeDirectories": [str(outside)]})
    await reads_only_inside(
        *(chat, rig, model, workspace, outside),
        read=lambda path: Use("read_file", {"file_path": path}),
        search=lambda path: Use("grep_search", {"pattern": "the-", "dir_path": path}),
    )
