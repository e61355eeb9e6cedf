"""Lists that come in pages, and reads of a part of a file."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from acp import schema

from bot.host.drivers.acp.protocol import files
from bot.host.drivers.acp.protocol.session import AcpSession
from bot.host.drivers.jsonrpc import RpcError
from bot.host.system.site import Site

ABLE = {"sessionCapabilities": {"resume": {}, "fork": {}, "list": {}}}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, tmp_path / "record")


def page(site, name, cursor=None):
    listed = {"sessions": [{"sessionId": name, "cwd": str(site.folder)}], "nextCursor": cursor}
    schema.ListSessionsResponse.model_validate(listed)
    return [{"result": listed}]


async def fork(site, conversation, pages):
    script = {
        "initialize": [{"result": {"protocolVersion": 1, "agentCapabilities": ABLE}}],
        "session/fork": [{"result": {"sessionId": "the copy"}}],
    }
    (site.folder / "script").write_text(json.dumps(script | pages))
    program = sys.executable, str(Path(__file__).with_name("fake_agent.py")), str(site.folder)
    session = AcpSession(
        SimpleNamespace(site=site, tools=None), await site.start(program, {}), None
    )
    remembered = []

    async def remember(name):
        remembered.append(name)

    turn = SimpleNamespace(is_fork=True, resume=conversation, remember=remember)
    try:
        await session.open(turn, serves_files=False, resets_model=False)
    finally:
        await session.peer.close()
    return remembered


async def test_a_conversation_on_a_later_page_can_be_forked(site):
    pages = {"session/list": page(site, "a", "2"), "2": page(site, "b", "3"), "3": page(site, "c")}
    assert await fork(site, "c", pages) == ["the copy"]


async def test_a_list_without_an_end_is_given_up(site):
    with pytest.raises(RpcError, match="more than 1,000 pages"):
        await fork(site, "c", {"session/list": page(site, "a", "2"), "2": page(site, "b", "2")})


@pytest.mark.parametrize(
    ("asked", "content"),
    [
        ({}, "a\r\nb\u2028\nc\nd"),
        ({"line": None, "limit": None}, "a\r\nb\u2028\nc\nd"),
        ({"line": 2, "limit": 2}, "b\u2028\nc\n"),
        ({"line": 3}, "c\nd"),
        ({"line": 0, "limit": 1}, "a\r\n"),
        ({"line": 4, "limit": 9}, "d"),
        ({"line": 9}, ""),
        ({"limit": 0}, ""),
        ({"line": "2; exit 1", "limit": -1}, "a\r\nb\u2028\nc\nd"),
    ],
)
async def test_a_read_gives_the_lines_that_were_asked_for(site, asked, content):
    (file := site.folder / "a.txt").write_bytes("a\r\nb\u2028\nc\nd".encode())
    assert await files.serve_read(site, {"path": str(file), **asked}) == {"content": content}


async def test_a_part_of_a_file_can_be_read_although_the_whole_is_too_large(site, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE", 10)
    (file := site.folder / "a.txt").write_text("a line\n" * 9)
    assert await files.read(site, str(file), line=5, limit=1) == "a line\n"
    with pytest.raises(RpcError, match="over the limit"):
        await files.read(site, str(file))
