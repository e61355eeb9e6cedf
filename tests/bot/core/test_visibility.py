"""Who can read a chat, and who a person is in a commit."""

import pytest

from bot.config.bots import BotConfig
from bot.core import visibility
from bot.core.gateway import Gateway
from bot.core.identities import identity_of
from bot.core.places import Place
from connectors.model import Person

pytestmark = pytest.mark.every_platform


@pytest.fixture
def running(monkeypatch):
    """Returns the gateway that runs in this process."""
    seen, transact = [None], Gateway.transact

    def spy(gateway, decide):
        seen[0] = gateway
        return transact(gateway, decide)

    monkeypatch.setattr(Gateway, "transact", spy)
    return lambda: seen[0]


async def identity(gateway, person):
    [bot] = gateway.bots
    return await gateway.transact(lambda tx: identity_of(tx, bot, person.id))


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_chat_is_seen_by_its_people_and_if_public_by_colleagues(chat, running):
    stage, owner, member = chat.simulator, Person(id=chat.owner.id), Person(id=chat.member.id)
    group = stage.group("plans", [owner.id])
    if stage.platform == "telegram":
        stage.world.chat(int(group)).left.add(int(member.id))
    await chat.owner.ask("true")
    first = await chat.owner.at(group).send("true", mention=True)
    gateway, thread = running(), Place("team", group, first)
    assert (await visibility.link_to(gateway, thread)).startswith("https://")

    for is_public in (False, True):
        stage.set_public(group, is_public)
        assert await visibility.is_public(gateway, thread) == is_public
        assert await visibility.can_see(gateway, thread, owner)
        assert await visibility.can_see(gateway, thread, member) == is_public
    assert not await visibility.can_see(gateway, thread, Person(id=member.id, is_external=True))
    if stage.platform == "slack":
        stage.workspace.users[member.id].is_restricted = True
        assert not await visibility.can_see(gateway, thread, member)

    for direct in Place("team", chat.owner.chat), Place("team", owner.id, to_person=True):
        assert not await visibility.is_public(gateway, direct)
        assert await visibility.can_see(gateway, direct, owner)
        assert not await visibility.can_see(gateway, direct, member)


@pytest.mark.platforms("slack", "lark")
async def test_what_the_platform_will_not_say_is_private(chat, running):
    group = chat.group()
    chat.simulator.set_public(group, True)
    if chat.simulator.platform == "slack":
        for method in "conversations.info", "conversations.members":
            chat.simulator.withhold(method, "channels:read")
    else:
        chat.simulator.tenant.scopes -= {"im:chat:read", "im:chat.members:read"}
    await chat.owner.ask("true")
    for place in Place("team", group), Place("removed", group):
        assert not await visibility.is_public(running(), place)
        assert not await visibility.can_see(running(), place, Person(id=chat.owner.id))
    assert await visibility.link_to(running(), Place("removed", group)) is None


@pytest.mark.platforms("web")
async def test_the_web_chat_is_private_and_its_link_holds_no_token(chat, running):
    chat.bot["authors"] = {"you": ' "Lee, Dana"  <1+dana@users.noreply.example.com> '}
    await chat.owner.ask("true")
    gateway, place = running(), Place("web", chat.owner.chat)
    link = f"{gateway.server.local_url}/#chat={chat.owner.chat}"
    assert await visibility.link_to(gateway, place) == link
    assert not await visibility.is_public(gateway, place)
    assert await visibility.can_see(gateway, place, Person(id="you"))
    expected = "Lee, Dana", "1+dana@users.noreply.example.com"
    assert await identity(gateway, chat.owner) == expected


@pytest.mark.platforms("slack", "lark")
async def test_an_address_is_known_at_the_first_turn_and_authors_wins(chat, running, sql):
    group, dana = chat.group(), chat.person("dana")
    chat.bot["members"].append(f"chat:{chat.simulator.group('staff', [dana.id])}")
    chat.bot["authors"] = {chat.owner.id: "Olga <olga@noreply.example.com>"}
    await dana.at(group).ask("true", mention=True)
    assert await identity(running(), dana) == ("dana", "dana@example.com")
    assert await identity(running(), chat.owner) == ("Olga", "olga@noreply.example.com")

    await chat.gateway.stop("gateway")
    sql("UPDATE person_names SET email = NULL")  # As an earlier release stored them.
    await chat.start()
    await dana.ask("true")
    assert await identity(running(), dana) == ("dana", "dana@example.com")


@pytest.mark.platforms("lark")
async def test_without_the_scope_only_a_listed_address_is_known(chat, running):
    chat.simulator.tenant.scopes.remove("contact:user.email:readonly")
    dana = chat.person("dana")
    chat.bot["members"].append("dana@example.com")
    await dana.ask("true")
    await chat.member.ask("true")
    assert await identity(running(), dana) == ("dana", "dana@example.com")
    assert await identity(running(), chat.member) == ("member", None)


@pytest.mark.parametrize("author", ["dana@example.com", "<a@b.c>", "Dana", "A\nB <a@b.c>", ["x"]])
def test_an_author_needs_a_name_and_an_address(author):
    with pytest.raises(ValueError, match="write a name and an address"):
        BotConfig.model_validate({"platform": "web", "authors": {"you": author}})
