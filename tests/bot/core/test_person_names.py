import pytest

from bot.testing import eventually

pytestmark = pytest.mark.platforms("slack", "lark", "telegram")  # The web chat has one user.


def plain(card):
    return card.text.replace("\\", "")


async def until_stored(chat, *people):
    await eventually(lambda: {*zip(people)} <= {*chat.gateway.select("person FROM person_names")})


@pytest.fixture
def dana(chat):
    chat.bot["members"].append((dana := chat.person("Dana")).id)
    return dana


@pytest.mark.every_platform
async def test_people_go_by_name_also_after_a_restart_when_the_platform_will_not_tell(chat, dana):
    await dana.ask("true")
    await dana.say("/status")
    await chat.owner.say(f"/budget @{dana.id} $5")
    await until_stored(chat, dana.id, chat.owner.id)
    chat.simulator.lasting_faults[dana.id] = "server_error"
    await chat.restart()
    for command in ("/usage", "/audit", "/budget"):
        said = plain(await chat.owner.say(command))
        assert "Dana" in said
        assert dana.id not in said
        assert chat.owner.id not in said
    chat.simulator.lasting_faults.clear()
    assert f"Dana `{dana.id}`" in plain(await chat.owner.say("/who"))


@pytest.mark.platforms("slack", "lark")  # Telegram names a person only in their own messages.
async def test_those_who_spoke_before_names_were_stored_are_named_at_a_start(chat, sql):
    chat.bot["members"].remove(chat.member.id)
    await chat.owner.say(f"/member add {chat.member.id}")
    await chat.member.ask("true")
    await chat.gateway.stop("gateway")
    sql("DELETE FROM person_names")
    await chat.start()
    await until_stored(chat, chat.member.id)
    assert "| member |" in plain(await chat.owner.say("/usage"))


async def test_two_people_of_one_name_are_told_apart(chat, dana, sql):
    await dana.say("/status")
    await chat.member.say("/status")
    await until_stored(chat, dana.id, chat.member.id)
    await chat.gateway.stop("gateway")
    sql("UPDATE person_names SET name = 'Dana' WHERE name = 'member'")
    await chat.start()
    said = plain(await chat.owner.say("/audit"))
    assert f"Dana ({dana.id})" in said
    assert f"Dana ({chat.member.id})" in said
