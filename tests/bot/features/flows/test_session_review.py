"""/review with no task, which reviews what a session has done."""

import copy

import pytest

from bot.base.codec import decode
from bot.features.flows.review import Review
from bot.testing.gateway import eventually

pytestmark = pytest.mark.usefixtures("repository")
one_platform = pytest.mark.platforms("slack")

WORK = "echo kept > new; git add new; git commit -qm New; echo loose > extra; git rm -q readme"
STATE = "git status --porcelain --branch; git log --format=%s"


@pytest.mark.parametrize("where", ["folder", "worktree", "clone"])
async def test_all_of_its_work_is_reviewed_and_a_click_hands_it_the_findings(
    chat, repository, maker, critic, where
):
    (repository.folder / "notes").write_text("someone else's\n")
    repository.section |= {"worktrees": where == "worktree", "check": "test -f extra"}
    repository.section |= {} if where == "folder" else {"copy": ["notes"]}
    if where == "clone":
        maker.sandbox()
    saved = maker.folder / "state"
    maker.does(f"{WORK}; ({STATE}) > {saved}", f"({STATE}) | cmp - {saved} && echo as it was")
    seen = critic.folder / "seen"
    look = f"(cat new extra; test -d {repository.folder}/.git; echo $?) > {seen}"
    critic.does(f"{look}; echo spoilt > new; {critic.objects('<!channel> *wrong*')}")
    await chat.owner.ask("write the files")

    card = await (await chat.owner.say("/review")).until("so you decide")
    for shown in ("critic", "files: 3, +2 −1", "check passed", "new:1", "wrong"):
        assert shown in card
    assert card.buttons == ["Diff", "Have it fixed", "Dismiss"]
    assert seen.read_text().split() == ["kept", "loose", "1" if where == "clone" else "0"]
    for told in ("write the files", "+kept", "+loose", "-old"):
        assert told in critic.prompts[0]
    assert "someone else" not in critic.prompts[0]
    assert len(maker.prompts) == 1

    await card.click("Diff")
    await chat.sees("+loose")
    before = copy.deepcopy(card.shown)
    await (await card.click("Have it fixed")).until("handed to the session")
    await chat.sees("as it was")
    assert "*wrong*" in maker.prompts[1]
    await chat.stage.click(chat.owner.id, before, "Have it fixed")
    await chat.sees("has already chosen")
    checkouts = chat.gateway.state_dir / "worktrees"
    await eventually(lambda: len([*checkouts.glob("*.ready")]) == (where != "folder"))


@one_platform
async def test_without_a_session_or_a_change_no_agent_is_asked(chat, repository, maker, critic):
    await chat.owner.send("/review")
    await chat.sees("no session here to review")
    (repository.folder / "readme").write_text("a person's edit\n")
    maker.does("true")
    await chat.owner.ask("look around")
    assert "no changes" in await (await chat.owner.say("/review")).until("nothing to review")
    assert not critic.prompts


@one_platform
async def test_a_silent_reviewer_is_asked_again_and_an_approval_ends_it(chat, maker, critic):
    maker.does("echo loose > extra", "true", "true", maker.approves)
    await chat.owner.ask("write")
    card = await (await chat.owner.say("/review --reviewer maker")).until("gave no verdict")
    await (await card.click("Ask again")).until("Review: approved")
    assert "Looks right." in card
    assert not card.buttons
    assert not critic.prompts


def test_a_stored_review_of_the_last_release_loads():
    stored = b"""{"type":"review","task":"t","quoted":"","builder":"b","reviewer":"r",
    "agents":["a","c"],"max_rounds":3,"rounds":1,
    "ground":{"type":"Ground","start":"s","target":"main","tip":"s"},
    "built":{"type":"Collected","commit":"c1","files":1,"added":1,"removed":0,"stat":""},
    "checked":null,"submitted":null,"verdicts":[],"has_reminded":true,"halt":"approved"}"""
    review = decode(stored, Review)
    assert (review.reviewer, review.commit, review.has_reminded) == ("r", "c1", True)
