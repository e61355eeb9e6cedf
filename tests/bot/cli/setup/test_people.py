import pytest

from bot.cli.setup.people import read_members, read_owners
from bot.cli.setup.platforms import guides
from connectors.guide import SetupError


@pytest.mark.parametrize(
    ("platform", "typed", "entries"),
    [
        ("slack", " Nobody. ", ""),
        ("slack", "n", ""),
        ("slack", "U01A,U02B; U01A and @W03C.", "U01A U02B W03C"),
        ("slack", "[\"U01A\", 'U02B']", "U01A U02B"),
        ("slack", "<@U01A|ann lee> <#C03STAFF|staff>", "U01A chat:C03STAFF"),
        ("slack", "<!subteam^S04DEVS|@devs>", "group:S04DEVS"),
        ("slack", "C03STAFF, S04DEVS", "chat:C03STAFF group:S04DEVS"),
        ("slack", "Channel: C03STAFF, Group : S04DEVS", "chat:C03STAFF group:S04DEVS"),
        ("slack", "https://acme.example/archives/C03STAFF", "chat:C03STAFF"),
        (
            "slack",
            'Ann Lee <a@example.com>; "Lee, Bo" <b@example.com>',
            "a@example.com b@example.com",
        ),
        ("slack", "U01A <a@example.com>", "U01A a@example.com"),
        ("slack", "<mailto:o'neil@example.com|o'neil@example.com>", "o'neil@example.com"),
        ("lark", "ou_1，ou_2、a@example.com；oc_3", "ou_1 ou_2 a@example.com chat:oc_3"),
        ("lark", "group：oc_3", "chat:oc_3"),
        ("telegram", "12 34", "12 34"),
    ],
)
def test_members_are_read_as_people_type_them(platform, typed, entries):
    assert read_members(typed, guides()[platform]) == entries.split()


@pytest.mark.parametrize(
    ("platform", "typed", "complaint"),
    [
        ("slack", "U01A, @ann", "Entry 2 is a name"),
        ("slack", "#general", "Entry 1 is a name"),
        ("slack", "chat:#general", "chat:ID"),
        ("slack", "everyone", "chat:ID"),
        ("slack", "xoxb-made-up", "is not understood"),
        ("lark", "group:devs", "is not understood"),
        ("telegram", "a@example.com", "a user id"),
    ],
)
def test_what_would_let_nobody_in_is_refused(platform, typed, complaint):
    with pytest.raises(SetupError, match=complaint) as caught:
        read_members(typed, guides()[platform])
    assert "made-up" not in str(caught.value)


def test_an_owner_is_a_person_and_a_member_written_by_hand_stays():
    slack = guides()["slack"]
    assert read_members("B05BOT, U01A", slack, present=["B05BOT"]) == ["B05BOT", "U01A"]
    assert read_owners("<@U01A>", slack) == ["U01A"]
    with pytest.raises(SetupError):
        read_owners("C03STAFF", slack)
