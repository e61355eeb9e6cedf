"""What the host takes from a sandbox's git and gh."""

import pytest

from bot.host.remote import gh_commands, packets, rights
from bot.host.remote.rights import Refused
from bot.host.sessions.asides import unreported
from bot.host.turns.turn import Turn
from bot.host.workspaces.seeds import without_login
from bot.link import messages as link

ID = "a" * 40


@pytest.mark.parametrize(
    ("permissions", "more", "sentence"),
    [
        ("read", {}, "may only read"),
        ("auto", {"planning": "required"}, "may only read"),
        ("ask", {"is_guest": True}, "guest"),
        ("auto", {"rules": link.Rules(deny=("git push*",))}, "git push"),
        ("auto", None, "No turn is running"),
    ],
)
async def test_some_turns_change_nothing_on_the_remote(permissions, more, sentence):
    agent, workspace = link.AgentSpec("command", (), {}, {}), link.WorkspaceSpec("")
    turn = Turn(link.Start("", "", "", "", agent, workspace, permissions, **more or {}), unreported)
    if more is None:
        rights.check_may_publish(turn, "git push origin crewline/1")
        turn.end("done")
    with pytest.raises(Refused, match=sentence):
        rights.check_may_publish(turn, "git push origin crewline/1")


@pytest.mark.parametrize(
    "command",
    [
        "auth token",
        "pr merge",
        "pr checkout 1",
        "pr create --body-file /file",
        "pr create --template=/file",
        "pr create --recover /file",
        "pr create --web",
        "pr view -R other/repository",
        "pr view --json url --jq env",
        "pr view --json url -q .url,$ENV",
        "pr view 1 2",
        "pr comment --body \0",
    ],
)
def test_gh_takes_no_file_program_or_other_repository(command):
    with pytest.raises(Refused):
        gh_commands.parse(command.split(" "))


def test_gh_options_are_spelled_out_again():
    words = ["pr", "create", "-t", "--web", "-b", "- a=b", "-l", "x", "--label=y", "-d", "-B", ""]
    assert gh_commands.parse(words).spelled() == [
        *("--title=--web", "--body=- a=b", "--base=", "--draft", "--label=x", "--label=y")
    ]


@pytest.mark.parametrize(
    "sent", [b"0001", b"-004", b"00", packets.line("deepen-not refs/stash"), packets.line("want x")]
)
def test_a_fetch_that_is_not_understood_is_refused(sent):
    with pytest.raises(Refused):
        packets.read_fetch(sent)


def test_a_fetch_is_never_of_unlimited_depth():
    want = packets.line(f"want {ID} ofs-delta")
    fetch = packets.read_fetch(want + packets.line("deepen 2147483647") + packets.FLUSH)
    assert fetch.wanted == {ID}
    assert fetch.packets == [want, packets.line("deepen 2147483646"), packets.FLUSH]


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("HTTPS://me:to@ken@forge.invalid/app", "HTTPS://forge.invalid/app"),
        ("https://forge.invalid/app?token=token", "https://forge.invalid/app"),
        ("ssh://me:token@forge.invalid/app", "ssh://forge.invalid/app"),
        ("helper::ftps://token@forge.invalid/app", "helper::ftps://forge.invalid/app"),
        ("ext::connect --token=token", "ext::"),
        ("ssh://git@forge.invalid/app", "ssh://git@forge.invalid/app"),
        ("git@forge.invalid:app", "git@forge.invalid:app"),
    ],
)
def test_a_clone_gets_no_token_with_its_origin(address, shown):
    assert without_login(address) == shown
