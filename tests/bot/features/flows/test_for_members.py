"""Flows that a member starts, with the default `sandbox`."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bot.link.peer import Peer
from bot.link.repository import Collect
from bot.testing.model import Say

pytestmark = pytest.mark.usefixtures("bubblewrap")


@pytest.fixture
async def registry(repository):
    """A server that `setup` and `check` need. Returns its entry for `network`."""

    async def serve(request):
        return web.Response(text="package")

    async with RawTestServer(serve) as server:
        repository.commit(**{".gitignore": "installed"})
        get, confined = f"curl -fs {server.make_url('/')}", "grep -q bwrap /proc/1/comm"
        repository.section["setup"] = f"{confined} && {get} > installed"
        repository.section["check"] = f"{confined} && {get} | cmp - installed && test -s new"
        yield f"127.0.0.1:{server.port}"


@pytest.mark.occasional
@pytest.mark.timeout(400)
@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "kimi", "gemini"])
async def test_real_agents_review_and_race(chat, repository, registry, use_agent, model, name):
    rig = use_agent(name)
    sandbox = True if chat.member == chat.owner else None  # The web chat has no members.
    settings = {"sandbox": sandbox, "network": [registry], "permissions": "auto"}
    chat.settings["agents"][name] |= settings
    approval = {"verdict": "approve", "summary": "Right."}
    model.script("You are the builder", rig.shell("cp installed new"), Say("Built."))
    model.script("Review commit", rig.ours("submit_review", approval), Say("Approved."))
    card = await chat.member.say("/review write the file")
    await card.until(f"{name} is reviewing")
    assert "check passed" in await card.until("yours to merge")
    await (await card.click("Merge")).until("Review: merged")
    assert repository.read("new") == "package"

    model.script("cue-race", rig.shell("echo raced > new"), Say("Raced."))
    card = await chat.member.say(f"/race --agents {name},{name} cue-race")
    await card.until("check passed")
    await (await card.click(f"Keep {name} 1")).until("Race: decided")
    command = next(span for span in card.text.split("`") if span[1:].startswith("merge"))
    card = await (await chat.member.say(command)).until("check passed")
    await (await card.click("Merge")).until("Merge: merged")
    assert repository.read("new") == "raced"


@pytest.mark.platforms("slack")
async def test_a_reviewer_is_confined_once_a_member_has_spoken_to_the_builder(
    chat, repository, maker, critic, gates
):
    chat.bot["members"] = []
    maker.section["sandbox"] = critic.section["sandbox"] = None
    maker.does("echo first > new; gate building", "true")
    critic.does(f"cat /proc/1/comm > {critic.folder}/first; {critic.approves}")
    gates.shut("building")
    card = await chat.owner.at(chat.group()).say("/review write", mention=True)
    await gates.reached("building")
    chat.bot["members"] = [chat.member.id]
    await chat.restart()
    thread = [m.thread for m in chat.stage.shown if "Working" in m.text][-1]
    await chat.member.at(chat.group(), thread).say("and more")
    gates.open("building")
    await card.until("yours to merge")
    assert (critic.folder / "first").read_text() == "bwrap\n"


@pytest.mark.platforms("slack")
@pytest.mark.occasional
async def test_a_reviewer_and_a_resolver_get_the_builders_large_files(
    chat, repository, git_lfs, maker, critic
):
    maker.section["sandbox"] = critic.section["sandbox"] = None
    maker.does(
        "git lfs track '*.big'; echo large > one.big; echo mine > readme",
        "cp one.big readme; git add readme",
    )
    critic.does(f"cp one.big {critic.folder}/reviewed; {critic.approves}")
    card = await (await chat.member.say("/review write")).until("yours to merge")
    assert (critic.folder / "reviewed").read_text() == "large\n"

    repository.commit(readme="theirs")
    await card.click("Merge")
    await (await (await chat.sees("yours to confirm")).click("Merge")).until("Merge: merged")
    assert repository.read("readme") == "large"


@pytest.mark.platforms("slack")
async def test_a_review_goes_on_if_its_builder_moves_in_while_its_work_is_collected(
    chat, repository, maker, critic, gates, monkeypatch
):
    request, is_ordered, is_moving = Peer.request, asyncio.Event(), asyncio.Event()

    async def overtaken(peer, name, call, *rest):
        if isinstance(getattr(call, "action", None), Collect):
            is_ordered.set()
            await is_moving.wait()
        return await request(peer, name, call, *rest)

    monkeypatch.setattr(Peer, "request", overtaken)
    chat.bot["members"] = []
    maker.section["sandbox"] = critic.section["sandbox"] = None
    maker.does("echo first > new", "true")
    critic.does(critic.approves)
    card = await chat.owner.at(chat.group()).say("/review write", mention=True)
    await is_ordered.wait()
    thread = (await chat.sees("1 file changed")).shown.thread
    await chat.owner.say(f"/member add @{chat.member.id}")
    gates.shut("for-each-ref")
    await chat.member.at(chat.group(), thread).say("and more")
    await gates.reached("for-each-ref")
    is_moving.set()
    await asyncio.sleep(0)
    gates.open("for-each-ref")
    await card.until("yours to merge")


@pytest.mark.platforms("slack")
async def test_an_owners_goal_in_a_group_is_confined_from_its_first_turn(chat, repository, maker):
    maker.section["sandbox"] = None
    maker.does(f"grep -q bwrap /proc/1/comm && {maker.calls('finish_goal', summary='Confined.')}")
    card = await chat.owner.at(chat.group()).say("/goal do it", mention=True)
    await card.until("Confined.")
