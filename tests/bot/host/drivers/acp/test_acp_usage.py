"""What the real CLIs' turns are said to have used, and on which model."""

import asyncio
import json
import subprocess

import pytest

from bot.testing.model import Say

pytestmark = [pytest.mark.platforms("web"), pytest.mark.timeout(300), pytest.mark.occasional]

DEFAULTS = {"opencode": "first-model", "kimi": "first-model", "gemini": "gemini-2.5-pro"}


@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", DEFAULTS)
async def test_each_request_counts_and_the_default_model_comes_back(
    name, chat, real, model, workspace
):
    agent = real(name, permissions="auto")
    shell = agent.rig.shell
    await chat.owner.say(f"/model {agent.rig.other_model}")
    model.script("cue-work", shell("touch a"), shell("touch b"), Say("Worked."))
    card = await chat.owner.ask("cue-work")
    assert "3.6k tokens" in card
    assert name != "opencode" or "$0.06" in card
    assert agent.rig.other_model_as_sent in model.heard("cue-work")

    await chat.owner.say("/model default")
    model.script("cue-stop", shell("touch c"), Say("Once upon", asyncio.Event()))
    card = await (await chat.owner.say("cue-stop")).until("Once upon")
    assert f'"model": "{DEFAULTS[name]}"' in model.heard("cue-stop", "cue-work")
    assert "1.2k tokens" in await (await card.click("Stop")).until_done()

    if name != "gemini":
        model.script("cue-stop", Say("A summary."))
        card = await chat.owner.ask("/compact")
        assert "1.2k tokens" in card
        assert name != "kimi" or "Compaction completed." in card


@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ["opencode", "kimi"])
async def test_the_users_own_cli_finds_the_conversation_and_no_other(
    name, chat, real, model, workspace
):
    agent = real(name)
    await chat.owner.ask("the password is swordfish")
    await chat.gateway.stop()
    await chat.start()
    await chat.owner.ask("second message")
    await chat.gateway.stop()
    program, env = agent.section["command"][0], chat.gateway.environ | agent.section["env"]

    async def run(*arguments):
        options = {"cwd": workspace, "env": env, "stdin": subprocess.DEVNULL}
        return await asyncio.to_thread(subprocess.check_output, [program, *arguments], **options)

    if name == "opencode":
        assert len(json.loads(await run("session", "list", "--format", "json"))) == 1
    else:
        [folder] = chat.gateway.home.glob(".kimi-code/sessions/wd_*/session_*")
        await run("--session", folder.name, "--prompt", "from a terminal")
        assert model.heard("swordfish", "second message", "from a terminal")
        assert "hooks" not in (chat.gateway.home / ".kimi-code/config.toml").read_text()


async def test_a_price_that_opencode_does_not_know_is_not_zero(chat, real, model):
    env = real("opencode").section["env"]
    config = json.loads(env["OPENCODE_CONFIG_CONTENT"])
    for listed in config["provider"]["mock"]["models"].values():
        del listed["cost"]
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    chat.settings["prices"] = {"mock/first-model": {"input": 100, "output": 1000}}
    assert "$0.30" in await chat.owner.ask("hello")

    await chat.owner.say("/budget day $5")
    await chat.owner.say("/model mock/second-model")
    assert "price" in await chat.owner.ask("cue-refused")
    assert not model.heard("cue-refused")
