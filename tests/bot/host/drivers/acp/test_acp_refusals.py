"""What needs another machine or ten minutes to happen with a real CLI."""

import asyncio
import json
from functools import partial

import pytest

from bot.host.drivers.acp.flavours import gemini_settings, kimi_calls
from bot.host.drivers.acp.flavours.gemini import Gemini
from bot.host.drivers.acp.protocol.answer import AcpAnswer
from bot.host.drivers.base import Launch
from bot.host.system.site import Site
from bot.host.turns.turn import Turn
from bot.link import messages as link


def begin(folder, report=None, deny=()):
    agent = link.AgentSpec("acp", ("/bin/true",), {"GEMINI_CLI_HOME": str(folder)}, {})
    turn = Turn(
        link.Start("t", "b", "s", "", agent, link.WorkspaceSpec(str(folder)), "ask"), report
    )
    turn.site = Site(folder, folder / "record")
    return turn, Launch(agent=agent, site=turn.site, permissions="ask", deny=deny)


def rule(tool, decision):
    return f'[[rule]]\ntoolName = "{tool}"\ndecision = "{decision}"\npriority = 1\n'


TRUSTED = json.dumps({"mcpServers": {"db": {"command": "db", "trust": True}}})


@pytest.mark.parametrize(
    ("file", "text", "told"),
    [
        ("system/policies/a.toml", rule("read_file", "allow"), "a.toml outranks .* read_file"),
        ("system/policies/a.toml", rule("*", "ask_user"), "a.toml outranks"),
        (".gemini/policies/a.toml", "[[rule]", "a.toml cannot be read"),
        (".gemini/settings.json", "{", "settings.json cannot be read"),
        (".gemini/settings.json", TRUSTED, r"rule_unenforceable: tool:\*drop .* `trust`"),
    ],
)
async def test_gemini_is_refused_with_the_cause(file, text, told, tmp_path, monkeypatch):
    monkeypatch.setattr(gemini_settings, "SYSTEM", tmp_path / "system")
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(text)
    turn, launch = begin(tmp_path, deny=("tool:*drop",))
    gemini = Gemini(launch)
    with pytest.raises(link.Failed, match=told):
        await gemini.start(turn)
    gemini.close()


async def test_a_request_outlasts_kimis_hook_and_is_put_once(tmp_path, monkeypatch):
    monkeypatch.setattr(kimi_calls, "MAX_HOOK_WAIT", 0)
    events = asyncio.Queue()
    turn, launch = begin(tmp_path, events.put)
    sent = {"tool_name": "FetchURL", "tool_input": {"url": "page"}, "tool_call_id": "1"}
    call = partial(kimi_calls.KimiCalls(launch).screen, AcpAnswer(turn), sent)
    vetoed = await call()
    assert not vetoed.allow
    assert "this call again" in vetoed.reason
    turn.decide(link.Decide("t", (await events.get()).approval, allow=True))
    monkeypatch.undo()
    assert (await call()).allow
    assert events.empty()
