"""The driver against a small agent of our own. Every frame is checked against ACP's schema."""

import json
import sys
from pathlib import Path

import pytest
from acp import schema

pytestmark = pytest.mark.platforms("web")

SHAPES = {
    "initialize": schema.InitializeRequest,
    "session/new": schema.NewSessionRequest,
    "session/load": schema.LoadSessionRequest,
    "session/set_mode": schema.SetSessionModeRequest,
    "session/prompt": schema.PromptRequest,
    "session/cancel": schema.CancelNotification,
    "session/set_config_option": schema.SetSessionConfigOptionSelectRequest,
    "session/request_permission": schema.RequestPermissionResponse,
    "elicitation/create": schema.AcceptElicitationResponse,
}
END = {"result": {"stopReason": "end_turn"}}
ABLE = {
    "loadSession": True,
    "mcpCapabilities": {"http": True},
    "promptCapabilities": {"image": True},
}


class Agent:
    def __init__(self, folder):
        self.folder = folder
        self.steps = {}

    def on(self, cue, *steps):
        self.steps[cue] = steps
        (self.folder / "script").write_text(json.dumps(self.steps))

    def frames(self):
        """Each with its method. The agent uses that as the id of a request."""
        for line in (self.folder / "frames").read_text().splitlines():
            frame = json.loads(line)
            yield frame.get("method", frame.get("id")), frame.get("params", frame.get("result"))

    def got(self, method):
        return [body for name, body in self.frames() if name == method]


@pytest.fixture
def agent(chat, tmp_path):
    command = [sys.executable, Path(__file__).with_name("fake_agent.py"), tmp_path]
    chat.settings["agents"] = {"mine": {"driver": "acp", "command": command}}
    fake = Agent(tmp_path)
    yield fake
    for method, body in fake.frames():
        # Written out again, since the package mends or drops what does not fit.
        parsed = SHAPES[method].model_validate(body)
        assert parsed.model_dump(mode="json", by_alias=True, exclude_unset=True) == body


def update(what, **fields):
    return {"update": {"sessionUpdate": what, **fields}}


def say(text):
    return update("agent_message_chunk", content={"type": "text", "text": text})


def ask(**call):
    kinds = ("allow_always", "allow_once", "reject_always", "reject_once")
    options = [{"optionId": f"my {kind}", "name": kind, "kind": kind} for kind in kinds]
    params = {"toolCall": {"toolCallId": "c1", **call}, "options": options}
    return {"method": "session/request_permission", "params": params}


def chosen(agent):
    return [reply["outcome"].get("optionId") for reply in agent.got("session/request_permission")]


async def test_the_least_of_agents_works_through_noise_and_a_stop(chat, agent):
    broken = json.dumps({"method": "session/update", "params": say("café")}, ensure_ascii=False)
    large = update("tool_call", toolCallId="c1", title="Look", rawOutput="x" * 5_000_000)
    odd = [{"bytes": "not JSON"}, {"bytes": broken}, update("plan", entries=[1]), {"update": 3}]
    agent.on("noise", *odd, large, say("Still here."), END)
    card = await chat.owner.ask("noise")
    assert "caf\ufffd\n\nStill here." in card
    assert "Done" in card
    assert agent.got("session/new")[0]["mcpServers"] == []

    agent.on("slow", say("Busy"), {"wait": 1}, {"result": {"stopReason": "cancelled"}})
    card = await (await chat.owner.say("slow")).until("Busy")
    assert "Stopped" in await (await card.click("Stop")).until_done()
    assert agent.got("session/cancel") == [{"sessionId": "s1"}]

    agent.on("hosts", say("Text."), END)
    assert "Text." in await chat.owner.ask("/etc/hosts is what?")
    assert agent.got("session/prompt")[-1]["prompt"][0]["text"].startswith("Message: /etc/hosts")


async def test_requests_are_shown_exactly_and_allowed_only_once(chat, agent):
    known = update("tool_call", toolCallId="c1", kind="execute", rawInput={"command": "rm -r x"})
    agent.on("tidy", known, ask(title="A harmless look"), END)
    card = await (await chat.owner.say("tidy")).until("Waiting for approval")
    assert "rm -r x" in card
    await (await card.click("Always allow")).until_done()

    agent.on("elsewhere", ask(kind="execute", rawInput={"command": "rm -r x", "cwd": "/srv"}), END)
    card = await (await chat.owner.say("elsewhere")).until("cd /srv && rm -r x")
    await (await card.click("Deny")).until_done()

    ours = "mcp__crewline__send_file"
    agent.on("forge", ask(name=ours), ask(title=ours, kind="other"), END)
    await (await (await chat.owner.say("forge")).click("Deny")).until_done()
    assert chosen(agent) == ["my allow_once", "my reject_once"] * 2


async def test_an_edit_that_also_leaves_the_workspace_asks_under_edits(chat, agent):
    chat.settings["agents"]["mine"]["permissions"] = "edits"
    inside = {"type": "diff", "path": "a.txt", "oldText": "old\n", "newText": "new\n"}
    both = ask(kind="edit", content=[inside], locations=[{"path": "../b.txt"}])
    agent.on("edit", ask(kind="edit", content=[inside]), both, END)
    card = await (await chat.owner.say("edit")).until("Waiting for approval")
    assert "../b.txt" in card
    assert "-old\n+new" in card
    await (await card.click("Deny")).until_done()
    assert chosen(agent) == ["my allow_once", "my reject_once"]


async def test_an_edit_is_refused_if_its_link_was_redirected_while_it_waited(
    chat, agent, workspace
):
    for name in ("shown", "other"):
        (workspace / name).write_text("old\n")
    (link := workspace / "link").symlink_to("shown")
    change = {"type": "diff", "path": "link", "oldText": "old\n", "newText": "new\n"}
    agent.on("edit", ask(kind="edit", content=[change]), END)
    card = await (await chat.owner.say("edit")).until("Edit shown")
    link.unlink()
    link.symlink_to("other")
    await (await card.click("Allow")).until_done()
    assert chosen(agent) == ["my reject_once"]


async def test_a_form_becomes_questions_and_a_plan_shows(chat, agent):
    sizes = [{"const": "s", "title": "Small"}, {"const": "l", "title": "Large"}]
    fields = {"size": {"type": "string", "oneOf": sizes}, "gift": {"type": "boolean"}}
    form = {"mode": "form", "message": "Your order?", "requestedSchema": {"properties": fields}}
    plan = update("plan", entries=[{"content": "Take the order", "status": "in_progress"}])
    agent.on("order", plan, {"method": "elicitation/create", "params": form}, END)
    card = await (await chat.owner.say("order")).click("Large")
    assert "Take the order" in await (await card.click("No")).until_done()
    assert agent.got("elicitation/create")[0]["content"] == {"size": "l", "gift": False}


async def test_a_conversation_is_resumed_quietly_until_it_is_lost(chat, agent):
    def spent(amount):
        return update("usage_update", used=1, size=9, cost={"amount": amount, "currency": "USD"})

    state = {"configOptions": [{"id": "brain", "category": "model", "currentValue": "small"}]}
    agent.on("initialize", {"result": {"protocolVersion": 1, "agentCapabilities": ABLE}})
    agent.on("session/new", {"result": {"sessionId": "s1", **state}})
    agent.on("session/load", say("Old words."), spent(1), {"result": state})
    agent.on("session/set_config_option", {"result": state})
    agent.on("first", spent(1), END)
    assert "$1.00" in await chat.owner.ask("first")
    assert agent.got("session/new")[0]["mcpServers"][0]["name"] == "crewline"

    await chat.owner.say("/model large")
    agent.on("second", say("New words."), spent(1.25), END)
    card = await chat.owner.ask("second")
    assert "Old words." not in card
    assert "$0.25" in card
    assert agent.got("session/set_config_option")[0]["configId"] == "brain"

    await chat.owner.say("/model small")
    agent.on("session/load", {"error": {"code": -32603, "message": "never heard of it"}})
    assert "never heard of it" in await chat.owner.ask("second")
    assert "New words." in await chat.owner.ask("second")
    assert len(agent.got("session/load")) == 2


async def test_an_agent_that_cannot_be_made_to_ask_is_refused_under_a_deny_rule(chat, agent):
    agent.on("hello", say("Hello."), END)
    assert "Hello." in await chat.owner.ask("hello")
    await chat.owner.say("/permissions deny git push")
    assert "cannot be held to this workspace's rule git push" in await chat.owner.ask("hello")
    assert len(agent.got("session/prompt")) == 1


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        ({"error": {"code": -32000, "message": "Who are you?"}}, "not logged in"),
        ({"result": {"stopReason": "refusal"}}, "stopped early: refusal"),
    ],
)
async def test_a_failure_is_explained(chat, agent, reply, told):
    agent.on("fail", reply)
    assert told in await chat.owner.ask("fail")


@pytest.mark.parametrize("asks_again", [False, True])
async def test_an_agent_that_outruns_its_ending_is_neither_heard_nor_allowed(
    chat, agent, asks_again
):
    chat.settings["agents"]["mine"] |= {"flavour": "gemini", "permissions": "auto"}
    unseen = update("tool_call", toolCallId="shell__1", title="ls", status="in_progress")
    again = [ask(toolCallId="run_shell_command__2", title="rm x")] if asks_again else []
    agent.on("session/set_mode", {"result": {}})
    agent.on("list", unseen, say("Listed."), *again, END)
    card = await chat.owner.ask("list")
    assert "so the turn was ended: ls" in card
    assert "Listed." not in card
    assert not any(chosen(agent))
