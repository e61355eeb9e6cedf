"""Work that agents pass on does not wait for ever where writers take turns."""

import pytest

pytestmark = [pytest.mark.platforms("slack"), pytest.mark.usefixtures("default_folders")]


async def test_hand_offs_subtasks_goals_and_outsiders_all_get_the_folder(
    chat, puppets, worktrees, workspace
):
    chat.settings["workspaces"]["work"]["worktrees"] = False

    def write(word):
        return ["run", f"echo {word} >> log"]

    subtask = ["use", "dispatch", {"agent": "cat", "task": "aside"}]
    hand_off = ["use", "hand_off", {"agent": "bob", "text": "carry on"}]
    finish = ["use", "finish_goal", {"summary": "Tidy."}]
    puppets.script("ann", "begin", subtask, ["wait", "go"], write("ann"), hand_off)
    puppets.script("bob", "carry on", write("bob"))
    puppets.script("cat", "aside", write("cat"))
    puppets.script("ann", "tidy", write("goal"), finish)
    await chat.owner.say("/team add bob cat")
    await chat.owner.send("begin")
    await chat.sees("Subtask: finished")
    await chat.member.send("/goal tidy up")
    assert chat.owner.id in await chat.sees("another agent is writing")
    puppets.open("go")
    await chat.sees("Goal: reached")
    await chat.sees("bob · Done")
    await (await chat.sees("The result of a subtask")).until_done()
    first, *others = (workspace / "log").read_text().split()
    assert (first, sorted(others)) == ("ann", ["bob", "goal"])
