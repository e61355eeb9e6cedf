"""What a request to write a file shows."""

import pytest

from bot.host.drivers import diffs
from bot.host.system.site import Site
from bot.host.turns.turn import Turn
from bot.link import messages as link

NO_NEWLINE = "\\ No newline at end of file"


@pytest.fixture
async def turn(tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    agent, rules = link.AgentSpec("claude", (), {}, {}), link.Rules(deny=("read:secret",))
    start = link.Start(
        "t", "b", "s", "", agent, link.WorkspaceSpec(str(folder)), "ask", rules=rules
    )
    turn = Turn(start, None)
    turn.site = Site(folder, tmp_path / "records")
    return turn


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("a\r\nb\r\n", "a\r\nc\r\n", [" a", "-b", "+c"]),
        ("a\r\n", "a\n", ["\\ The line ends change from CRLF to LF.", "-a␍", "+a"]),
        ("a\nb\r\n", "a\r\nb\n", ["-a", "-b␍", "+a␍", "+b"]),
        ("a\n", "a", ["-a", "+a", NO_NEWLINE]),
        ("a", "a\n", ["-a", NO_NEWLINE, "+a"]),
        ("a\nb\n", "a\rb\n", ["-a", "-b", "+a␍b"]),
        ("a\nb\n", "a\fb\n", ["-a", "-b", "+a\fb"]),
    ],
)
async def test_every_change_of_a_line_end_shows(turn, old, new, shown):
    (turn.site.folder / "f").write_bytes(old.encode())
    lines = (await diffs.for_write(turn, "f", new)).split("\n")
    assert [line for line in lines[2:] if not line.startswith("@@")] == shown


@pytest.mark.parametrize(
    ("path", "content", "reason"),
    [
        ("../outside", b"hidden", "is outside the workspace"),
        ("large", b"hidden\n" * diffs.MAX_COMPARED, "is too large to compare"),
        ("secret", b"hidden", "this turn may not read it"),
        ("latin", b"hidden \xe9", "is not UTF-8 text"),
    ],
    ids=["outside", "large", "secret", "latin"],
)
async def test_a_file_that_cannot_be_shown_does_not_look_new(turn, path, content, reason):
    assert "exists" not in await diffs.for_write(turn, path, "new\n")
    (turn.site.folder / path).write_bytes(content)
    body, before = await diffs.for_write(turn, path, "new\n"), await diffs.snapshot(turn, path)
    assert f"This file exists, and {reason}." in body
    assert body.endswith("\n+new")
    assert "hidden" not in body
    assert before == await diffs.snapshot(turn, path)
    (turn.site.folder / path).write_bytes(content + b"more")
    assert before != await diffs.snapshot(turn, path)
