"""A run with real agents under the default settings, and a run on another machine."""

import pytest

from bot.testing.model import Say


@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "kimi", "gemini"])
@pytest.mark.platforms("lark")
async def test_real_agents_pass_their_work_on(
    chat, define, repository, bubblewrap, use_agent, model, name
):
    rig = use_agent(name)
    chat.settings["agents"][name] |= {"sandbox": None, "permissions": "auto"}
    define("""
    inputs: [version]
    steps:
      - {agent: "cue-notes {version}", id: notes}
      - run: grep -q bwrap /proc/1/comm && echo "$(cat notes) and" {notes}
        id: both
      - agent: cue-last {both}
    """)
    model.script("cue-notes 1.2", rig.shell("echo written > notes"), Say("it's said"))
    model.script("written and it's said", Say("Heard of both."))
    await (await chat.member.say("/workflow run release version=1.2")).until("release: finished")
    await chat.sees("Heard of both.")


@pytest.mark.platforms("slack")
async def test_a_command_runs_on_another_machine_with_its_secrets(chat, define, machine):
    chat.gateway.environ["PYPI_TOKEN"] = "made-up-for-the-gateway"
    define("{inputs: [v], steps: [{run: 'echo {v} $PYPI_TOKEN | tee made', pass_env: PYPI_TOKEN}]}")
    laptop = await machine("laptop", join=False)
    laptop.environ["PYPI_TOKEN"] = "made-up-for-the-laptop"
    await laptop.join()
    await laptop.until_known(chat.gateway)
    card = await (await chat.owner.say("/workflow run release v=1.2")).until("release: finished")
    assert "1.2 [secret]" in card
    assert (laptop.workspace / "made").read_text() == "1.2 made-up-for-the-laptop\n"
