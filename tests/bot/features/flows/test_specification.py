"""/review --spec, with Claude Code as the builder, since the builder needs the `read` mode."""

import pytest

from bot.base.translations import Translator
from bot.features.flows import specification
from bot.features.flows.commands import review_options
from bot.testing.model import Say

one_platform = pytest.mark.platforms("slack")

WAITS = "yours to approve"
BUILD = "echo first > new; git add new; git commit -qm 'Add new'"


@pytest.fixture
def builder(chat, repository, critic, use_agent, model):
    rig = use_agent("claude")
    chat.settings["agents"] = {name: chat.settings["agents"][name] for name in ("claude", "critic")}
    chat.settings["agents"]["claude"]["permissions"] = "auto"
    model.script("write a short specification", Say("Draft one."))
    model.script("was sent back", Say("Draft two."))
    model.script("A person asks for", Say("Draft three."))
    model.script("You are the builder", rig.shell(BUILD), Say("Built."))
    return rig


@pytest.mark.parametrize(
    ("text", "options", "task"),
    [
        ("--spec add it", "spec", "add it"),
        ("add it --spec", "spec", "add it"),
        ("—Spec: add it", "spec", "add it"),
        ("add it\n–spec.", "spec", "add it"),
        ("——spec实现重试", "spec", "实现重试"),
        ("实现重试－－spec", "spec", "实现重试"),
        ("--rounds 2 --spec --builder a add it", "builder rounds spec", "add it"),
        (
            "--builder a add it —rounds 2 —spec —reviewer=b",
            "builder reviewer rounds spec",
            "add it",
        ),
        ("add a --spec flag", "", "add a --spec flag"),
        ("mend the api—spec", "", "mend the api—spec"),
        ("add --special", "", "add --special"),
    ],
)
def test_the_flag_stands_before_or_after_the_task(text, options, task):
    found, rest = review_options(text)
    assert (" ".join(sorted(found)), rest) == (options, task)


async def test_nothing_is_built_until_the_reviewer_and_a_person_approve(
    chat, repository, builder, critic, model
):
    model.script("write a short specification", builder.shell("touch early"), Say("Draft one."))
    looks = critic.calls("search_history", query="draft") + f" > {critic.folder}/looked"
    objects = critic.objects("No tests.")
    critic.does(f"{looks}; {objects}", critic.approves, critic.approves, objects, critic.approves)
    model.script("Your commit was reviewed", builder.shell("echo second > new"), Say("Fixed."))
    card = await (await chat.owner.say("/review write the file —spec")).until(WAITS)
    assert all(shown in card for shown in ("Round 2 of 3", "critic approves", "Draft two."))
    assert card.buttons == ["Approve", "Ask for changes", "Stop"]
    assert "No tests." in model.heard("was sent back")
    assert "closed to this turn" in (critic.folder / "looked").read_text()

    await card.click("Ask for changes")
    await chat.sees("what should change")
    await chat.restart()
    await chat.owner.send("Keep it to one line.")
    await (await card.until("Draft three.")).until(WAITS)
    assert "Keep it to one line." in model.heard("A person asks for")
    assert all(part in critic.prompts[2] for part in ("Keep it to one line.", "Draft three."))
    assert not model.heard("You are the builder")

    await chat.restart()
    await (await card.click("Approve")).until("yours to merge")
    assert all(shown in card for shown in ("approved by", "Draft three.", "files: 1"))
    await chat.stage.click(chat.owner.id, card.shown, "Ask for changes")
    await chat.sees("has already chosen: Approve")
    for told in (model.heard("You are the builder"), *critic.prompts[3:5]):
        assert "Draft three." in told.partition("A person has approved the specification")[2]
    await (await card.click("Merge")).until("Review: merged")
    assert (repository.git("ls-files").split(), repository.read("new")) == (
        ["new", "readme"],
        "second",
    )
    await repository.until_tidy()


@one_platform
async def test_in_a_group_only_replies_to_it_are_changes_and_the_rounds_are_bounded(
    chat, repository, builder, critic, model, stored, bubblewrap
):
    chat.settings["agents"]["claude"]["sandbox"] = None
    repository.section["self_approval"] = False
    owner, member = chat.owner.at(chat.group()), chat.member.at(chat.group())
    critic.does(critic.objects("Too vague."), "true", "true", critic.approves, critic.approves)
    model.script("unrelated", Say("Answered."))
    card = await member.say("/review --spec --rounds 1 write", mention=True)
    assert "Too vague." in await card.until("still objects")
    buttons = chat.simulator.workspace.posts[card.shown.id].buttons
    buttons["the first draft's Approve"] = buttons["Approve"]
    await card.click("Ask for changes", by=owner)
    await chat.sees("what should change")
    assert "Answered." in await member.ask("unrelated", mention=True)

    [(thread,)] = stored("thread FROM sessions WHERE id IN (SELECT session_id FROM flows)")
    await member.at(member.chat, thread).send("x" * 4001)
    await chat.sees("still waits as it was")
    await member.at(member.chat, thread).send("Name the file.")
    await card.until("gave no verdict")
    assert card.buttons == ["Ask again", "Ask for changes", "Stop"]
    await (await card.click("Ask again")).until(WAITS)
    await chat.stage.click(owner.id, card.shown, "the first draft's Approve")
    await chat.sees("has already chosen")
    await card.click("Approve")
    await chat.sees(Translator("en").plain("refusal.own_turn"))
    assert not model.heard("You are the builder")
    await (await card.click("Approve", by=owner)).until("yours to merge")


@one_platform
async def test_a_long_one_is_shown_whole_and_stop_leaves_nothing(
    chat, repository, builder, critic, model
):
    assert "cannot be kept from" in await chat.owner.say("/review --spec --builder critic write")
    assert "[--spec]" in await chat.owner.say("/review --spec")
    overlong = Say("x" * (specification.MAX_LENGTH + 1))
    model.script("write a short specification", overlong)
    model.script("far too long", overlong)
    critic.does(critic.approves)
    card = await (await chat.owner.say("/review --spec write")).until("empty or too long")
    assert "Approve" not in card.buttons

    long = "\n".join(f"- 第{number}条" + "长" * 100 for number in range(110))
    model.script("far too long", Say(long))
    await (await card.click("Ask again")).until(WAITS)
    assert long in (await chat.file("spec_review.md")).decode()
    assert "第109条" in critic.prompts[0]
    await (await card.click("Stop")).until("Review: stopped")
    await repository.until_tidy()
