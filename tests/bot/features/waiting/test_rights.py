"""A job's command is held to all that any command is, and a waking to its person's rights."""

import pytest

pytestmark = pytest.mark.platforms("slack")

POLICY = """
from bot import Plugin, Refusal

plugin = Plugin()

@plugin.policy()
def judge(request):
    if request.kind == "run" and "forbidden" in request.body:
        raise Refusal("No such thing.")
"""


async def test_a_job_passes_the_mode_the_rules_and_the_approval_card(chat, jobs, workspace):
    chat.settings["agents"]["puppet"]["permissions"] = "ask"
    chat.settings["workspaces"]["work"] |= {"allow": ["echo *"]}
    await jobs.start("echo by-rule")
    await jobs.woken("by-rule")

    for name, label in (("denied", "Deny"), ("allowed", "Allow")):
        card = await chat.owner.say(jobs.order("start_job", command=f"touch {name}"))
        await (await card.until(f"touch {name}")).click(label)
        await card.until_done()
    await jobs.woken("touch allowed")
    assert [file.name for file in workspace.glob("*ed")] == ["allowed"]
    assert len(jobs.wakings) == 2


async def test_a_plugins_policy_judges_a_job(chat, jobs, tmp_path, workspace):
    (tmp_path / "judge.py").write_text(POLICY)
    chat.add_plugin(tmp_path / "judge.py")
    assert "No such thing" in await jobs.call("start_job", command="touch forbidden")
    await jobs.start("touch fine")
    await jobs.woken("touch fine")
    assert not (workspace / "forbidden").exists()


async def test_a_waking_has_its_persons_rights_as_they_are_then(chat, jobs, latch):
    await jobs.start(latch.wait, by=chat.member)
    await chat.gateway.stop("gateway")
    chat.bot["members"] = []
    await chat.start()
    latch.open()
    await chat.sees("the agent was not woken")
    assert not jobs.wakings


async def test_revoking_a_member_ends_their_jobs(chat, jobs):
    await chat.owner.say(f"/member add @{chat.stranger.id}")
    await jobs.start(jobs.SLEEPER, by=chat.stranger)
    process = await jobs.sleeper()
    await chat.owner.say(f"/revoke @{chat.stranger.id}")
    await jobs.ended(process)
    await chat.sees("Stopped in the background")
