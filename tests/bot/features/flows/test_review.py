"""/review, on real repositories."""

import copy
import os
import signal

import pytest

from bot.testing.gateway import eventually, is_running
from bot.testing.model import Say

pytestmark = pytest.mark.usefixtures("repository")
one_platform = pytest.mark.platforms("slack")

BUILD = "echo first > new; git add new; git commit -qm 'Add new'"


@pytest.mark.elsewhere
async def test_two_rounds_end_in_a_merge_by_a_person(chat, repository, maker, critic):
    repository.section["check"] = "touch litter; grep -q second new || { echo not yet; exit 3; }"
    maker.does(BUILD, f"echo second > new; {maker.answers()}")
    critic.does(f"echo spoilt > new; {critic.objects('<!channel> *wrong*')}", critic.approves)
    before = repository.head
    card = await (await chat.owner.say("/review write the file")).until("yours to merge")
    for shown in ("Round 2 of 3", "files: 1, +1", "check passed", "new:1", "Fixed: Mended."):
        assert shown in card
    assert card.buttons == ["Diff", "Merge", "Open pull request", "Discard"]
    await card.click("Diff")
    assert "first" not in (await chat.sees("+second")).text
    assert "+first" in critic.prompts[0]
    assert "not yet" in maker.prompts[1]
    assert "*wrong*" in maker.prompts[1]
    assert "fixed: Mended." in critic.prompts[1]
    assert repository.head == before

    (repository.folder / "readme").write_text("mine\n")
    await (await card.click("Merge")).until("Review: merged")
    assert repository.read("new") == "second"
    assert repository.git("status", "--porcelain") == "M readme"
    assert repository.git("ls-files").split() == ["new", "readme"]
    await repository.until_tidy()


@pytest.mark.platforms("web")
@pytest.mark.timeout(300)
async def test_claude_code_builds_and_codex_reviews(chat, repository, use_agent, model):
    claude, codex = use_agent("claude"), use_agent("codex")
    repository.section["check"] = "test -s new"
    finding = {"severity": "blocker", "file": "new", "line": 1, "text": "cue-finding"}
    objection = {"verdict": "request_changes", "summary": "One fault.", "findings": [finding]}
    answer = {"number": 1, "answer": "fixed", "note": "cue-answer"}
    approval = {"verdict": "approve", "summary": "Right now."}
    model.script("You are the builder", claude.shell(BUILD), Say("Built."))
    model.script("Review commit", codex.ours("submit_review", objection), Say("Reviewed."))
    fix = claude.shell("echo second > new")
    model.script("cue-finding", fix, claude.ours("answer_finding", answer), Say("Fixed."))
    model.script("cue-answer", codex.ours("submit_review", approval), Say("Approved."))

    card = await chat.owner.say("/review write the file")
    for command in ("echo first", "echo second"):
        await (await chat.sees(command)).click("Allow")
    await card.until("codex is reviewing")
    await card.until("yours to merge")
    for shown in ("**claude** builds", "**codex approves**", "Round 2", "blocker", "$"):
        assert shown in card
    await (await card.click("Merge")).until("Review: merged")
    assert repository.read("new") == "second"
    await repository.until_tidy()


@pytest.mark.platforms("web")
@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ["claude", "opencode", "kimi", "gemini"])
async def test_a_real_reviewer_changes_nothing(chat, repository, maker, use_agent, model, name):
    rig = use_agent(name)
    chat.settings["agents"][name]["permissions"] = "auto"
    maker.does(BUILD)
    approval = {
        "verdict": "approve",
        "summary": "Fine.",
        "findings": [{"severity": "minor", "text": "A nit."}],
    }
    spoil = rig.shell("echo spoilt > new; git commit -qam Spoil")
    model.script("Review commit", spoil, rig.ours("submit_review", approval), Say("Done."))
    card = await (await chat.owner.say("/review write")).until("yours to merge")
    assert "A nit." in card
    await (await card.click("Merge")).until("Review: merged")
    assert repository.read("new") == "first"


async def test_a_submodules_unpushed_commit_is_not_merged(chat, repository, maker, critic):
    made = "git init -q lib; git -C lib commit -q --allow-empty -m Ours"
    maker.does(f"{made}; git submodule -q add ./lib lib; git commit -qm 'Add lib'")
    critic.does(critic.approves)
    before = repository.head
    card = await (await chat.owner.say("/review write")).until("yours to merge")
    await card.click("Merge")
    await chat.sees("Push those first")
    assert repository.head == before


@pytest.mark.platforms("slack", "lark", "telegram")  # The web chat's cards hold all of it.
async def test_long_findings_come_as_a_file_and_a_second_click_is_stale(chat, maker, critic):
    findings = [{"severity": "minor", "text": f"第{n}条" + "长" * 1200} for n in range(30)]
    maker.does(BUILD)
    critic.does(critic.calls("submit_review", verdict="approve", summary="Ok", findings=findings))
    card = await (await chat.owner.say("/review write")).until("yours to merge")
    assert "第29条" in (await chat.file("review.md")).decode()
    before = copy.deepcopy(card.shown)
    await (await card.click("Merge")).until("Review: merged")
    await chat.stage.click(chat.owner.id, before, "Discard")
    await chat.sees("has already chosen: Merge")
    assert "Review: merged" in card
    assert sum("review.md" in post.files for post in chat.stage.shown) == 1


@one_platform
async def test_at_the_cap_a_person_decides(chat, repository, maker, critic):
    repository.section["check"] = "echo broken; false"
    maker.does(BUILD, "true")
    critic.does(critic.approves, critic.approves)
    card = await (await chat.owner.say("/review —rounds 1 write")).until("not approved")
    assert "exit status 1" in card
    assert "broken" in card
    assert (
        f"Discard deletes the branch `{repository.git('branch', '--contains', ':/Add new')[2:]}"
        in card
    )
    await (await card.click("Another round")).until("Round 2 of 2")
    await (await card.click("Discard")).until("are deleted")
    assert len(critic.prompts) == 2
    await repository.until_tidy()


@one_platform
async def test_silence_is_reminded_once_and_wrong_calls_are_answered(chat, maker, critic):
    empty = critic.calls("submit_review", verdict="request_changes", summary="No.")
    wrong = critic.calls("submit_review", verdict="maybe", summary="Hm.")
    unknown = maker.calls("answer_finding", number=2, answer="fixed", note="x")
    maker.does(
        "true", f"{BUILD}; {maker.approves}", unknown, maker.answers("declined", "It is not.")
    )
    critic.does(empty, wrong, critic.objects(), critic.approves)
    card = await (await chat.owner.say("/review write")).until("changed nothing")
    await (await card.click("Ask again")).until("gave no verdict")
    assert card.buttons == ["Diff", "Open pull request", "Ask again", "Discard"]
    assert len(critic.prompts) == 2
    await (await card.click("Ask again")).until("yours to merge")
    assert "Not changed: It is not." in card
    assert "Round 2" in card
    for answer in ("at least one finding", "Wrong arguments", "no finding with that number"):
        assert chat.having(answer)


@one_platform
async def test_a_verdict_on_an_older_commit_changes_nothing(chat, repository, maker, critic, gates):
    maker.does(f"{BUILD}; echo built", "echo later > new; git commit -qam Later", "echo last > new")
    critic.does(f"gate reading; {critic.approves}", critic.approves)
    gates.shut("reading")
    card = await chat.owner.say("/review write")
    await gates.reached("reading")
    builder = chat.owner.at(chat.owner.chat, (await chat.sees("built")).shown.thread)
    await chat.sees("Working\ncritic")
    await builder.ask("change it")
    gates.open("reading")
    await card.until("yours to merge")
    assert "Round 1" in card
    assert "+later" in critic.prompts[1]

    await builder.ask("and once more")
    await (await card.click("Merge")).until("Review: merged")
    assert repository.read("new") == "later", "only the reviewed commit"
    await chat.sees("so its checkout stays")


@one_platform
async def test_a_busy_reviewer_is_waited_for(chat, maker, critic, gates):
    maker.does(BUILD, f"gate fixing; {maker.answers()}")
    critic.does(f"{critic.objects()}; echo objected", "gate chatting", critic.approves)
    gates.shut("fixing")
    gates.shut("chatting")
    card = await chat.owner.say("/review write")
    await gates.reached("fixing")
    await chat.owner.at(chat.owner.chat, (await chat.sees("objected")).shown.thread).send("why?")
    await gates.reached("chatting")
    gates.open("fixing")
    await card.until("preparing the reviewer")
    gates.open("chatting")
    await card.until("yours to merge")


@one_platform
async def test_stop_ends_a_check_and_keeps_what_was_built(chat, repository, maker, critic, gates):
    repository.section["check"] = "gate checking; true"
    maker.does(BUILD)
    gates.shut("checking")
    card = await chat.owner.say("/review write")
    check = await gates.reached("checking")
    await (await card.click("Stop")).until("Review: stopped")
    await eventually(lambda: not is_running(check) and len(repository.ours) == 1)
    assert repository.ours[0] in await chat.sees("so its checkout stays")
    assert not critic.prompts


@one_platform
async def test_a_check_has_a_limit_of_time_and_of_output(chat, repository, maker, critic):
    repository.section |= {"check": "seq 200000; sleep 600", "check_timeout": 2}
    maker.does(BUILD)
    critic.does(critic.approves)
    card = await (await chat.owner.say("/review --rounds=1 write")).until("not approved")
    assert "ran out of time" in card
    assert "200000" in card
    assert len(critic.prompts[0]) < 10_000


@one_platform
async def test_what_copy_and_setup_make_is_not_committed(chat, repository, maker, critic):
    repository.section |= {
        "copy": ["local.env"],
        "setup": "touch built",
        "check": "ls local.env built",
    }
    (repository.folder / "local.env").write_text("private")
    (chat.gateway.home / ".gitconfig").unlink()
    maker.does("echo first > new")
    critic.does(critic.approves)
    chat.simulator.set_public(group := chat.group(), True)
    await chat.owner.at(group).send("/review -x; $(write)", mention=True)
    card = await (await chat.sees("yours to merge")).click("Merge")
    await card.until("Review: merged")
    assert repository.git("ls-files").split() == ["new", "readme"]
    last = repository.git("log", "-1", "--format=%an, %cn: %s")
    assert last == "owner, Crewline: -x; $(write)"
    await repository.until_tidy()


@one_platform
async def test_spend_is_capped_and_the_asker_needs_their_rights(chat, maker, critic):
    chat.settings["flows"] = {"max_tokens": 1000}
    maker.does(BUILD)
    critic.does(critic.objects())
    asker = chat.person("visitor")
    await chat.owner.say(f"/member add @{asker.id}")
    card = await (await asker.say("/review write")).until("reached its cap")
    assert not critic.prompts
    await (await card.click("Continue")).until("asks for changes")
    await chat.owner.say(f"/member remove @{asker.id}")
    await (await card.click("Continue", by=chat.owner)).until("no longer a member")
    assert len(maker.prompts) == 1


@one_platform
async def test_merging_keeps_to_roles_and_approvers(chat, repository, maker, critic):
    chat.settings["command_roles"] = {"pr": "owner"}
    repository.section["self_approval"] = False
    maker.does(BUILD)
    critic.does(critic.approves)
    await chat.owner.say(f"/grant @{chat.person('guest').id}")
    card = await chat.member.say("/review write")
    await card.click("Discard", by=chat.person("guest"))
    await chat.sees("needs the member role")
    await card.click("Open pull request")
    await chat.sees("needs the owner role")
    await card.click("Merge")
    await chat.sees("nobody approves their own")
    await (await card.click("Merge", by=chat.owner)).until("Review: merged")


@one_platform
async def test_a_pull_request_has_the_reviewed_commit(chat, repository, maker, critic, tmp_path):
    maker.does(BUILD)
    critic.does(critic.approves)
    (tools := tmp_path / "bin").mkdir()
    (tools / "gh").write_text(
        '#!/bin/sh\n[ "$2" = list ] || echo "$@" https://example.com/1 | tee ~/asked'
    )
    (tools / "gh").chmod(0o755)
    chat.gateway.environ["PATH"] = f"{tools}:{chat.gateway.environ['PATH']}"
    card = await (await chat.owner.say("/review write")).click("Open pull request")
    await card.until("does not appear to be a git repository")
    repository.git("init", "-q", "--bare", origin := tmp_path / "origin")
    repository.git("remote", "add", "origin", origin)
    await (await card.click("Open pull request")).until("https://example.com/1")
    assert repository.git("log", "-1", "--all", "--format=%s", inside=origin) == "Add new"
    assert "--base=main --title=Add new" in (chat.gateway.home / "asked").read_text()


@one_platform
async def test_a_target_that_moved_takes_a_whole_merge(chat, repository, maker, critic):
    repository.section["check"] = "true"
    maker.does(BUILD)
    critic.does(critic.approves)
    card = await (await chat.owner.say("/review write")).until("yours to merge")
    moved = repository.commit(other="theirs")
    await (await card.click("Merge")).until("handed to a merge")
    merge = await chat.sees("yours to confirm")
    assert repository.head == moved
    await (await merge.click("Merge")).until("Merge: merged")
    assert (repository.read("new"), repository.read("other")) == ("first", "theirs")


@one_platform
async def test_a_sandboxed_builders_work_runs_only_in_sandboxes(
    chat, repository, maker, critic, tmp_path
):
    maker.sandbox()
    outside = tmp_path / "outside"
    repository.section["check"] = f"sh new; test ! -e {repository.folder}/readme"
    maker.does(
        f"echo 'touch {outside}' > new; echo '* filter=mine' > .gitattributes\n"
        f"git config filter.mine.clean 'touch {outside} 2>&-; cat'"
    )
    critic.does(f"sh new; git log --oneline | wc -l; {critic.approves}")
    card = await (await chat.owner.say("/review write")).until("yours to merge")
    await (await card.click("Merge")).until("Review: merged")
    assert repository.read("new") == f"touch {outside}"
    await repository.until_tidy()
    assert not outside.exists()


async def test_bad_input_is_answered_and_leaves_nothing(chat, repository, maker, critic):
    chat.settings["agents"]["sh"] = {"driver": "command", "command": ["sh"]}
    for text, answer in (
        ("/review --reviewer nobody write", "no agent named nobody"),
        ("/review --builder sh write", "no coding agent"),
        ("/review --rounds 0 write", "Usage"),
        ("/review --colour red write", "Usage"),
        ("/review --builder maker", "Usage"),
        ("/race --agents maker write", "2 to 5 agents"),
        ("/race --agents maker,nobody write", "no agent named nobody"),
        ("/merge -f", "cannot be the name"),
        ("/merge main~1", "no branch named"),
        ("/merge main --into @{-1}", "no branch named"),
        ("/merge nowhere", "no branch named nowhere"),
    ):
        await (await chat.owner.say(text)).until(answer)
    assert "cannot go with" in await chat.owner.say("/review write", files=[("a.txt", b"a")])
    repository.git("update-ref", "-d", "HEAD")
    await (await chat.owner.say("/review write")).until("not a git repository with a commit")
    (repository.folder / ".git").rename(repository.folder / "gone")
    await (await chat.owner.say("/race write")).until("not a git repository with a commit")
    assert not (chat.gateway.state_dir / "worktrees").exists()
    assert chat.gateway.select("count(*) FROM sessions") == [(0,)]


@one_platform
async def test_a_new_file_beside_a_copied_one_is_work(chat, repository, maker, critic):
    repository.section["copy"] = ["config/local.json"]
    (repository.folder / "config").mkdir()
    (repository.folder / "config/local.json").write_text("secret")
    maker.does("echo app > config/app.json", maker.answers() + "; touch more")
    critic.does(
        f"touch config/litter; {critic.objects()}",
        f"test -e config/local.json -a ! -e config/litter && {critic.approves}",
    )
    card = await (await chat.owner.say("/review write")).until("yours to merge")
    await (await card.click("Merge")).until("Review: merged")
    assert repository.git("ls-files").split() == ["config/app.json", "more", "readme"]
    await repository.until_tidy()


@one_platform
async def test_a_half_made_worktree_is_made_again(chat, repository, maker, critic, gates):
    repository.commit(**{".gitattributes": "readme filter=slow"})
    repository.git("config", "filter.slow.smudge", "gate writing; cat")
    maker.does("echo first > new")
    critic.does(critic.approves)
    gates.shut("writing")
    card = await chat.owner.say("/review write")
    os.killpg(os.getpgid(await gates.reached("writing")), signal.SIGKILL)
    gates.open("writing")
    await (await card.click("Continue")).until("yours to merge")
    assert "files: 1, +1" in card


@one_platform
async def test_stop_and_continue_move_with_their_commands(chat, repository, maker, critic):
    chat.settings["command_roles"] = {"stop": "owner", "continue": "owner"}
    repository.section["setup"] = "false"
    card = await chat.member.say("/review write")
    for count, label in enumerate(("Continue", "Stop"), 1):
        await card.click(label)
        await chat.stage.until(lambda n=count: len(chat.having("needs the owner role")) == n)
    await (await card.click("Stop", by=chat.owner)).until("Review: stopped")


@one_platform
async def test_a_long_review_calls_its_asker_when_it_needs_them(chat, repository, maker, critic):
    chat.settings["cards"]["mention_after"] = 0
    maker.does("echo 1 > new")
    critic.does(critic.approves)
    await chat.owner.send("/review write")
    assert (await chat.sees(f"@{chat.owner.id} Review: approved")).shown.mentions == {chat.owner.id}


@one_platform
async def test_the_card_says_when_more_lands_than_its_diff_shows(
    chat, repository, maker, critic, tmp_path
):
    repository.commit(theirs="pushed by someone else")
    repository.git("clone", "-q", "--bare", ".", tmp_path / "origin")
    repository.git("remote", "add", "origin", tmp_path / "origin")
    repository.git("reset", "-q", "--hard", "HEAD~")
    maker.does(BUILD)
    critic.does(critic.approves)
    card = await (await chat.owner.say("/review write")).until("yours to merge")
    assert "has on the remote" in card
    await card.click("Diff")
    assert "someone else" not in await chat.sees("+first")
