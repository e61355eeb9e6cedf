"""Moves a conversation of Kimi's between ACP and a terminal. Everything here blocks.

The records of each agent in a conversation bind its tools to a runtime: `local`, or `acp:ID`,
which exists only over ACP and has us write the files. Kimi rebinds only its main agent, and only
to ACP. We change the records instead of adding one, since Kimi's `/undo` drops the latest.
"""

import json
from functools import partial

from bot.host.drivers import lines
from bot.host.drivers.acp.traits import KIMI_FOLDER
from bot.host.drivers.base import Site
from bot.host.drivers.transfers import MAX_SIZE, tree_of
from bot.link.messages import AgentSpec, Failed

_BINDING = "runtime.set_binding"


def bind_to_terminal(conversation: str, site: Site, agent: AgentSpec) -> None:
    """Without this, every tool that needs a file or a shell fails in a terminal."""
    _bind(conversation, site, agent, "local", "*/wire.jsonl")


def bind_subagents_to_acp(conversation: str, site: Site, agent: AgentSpec) -> None:
    """Without this, a subagent that is resumed after a terminal would write files unasked."""
    _bind(conversation, site, agent, f"acp:{conversation}", "agent-*/wire.jsonl")


def _bind(conversation: str, site: Site, agent: AgentSpec, runtime: str, pattern: str) -> None:
    sessions = tree_of(KIMI_FOLDER, site, agent.env, "sessions")
    try:
        for workspace in sessions.path.glob("*"):
            agents = sessions / workspace.name / conversation / "agents"
            for name in agents.files():
                if name.match(pattern):
                    agents.edit(name, partial(_rebound, runtime), limit=MAX_SIZE)
    except OSError as error:
        problem = f"Its conversation could not be updated: {error}"
        raise Failed("cannot_start", agent.command[0], problem) from error


def _rebound(runtime: str, records: bytes) -> bytes:
    def rebound(line: bytes) -> bytes:
        for record in lines.parse([line] if _BINDING.encode() in line else []):
            if record.get("type") == _BINDING and record.get("runtimeId") != runtime:
                return json.dumps(record | {"runtimeId": runtime}).encode()
        return line

    return b"\n".join(map(rebound, records.split(b"\n")))
