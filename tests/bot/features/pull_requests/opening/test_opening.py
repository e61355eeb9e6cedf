import asyncio
import json
import re
import shlex
import sqlite3
from contextlib import closing

import pytest

from bot.base.codec import encode
from bot.core.places import Place
from bot.testing.forges.stage import FORK, WRITER
from bot.testing.gateway import eventually
from bot.testing.model import Say, Use
from tests.harness.agent_scripts import Agent

one_platform = pytest.mark.platforms("slack")
with_groups = pytest.mark.platforms("slack", "lark")

TEMPLATE = "## Summary\n\n## Checklist\n- [ ] Tested\n"
CARD = "Pull request #"
SECRET = "a-long-made-up-secret"


def writes(title, body):
    return f"echo {shlex.quote(f'<title>{title}</title><body>{body}</body>')}"


async def only(forge):
    [pull] = await forge.pull_requests()
    return pull


async def log_of(git, chat, pull, form="%B"):
    await asyncio.to_thread(git, chat.workspace, "fetch", "-q", "origin")
    return git(chat.workspace, "log", f"--format={form}", f"origin/main..{pull.commit}")


@pytest.mark.platforms("slack", "lark", "web")  # A direct chat on Telegram has no link.
async def test_pr_commits_opens_one_pull_request_and_updates_it(chat, any_forge, use_forge, git):
    await use_forge(forge := any_forge)
    me = chat.owner
    await forge.push("main", {".github/pull_request_template.md": TEMPLATE})
    await me.ask("true")
    assert "no changes to commit" in await me.say("/pr")
    turn = await me.ask("echo 1 > retry.py # for the layoffs")
    for _ in range(2):
        await turn.click("Pull request")
    await chat.sees("has all of this session's work already")
    pull = await only(forge)
    assert re.fullmatch(r"crewline/update-retry-py-[0-9a-f]{8}", pull.branch)
    assert (pull.title, pull.target, pull.is_draft) == ("Update retry.py", "main", False)
    assert re.search(
        r"(?s)## Summary.*retry.py.*- \[ \] Tested.*Requested by (?!you)\w.*\(http", pull.body
    )
    assert "layoffs" not in pull.body + await log_of(git, chat, pull)

    await me.ask("echo 2 > retry.py")
    assert pull.url in await me.say("/pr —draft 上传失败时重试")
    updated = await only(forge)
    assert (updated.branch, updated.body, updated.is_draft) == (pull.branch, pull.body, True)
    assert updated.title.endswith("上传失败时重试")
    assert (await forge.branches())[pull.branch] != pull.commit
    await me.say("/pr --ready")
    assert not (await only(forge)).is_draft
    assert len(chat.having("**Checks") or chat.having("Checks:")) == 1


@one_platform
async def test_a_draft_from_a_fork_with_a_chinese_title(chat, any_forge, use_forge):
    await any_forge.fork()
    (await use_forge(any_forge)).update(fork=FORK, draft=True)
    await chat.owner.ask("echo 1 > retry.py")
    await chat.owner.say("/pr 上传失败时重试")
    pull = await only(any_forge)
    assert (pull.repository, pull.is_draft) == (FORK, True)
    assert pull.branch.startswith("crewline/上传失败时重试-")
    await chat.owner.ask("echo 2 > retry.py")
    assert "is updated" in await chat.owner.say("/pr")
    assert (await any_forge.branches(FORK))[pull.branch] != pull.commit
    assert [*await any_forge.branches()] == ["main"]


@with_groups
@pytest.mark.parametrize("is_public", [True, False])
async def test_the_agent_describes_the_change(chat, forge, forged, agent, git, is_public):
    if is_public:
        agent.section["mounts"] = [f"{agent.folder}:rw"]
        agent.sandbox()
    chat.settings["agents"]["maker"]["env"] = {"API_TOKEN": SECRET}
    await forge.push("main", {".github/pull_request_template.md": TEMPLATE})
    body = f"## Summary\nFor @stranger, {SECRET}.\n## Checklist\n- [x] Tested"
    agent.does("echo tries=3 > retry.py", writes("Retry failed uploads", body))
    chat.simulator.set_public(group := chat.group(), is_public)
    turn = await chat.member.at(group).ask("retry uploads, for the layoffs", mention=True)
    await turn.click("Pull request")
    await chat.sees(CARD)
    pull = await only(forge)
    assert pull.title == "Retry failed uploads" == await log_of(git, chat, pull, "%s")
    assert pull.branch.startswith("crewline/retry-failed-uploads-")
    assert "- [ ] Tested" in pull.body
    assert not re.search(f"@stranger|{SECRET}", pull.body)
    assert "+tries=3" in agent.prompts[1]
    assert ("layoffs" in agent.prompts[1]) == is_public
    assert chat.gateway.select("tokens from turns") == [(2000,)]


@one_platform
async def test_no_commit_is_made_under_a_turn(chat, forge, forged, agent, git, tmp_path):
    def until(name):
        return f"until [ -e {tmp_path}/{name} ]; do sleep 0.02; done"

    agent.does(f"echo 1 > first; {until('one')}", f"{until('two')}; echo No.", "echo 2 > second")
    turn = await chat.owner.say("work")
    assert "is running or waiting" in await chat.owner.say("/pr")
    (tmp_path / "one").touch()
    await turn.until_done()
    await chat.owner.send("/pr")
    await eventually(lambda: len(agent.prompts) == 2)
    await chat.owner.send("more")
    await eventually(lambda: ("preparing",) in chat.gateway.select("state from turns"))
    await chat.restart()
    (tmp_path / "two").touch()
    await chat.sees(CARD)
    await eventually(lambda: chat.gateway.select("state from turns") == [("done",)] * 2)
    pull = await only(forge)
    assert pull.title == "Update first"
    assert "second" not in await log_of(git, chat, pull) + git(
        chat.workspace, "ls-tree", pull.commit
    )


@one_platform
@pytest.mark.parametrize("step", ["git-receive-pack", "pulls"])
async def test_a_crash_leaves_one_pull_request(chat, forge, forged, step):
    await chat.start(as_process=True)
    await chat.owner.ask("echo 1 > retry.py")
    forge.fail("POST", step, "hang")
    await chat.owner.send("/pr")
    await forge.until(lambda: forge.served("POST", step))
    await chat.kill()
    forge.release()
    await chat.start()
    await chat.sees(CARD)
    assert {*await forge.branches()} == {"main", (await only(forge)).branch}
    assert len(forge.served("POST", "pulls")) == 1


@one_platform
async def test_a_forge_that_fails(chat, forge, forged, monkeypatch):
    monkeypatch.setattr("bot.features.pull_requests.opening.opener.PATIENCE", 0)
    await chat.owner.ask("echo 1 > retry.py")
    token = forge.tokens.pop("crew-bot")
    assert "no access to the forge" in await chat.owner.say("/pr")
    forge.tokens["crew-bot"], forge.is_down = token, True
    reply = await chat.owner.say("/pr")
    assert "the work is kept" in reply
    assert "keep trying" in reply
    forge.fail("POST", "pulls", "lose_answer")
    forge.is_down = False
    await chat.sees(CARD)
    await only(forge)
    assert len(forge.served("POST", "pulls")) == 1


@one_platform
async def test_one_that_is_open_is_adopted_and_nothing_is_overwritten(chat, forge, forged):
    me, push = chat.owner, f"git push -q {forge.clone_url(by=WRITER)} HEAD"
    await me.ask(f"echo 1 > a; git add a; git commit -qm Add; {push}")
    [branch] = {*await forge.branches()} - {"main"}
    await forge.open(branch, "Theirs", "Their words")
    await me.ask("echo 2 > a")
    await me.send("/pr")
    await chat.sees("is updated")
    pull = await only(forge)
    assert (pull.title, pull.body) == ("Theirs", "Their words")

    await me.ask("echo mine > a")
    theirs = await forge.push(branch, {"a": "theirs\n"})
    await me.send("/pr")
    await chat.sees("conflicts with what someone else pushed")
    assert (await only(forge)).commit == theirs


@one_platform
@pytest.mark.parametrize("ending", ["merge", "squash", "close"])
async def test_later_work_gets_a_pull_request_only_if_that_repeats_nothing(
    chat, forge, forged, git, ending
):
    await chat.owner.ask("echo 1 > a")
    await chat.owner.say("/pr")
    pull = await only(forge)
    await chat.owner.ask("echo 2 > b")
    await (forge.close(pull.number) if ending == "close" else forge.merge(pull.number, ending))
    await chat.sees("stays open")
    reply = await chat.owner.say("/pr")
    if ending == "merge":
        _, later = await forge.pull_requests()
        assert later.branch != pull.branch
        assert await log_of(git, chat, later, "%s") == "Update b"
        assert "already" in await chat.owner.say("/pr")
    else:
        assert pull.url in reply
        assert "Nothing was pushed" in reply
        assert (await only(forge)).commit == pull.commit


@one_platform
async def test_a_fork_of_the_session_has_its_own(chat, forge, forged, claude, model):
    claude["permissions"] = "auto"
    model.script("write one", Use("Bash", {"command": "echo 1 > a"}), Say("Wrote a."))
    model.script("write two", Use("Bash", {"command": "echo 2 > b"}), Say("Wrote b."))
    model.script("Write the title", Say("<title>Add files</title><body>They are new.</body>"))
    await chat.owner.ask("write one")
    await chat.owner.say("/pr")
    await chat.owner.send("/fork write two")
    await (await chat.sees("Wrote b.")).click("Pull request")
    await eventually(lambda: len(chat.having(CARD)) == 2)
    first, second = await forge.pull_requests()
    assert first.title == second.title == "Add files"
    assert first.branch != second.branch


async def test_a_review_opens_its_commit_without_its_private_task(
    chat, forge, forged, agent, git, tmp_path
):
    critic = Agent(chat, "critic", tmp_path)
    agent.does("echo 1 > new", writes("Add a file", "It is new."))
    critic.does(critic.approves)
    flow = await (await chat.owner.say("/review plan the layoffs")).click("Open pull request")
    await chat.sees(CARD)
    pull = await only(forge)
    await flow.until(pull.branch)
    assert pull.title == "Add a file"
    assert "layoffs" not in pull.body + await log_of(git, chat, pull) + agent.prompts[1]


@one_platform
async def test_a_released_job_still_runs(chat, forge, forged):
    await chat.owner.ask("echo 1 > a")
    await chat.gateway.stop("gateway")
    [(session, checkout)] = chat.gateway.select("id, checkout from sessions")
    place = Place("team", chat.owner.chat)
    job = {"type": "pull_request", "place": place, "host": "local", "session": session}
    job |= {"workspace": json.loads(checkout), "title": "Stored", "commit_message": None}
    [database] = chat.gateway.state_dir.glob("*.db")
    with closing(sqlite3.connect(database)) as db, db:
        row = "old", "pull_request", "pull_request", encode(job), chat.owner.id
        columns = "id, kind, lane, body, person, due_at, failures"
        db.execute(f"INSERT INTO jobs ({columns}) VALUES (?, ?, ?, ?, ?, 0, 0)", row)
    await chat.start()
    await chat.sees(CARD)
    assert (await only(forge)).title == "Stored"
    assert chat.gateway.select("opener from pull_requests") == [(chat.owner.id,)]
