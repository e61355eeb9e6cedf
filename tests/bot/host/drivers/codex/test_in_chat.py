"""The real Codex, as people see it in the chat."""

import pytest

from bot.testing.agents.codex import escalated, patch, shell
from bot.testing.gateway import eventually, is_running
from bot.testing.model import Say, Use
from bot.testing.parts import require_bubblewrap

pytestmark = pytest.mark.platforms("slack")

RUNNING = "Still running in the background: "


def left_running(command, **more):
    return Use("exec_command", {"cmd": command, "yield_time_ms": 250, **more})


async def test_the_card_says_that_a_command_leaves_the_sandbox(chat, model, use_agent, workspace):
    use_agent("codex")
    chat.settings["workspaces"]["work"]["allow"] = ["touch *"]
    model.script("cue-leave", escalated("touch made", "It needs the network"))
    card = await (await chat.owner.say("cue-leave")).until("Waiting for approval")
    assert "outside the agent's own sandbox" in card
    assert "It needs the network" in card
    await (await card.click("Allow")).until_done()
    assert (workspace / "made").exists()


async def test_a_command_left_running_shows_can_be_stopped_and_reports_its_end(
    chat, model, use_agent, workspace
):
    use_agent("codex")
    chat.settings["agents"]["codex"]["permissions"] = "auto"
    build = "until test -e go; do sleep 0.1; done; echo built-$((6*7))"
    model.script("cue-build", left_running(build), Say("It is building."))
    model.script("built-42", Say("The build is done."))
    card = await chat.owner.ask("cue-build")
    assert f"{RUNNING}until test" in card
    (workspace / "go").touch()
    await chat.sees("The build is done.")
    await chat.stage.until(lambda: RUNNING not in card)

    serve = left_running("echo $$ > pid; sleep 600", sandbox_permissions="require_escalated")
    model.script("cue-serve", serve, Say("It is up."))
    for how in ("Stop background work", "/model scripted-too force"):
        (file := workspace / "pid").unlink(missing_ok=True)
        card = await chat.owner.ask("cue-serve")
        pid = int(await eventually(lambda file=file: file.exists() and file.read_text()))
        assert "Done" in await chat.owner.ask("the next message")
        assert RUNNING in card
        assert is_running(pid)
        if how in card.buttons:
            await card.click(how)
            await chat.sees("Stopped in the background")
        else:
            await chat.owner.say(how)
            await chat.owner.ask("and another")
            await chat.sees("restarted with other settings")
        await eventually(lambda pid=pid: not is_running(pid))
        await chat.stage.until(lambda card=card: RUNNING not in card)


async def test_commands_and_patches_work_inside_our_sandbox(chat, model, use_agent, workspace):
    """Codex's own may not start there."""
    require_bubblewrap()
    use_agent("codex")
    chat.settings["agents"]["codex"] |= {"permissions": "edits", "sandbox": True}
    chat.settings["workspaces"]["work"]["allow"] = ["touch *"]
    model.script("cue-work", shell("touch a"), patch("*** Add File: b\n+x"), escalated("touch c"))
    card = await (await chat.owner.say("cue-work")).until("outside the agent's own sandbox")
    await (await card.click("Allow")).until_done()
    assert {file.name for file in workspace.iterdir()} == {"a", "b", "c"}
