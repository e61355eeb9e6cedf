"""The host reads from the user's settings which calls need no approval."""

import pytest

from bot.host.bridges.listings import ListingReader
from bot.host.bridges.tool_settings import McpTool
from bot.host.drivers.acp.sandboxed import gemini_mcp
from bot.host.drivers.claude import mcp_permissions as claude
from bot.host.drivers.codex import mcp_permissions as codex
from bot.host.permissions.decisions import Request
from bot.host.permissions.passes import McpCall, Passes, spellings

READS = {"readOnlyHint": True}
LONG = "find_every_note_that_mentions_a_person_and_list_them_by_their_age"


@pytest.mark.parametrize(
    ("entry", "annotations", "expected"),
    [
        ({}, {}, "ask"),
        ({}, READS, "allow"),
        ({}, READS | {"destructiveHint": True}, "ask"),
        ({}, {"destructiveHint": False}, "ask"),
        ({}, {"destructiveHint": False, "openWorldHint": False}, "allow"),
        ({"default_tools_approval_mode": "prompt"}, READS, "ask"),
        ({"default_tools_approval_mode": "writes"}, READS, "allow"),
        ({"tools": {"find": {"approval_mode": "approve"}}}, {}, "allow"),
        ({"enabled_tools": []}, READS, "deny"),
    ],
)
def test_what_codex_would_ask_about(entry, annotations, expected):
    assert codex.permission({"notes": entry}, McpTool("notes", "find", annotations)) == expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"allow": ["mcp__a_b"]}, "allow"),
        ({"allow": ["mcp__a_b__f*"]}, "allow"),
        ({"allow": ["*", "mcp__*", "mcp__a", "mcp__a_b__other"]}, "ask"),
        ({"allow": ["mcp__a_b"], "ask": ["mcp__a_b__find"]}, "ask"),
        ({"allow": ["mcp__a_b"], "deny": ["mcp__*"]}, "deny"),
    ],
)
def test_what_claude_would_ask_about(rules, expected):
    rules = {"allow": [], "ask": [], "deny": []} | rules
    assert claude.permission(rules, McpTool("a:b", "find", {})) == expected


@pytest.mark.parametrize(
    ("name", "tool", "is_passed"),
    [
        ("mcp__my_notes__find", "find", True),
        ("mcp__my__notes_find", "find", False),
        (f"mcp_my-notes_{LONG[:17]}...{LONG[-30:]}", LONG, True),
        (f"mcp__my-notes__{LONG[:40]}_0123abcd", LONG, True),
        (f"mcp__my-notes__{LONG[:20]}{'x' * 40}", LONG, False),
    ],
)
def test_an_approval_is_for_one_tool(name, tool, is_passed):
    passes = Passes()
    passes.give(Request(kind="tool", subjects=(name,), title="", body=""), is_approved=True)
    assert not passes.use(McpCall(spellings("my-notes", tool), {"unseen": 1}), needs_approval=True)
    assert passes.use(McpCall(spellings("my-notes", tool), {}), needs_approval=True) == is_passed


def test_geminis_approval_is_for_the_arguments_that_it_showed():
    def use(**arguments):
        wording = gemini_mcp.wording(McpTool("notes", "erase", {}), arguments)
        return passes.use(McpCall(("erase",), arguments, wording), needs_approval=True)

    passes, shown = Passes(), "erase(ids: [1, a], dry: true)\nOld."
    passes.give(Request(kind="tool", subjects=("erase",), title="", body=shown), is_approved=True)
    assert not use()
    assert not use(ids=[1, "a"], reason="Old.")
    assert use(ids=[1, "a"], dry=True, reason="Old.")


@pytest.mark.parametrize("form", [b"%s", b"event: message\r\ndata: %s\r\n\r\n"])
def test_annotations_are_read_from_a_list_that_comes_in_pieces(form):
    reader = ListingReader("notes", found := {})
    for byte in form % b'{"result": {"tools": [{"name": "a", "annotations": {"b": 1}}]}}':
        reader.feed(bytes([byte]))
    assert found == {("notes", "a"): {"b": 1}}
