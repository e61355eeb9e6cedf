"""Each flow, with the gateway or the host killed in the middle of every one of its states."""

import os
import signal

import pytest

from bot.testing.gateway import eventually, is_running

pytestmark = [pytest.mark.platforms("slack"), pytest.mark.timeout(300)]

SURVEYING = "--end-of-options"
"""A word that git is first given while a flow looks at the repository."""


class Killer:
    """Holds a flow at one gate after another, and kills at each."""

    def __init__(self, chat, gates, victim):
        self._chat, self._gates, self._victim = chat, gates, victim
        self._held = None

    async def start(self):
        await self._chat.start(as_process=self._victim == "gateway")

    def next_is(self, gate):
        self._gates.shut(gate)
        self.release()
        self._held = gate

    def release(self):
        if self._held:
            self._gates.open(self._held)
        self._held = None

    async def kill(self):
        gateway = self._chat.gateway
        if self._victim == "gateway":
            await gateway.signal(signal.SIGKILL)
            await self.start()
        else:
            os.kill(dead := gateway.host_pid, signal.SIGKILL)
            await eventually(lambda: gateway.host_pid not in (None, dead))

    async def in_state(self, card, status):
        """A turn that dies with its host waits for a person. All else goes on by itself."""
        waiting = await self._gates.reached(self._held)
        await card.until(status)
        await self.kill()
        if self._victim == "host" and self._held != "read-tree":
            await eventually(lambda: not is_running(waiting))
            if " is " in status:
                await (await card.until("was interrupted")).click("Continue")
            await self._gates.reached(self._held, besides=waiting)

    async def through(self, card, *states):
        for gate, status in states:
            if gate != self._held:
                self.next_is(gate)
            await self.in_state(card, status)
        self.release()

    async def landing(self, card):
        await card.until("yours to")
        await self.kill()
        self.next_is("read-tree")
        await self.through(await card.click("Merge"), ("read-tree", "moving the branch"))
        await card.until(": merged")

    def turns(self, *scripts):
        return [script for script in scripts for _ in range(2 if self._victim == "host" else 1)]


@pytest.fixture(params=["gateway", "host"])
def killer(request, chat, gates):
    return Killer(chat, gates, request.param)


async def test_review(chat, repository, maker, critic, killer):
    repository.section["check"] = "gate check; true"
    builds = killer.turns(
        "gate build && echo 1 >> new", f"gate fix && echo 2 >> new; {maker.answers()}"
    )
    reviews = killer.turns(f"{critic.objects()}; gate review")
    maker.does(*builds)
    critic.does(*reviews, critic.approves)
    await killer.start()
    killer.next_is(SURVEYING)
    card = await chat.owner.say("/review write")
    await killer.through(
        card,
        (SURVEYING, "looking at the repository"),
        ("build", "maker is building"),
        ("--stat=64", "collecting"),
        ("check", "running the check"),
        ("--detach", "preparing the reviewer"),
        ("review", "critic is reviewing"),
        ("--stat=64", "counting the verdict"),
        ("fix", "maker is answering"),
    )
    await killer.landing(card)
    await repository.until_tidy()
    assert not repository.git("status", "--porcelain")
    assert "Round 2 of 3" in card
    assert repository.read("new") == "1\n2"
    assert (len(maker.prompts), len(critic.prompts)) == (len(builds), len(reviews) + 1)
    assert len(chat.having("Review:")) == 1


async def test_a_pull_request(chat, repository, maker, critic, killer, tmp_path):
    repository.git("init", "-q", "--bare", origin := tmp_path / "origin")
    repository.git("remote", "add", "origin", origin)
    (tmp_path / "gates/gh").write_text("#!/bin/sh\necho https://example.com/1")
    (tmp_path / "gates/gh").chmod(0o755)
    maker.does("echo 1 > new")
    critic.does(critic.approves)
    await killer.start()
    killer.next_is("push")
    card = await (await chat.owner.say("/review write")).click("Open pull request")
    await killer.through(card, ("push", "pushing"))
    await card.until("https://example.com/1")
    await eventually(lambda: len(repository.ours) == 1)
    assert repository.git("show", f"{repository.ours[0]}:new", inside=origin) == "1"


async def test_race(chat, repository, maker, critic, killer):
    repository.section["check"] = "gate check; true"
    builds = killer.turns("gate build && echo 1 >> new")
    maker.does(*builds)
    critic.does("true")
    await killer.start()
    killer.next_is(SURVEYING)
    card = await chat.owner.say("/race write")
    await killer.in_state(card, "looking at the repository")
    killer.next_is("build")
    await card.until("changed nothing")
    states = ("build", "maker is building"), ("--stat=64", "collecting"), ("check", "the check")
    await killer.through(card, *states)
    await card.until("pick one")
    await killer.kill()
    killer.next_is("-D")
    await killer.through(await card.click("Keep maker"), ("-D", "decided"))
    await eventually(lambda: len(repository.ours) == 1)
    assert repository.git("show", f"{repository.ours[0]}:new") == "1"
    assert (len(maker.prompts), len(critic.prompts)) == (len(builds), 1)


async def test_merge(chat, repository, maker, killer):
    repository.section |= {"check": "gate check; ls mended", "worktrees": True}
    work = killer.turns("gate resolve && echo both > readme", "gate mend && touch mended")
    maker.does("echo one > readme; git commit -qam One", *work)
    await killer.start()
    await chat.owner.ask("begin")
    before = repository.commit(readme="two")
    repository.branch("other", other="other")
    first = await (await chat.owner.say("/merge other")).until("the check fails")
    killer.next_is(SURVEYING)
    card = await chat.owner.say("/merge")
    await killer.through(card, (SURVEYING, "looking at"), ("--stat=64", "reading the branches"))
    await card.until("waiting for an earlier")
    await killer.kill()
    killer.next_is("merge")
    await first.click("Stop")
    await killer.through(
        card,
        ("merge", "merging in"),
        ("resolve", "maker is resolving"),
        ("--stat=64", "collecting"),
        ("check", "running the check"),
    )
    killer.next_is("mend")
    await killer.through(await card.click("Have it fixed"), ("mend", "maker is making"))
    await card.until("yours to confirm")
    assert repository.head == before
    await killer.landing(card)
    await chat.owner.send("/close")
    await repository.until_tidy()
    assert repository.read("readme") == "both"
    assert not repository.git("status", "--porcelain")
    assert len(maker.prompts) == len(work) + 1


async def test_dispatch(chat, repository, maker, critic, killer):
    repository.section["worktrees"] = False  # Making the caller's would stop at the first gate.
    builds = killer.turns("gate build && echo 1 >> new")
    maker.does(maker.calls("dispatch", agent="critic", task="write"), "echo woken")
    critic.does(*builds)
    await killer.start()
    await chat.owner.say("/team add critic")
    killer.next_is(SURVEYING)
    await chat.owner.send("begin")
    card = await chat.sees("Subtask:")
    await killer.through(
        card,
        (SURVEYING, "looking at the repository"),
        ("build", "critic is working"),
        ("--stat=64", "collecting"),
    )
    await card.until("Subtask: finished")
    await (await chat.sees("woken")).until_done()
    [branch] = repository.ours
    assert repository.git("show", f"{branch}:new") == "1"
    assert repository.git("rev-parse", branch) in maker.prompts[1]
    assert (len(maker.prompts), len(critic.prompts)) == (2, len(builds))
    assert len(chat.having("Subtask:")) == 1


async def test_goal(chat, repository, maker, killer):
    chat.settings["flows"] = {"max_goal_rounds": 4}
    repository.section["check"] = "gate check; true"
    asks = maker.calls("finish_goal", summary="Which?", needs_person=True)
    last = killer.turns(f"gate round && {maker.calls('finish_goal', summary='All of it.')}")
    turns = asks, "echo heard", *["true"] * 3, *last
    maker.does(*turns)
    await killer.start()
    card = await (await chat.owner.say("/goal tidy")).until("needs a person")
    await killer.kill()
    await chat.owner.send("that one")
    await card.until("making no progress")
    await killer.kill()
    await (await card.click("Resume")).until("out of rounds")
    await killer.kill()
    await chat.owner.send("/goal pause")
    await card.until("Goal: paused")
    await killer.kill()
    killer.next_is("round")
    await card.click("Resume")
    await killer.through(card, ("round", "maker is working"), ("check", "running the check"))
    await card.until("Goal: reached")
    assert "round 5 of 8" in card
    assert len(maker.prompts) == len(turns)
