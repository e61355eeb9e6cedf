"""Rebinding a conversation of Kimi's changes nothing else, and follows no link."""

from bot.host.drivers.acp.flavours.kimi_runtimes import bind_to_terminal
from bot.host.drivers.base import Site
from bot.link.messages import AgentSpec

RECORDS = b"""{"type": "runtime.set_binding", "workspaceId": "wd", "runtimeId": "acp:ours"}
{"type":"turn.prompt","text":"runtime.set_binding"}
{"type":"runtime.set_binding","cut off"""


def test_only_the_conversations_own_bindings_change(tmp_path):
    folder = tmp_path / "sessions/wd"
    ours, other = (folder / name / "agents/main/wire.jsonl" for name in ("ours", "other"))
    for file in (ours, other):
        file.parent.mkdir(parents=True)
        file.write_bytes(RECORDS)
        file.chmod(0o600)
    (folder / "ours/agents/agent-0").symlink_to(other.parent)
    (folder / "ours/agents/agent-1").mkdir()
    (folder / "ours/agents/agent-1/wire.jsonl").symlink_to(other)
    (folder / "linked").symlink_to("other")

    agent = AgentSpec("acp", ("kimi",), {"KIMI_CODE_HOME": str(tmp_path)}, {})
    for conversation in ("ours", "linked", "ours/../other", str(folder / "other")):
        bind_to_terminal(conversation, Site(tmp_path, tmp_path / "records"), agent)
    assert ours.read_bytes() == RECORDS.replace(b"acp:ours", b"local")
    assert ours.stat().st_mode & 0o777 == 0o600
    assert other.read_bytes() == RECORDS
