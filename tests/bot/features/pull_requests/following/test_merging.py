"""The card's Merge button, and what follows the end of a pull request."""

import pytest


async def test_merge_is_offered_only_once_the_forges_rules_are_met(scene, chat, forge):
    await forge.protect(approvals=1)
    await scene.open()
    await scene.card.until("do not allow it yet")
    assert "Merge" not in scene.card.buttons
    await forge.review(scene.number, verdict="approved")
    await scene.card.until("ready to merge")
    forge.fail("PUT", "/merge", "lose_answer")
    await scene.card.click("Merge")
    await chat.sees("was merged into")
    assert len(forge.served("PUT", "/merge")) == 1
    assert not chat.having("did not answer")


@pytest.mark.parametrize("change", ["commit", "rule"])
async def test_nothing_is_merged_that_has_changed_since_the_card(scene, chat, forge, change):
    scene.settings["poll_every"] = "1h"
    await scene.open()
    await forge.until(lambda: forge.served("GET", "/reviews"))
    if change == "commit":
        await forge.push((await scene.pull()).branch, {"unseen.txt": "new\n"})
    else:
        await forge.protect(approvals=1)
    await scene.card.click("Merge")
    await chat.sees("Nothing was merged, because")
    assert forge.served("PUT", "/merge") == []


@pytest.mark.platforms("slack", "lark")
async def test_the_workspaces_approvers_decide_a_merge(scene, chat):
    chat.settings["workspaces"]["work"]["self_approval"] = False
    await scene.open()
    await scene.card.click("Merge")
    await chat.sees("omeone else")
    assert (await scene.pull()).state == "open"


async def test_a_closed_pull_request_keeps_its_branch(scene, chat, forge):
    await scene.open()
    await forge.close(scene.number)
    await chat.sees("was closed without being merged")
    await scene.card.until("#1: closed")
    await forge.until(lambda: not [*chat.gateway.state_dir.glob("worktrees/*/app.txt")])
    assert (await scene.pull()).branch in await forge.branches()


async def test_later_work_outlasts_a_merge_on_the_forge(scene, chat, forge):
    await scene.open()
    scene.next_rounds("echo more > later.txt")
    await chat.owner.ask("One more thing")
    await chat.gateway.stop("gateway")
    await forge.merge(scene.number, "squash")
    branch = (await scene.pull()).branch
    later = await forge.push(branch, {"theirs.txt": "after the merge\n"})
    await chat.start()
    await chat.sees("so it stays open")
    await forge.until(lambda: not chat.gateway.select("id FROM jobs WHERE kind LIKE 'pull%'"))
    assert (await forge.branches())[branch] == later
    assert [*chat.gateway.state_dir.glob("worktrees/*/later.txt")]


async def test_a_refused_token_is_told_and_nothing_is_missed(scene, chat, forge):
    chat.settings["alerts"] = {}
    await scene.open()
    scene.next_rounds("echo Seen.")
    token = forge.tokens.pop("crew-bot")
    await scene.card.until("The forge cannot be read")
    await chat.sees("A forge cannot be read")
    await forge.comment(scene.number, "Meanwhile")
    forge.tokens["crew-bot"] = token
    await scene.answers(1)
    await chat.sees("can be read again")
    assert "cannot be read" not in scene.card


async def test_stop_following_holds_until_the_next_pr(scene, chat, forge):
    await scene.open()
    await scene.card.click("Stop following")
    await scene.card.until("no longer followed here")
    await forge.comment(scene.number, "Meanwhile")
    await chat.owner.send("/pr")
    await scene.card.until("Checks:")
    await scene.read_again()
    assert scene.rounds == []
