import asyncio
import re
import sys

from bot.link.messages import Rules
from bot.link.reasons import DENIED_WITH_REASON
from bot.testing.agents.codex import CATALOGUE_MODEL, MCP_SERVER, patch, script, shell
from bot.testing.gateway import eventually
from bot.testing.model import Say, Use


async def test_a_command_is_shown_as_written_and_where_it_runs(codex, model):
    (codex.workspace / "a b").mkdir()
    quoted = "echo \"it's $HOME\" '!' \\\n `true` > 结果"
    model.script(
        "cue-run",
        shell(quoted),
        Use("exec_command", {"cmd": "truncate -s0 x", "workdir": "a b"}),
        shell("truncate -s0 x"),
    )
    codex.begin("cue-run", rules=Rules(allow=("truncate -s0 x",)))
    assert (await codex.decide()).body == quoted
    assert (await codex.decide(allow=False)).body == "cd 'a b' && truncate -s0 x"
    assert [step.state for step in (await codex.result()).steps] == ["done", "failed", "done"]
    assert (codex.workspace / "结果").exists()
    assert [*codex.workspace.rglob("x")] == [codex.workspace / "x"]


async def test_nothing_can_be_typed_into_an_allowed_shell(codex, model):
    model.script(
        "cue-terminal", Use("exec_command", {"cmd": "sh", "tty": True, "yield_time_ms": 250})
    )
    model.script("cue-pipe", Use("exec_command", {"cmd": "sh", "yield_time_ms": 250}))
    for cue in ("cue-terminal", "cue-pipe"):
        assert (await codex.run(cue, rules=Rules(allow=("sh",)))).text == "Finished."
        assert not re.search(r"running with session ID \d", model.heard(cue))


async def test_an_edit_shows_every_file_and_a_move_counts_at_both_ends(codex, model):
    for name in ("old", "gone"):
        (codex.workspace / name).write_text("before\n")
    move = "*** Update File: old\n*** Move to: {}\n@@\n-before\n+after"
    model.script(
        "cue-edit",
        patch(move.format("secret")),
        patch(move.format("new") + "\n*** Delete File: gone"),
    )
    codex.begin("cue-edit", rules=Rules(deny=("edit:secret",)))
    assert (await codex.decide()).body.splitlines() == [
        *("--- old", "+++ new", "@@ -1 +1 @@", "-before", "+after"),
        *("--- gone", "+++ /dev/null", "@@ -1 +0,0 @@", "-before"),
    ]
    await codex.result()
    assert [file.name for file in codex.workspace.glob("[a-z]*")] == ["new"]


async def test_a_tool_of_the_users_own_server_asks(codex, model):
    (program := codex.home / "server.py").write_text(MCP_SERVER)
    server = f'command = "{sys.executable}"\nargs = ["{program}"]\nrequired = true\n'
    codex.config.write_text(f"{codex.config.read_text()}[mcp_servers.mine]\n{server}")
    model.script("cue-mcp", *(Use("mcp__mine.launch", {"to": to}) for to in ("Mars", "Venus")))
    codex.begin("cue-mcp")
    asked = await codex.decide(allow=False, reason=f"{DENIED_WITH_REASON} Mars is too cold.")
    assert asked.title == "mcp__mine__launch"
    assert "Mars" in asked.body
    assert "Venus" in (await codex.decide()).body
    assert [step.state for step in (await codex.result()).steps] == ["failed", "done"]
    assert model.heard("cue-mcp").count("lift-off") == 1
    assert model.heard("Mars is too cold")


async def test_a_question_is_put_to_people(codex, model):
    options = [{"label": "Tea", "description": "hot"}, {"label": "Juice", "description": "cold"}]
    question = {"id": "drink", "header": "Drink", "question": "Which?", "options": options}
    model.script("cue-ask", Use("message_user.request_user_input", {"questions": [question]}))
    codex.begin("cue-ask")
    asked = await codex.decide(answers=("plain water",))
    assert (asked.body, asked.options) == ("Which?\nTea: hot\nJuice: cold", ("Tea", "Juice"))
    await codex.result()
    assert "plain water" in model.heard("cue-ask")


async def test_a_catalogue_model_asks_from_code_and_hears_early_and_late_replies(codex, model):
    await codex.launch(model=CATALOGUE_MODEL)
    code = script('text(await tools.exec_command({cmd: "touch made"}))')
    ask = Use(
        "request_user_input_async", {"questions": [{"title": "Which?", "options": ["A", "B"]}]}
    )
    model.script("cue-early", code, ask, Say("Meanwhile", asyncio.Event()))
    model.script("answer: A", Say("A it is."))
    codex.begin("cue-early")
    assert (await codex.decide()).body == "touch made"
    await eventually(lambda: "Meanwhile" in codex.turn.preview().text)
    assert (await codex.decide(answers=("A",))).options == ("A", "B")
    assert (await codex.result()).text == "Meanwhile\n\nA it is."
    assert (codex.workspace / "made").exists()

    model.script("cue-late", ask, Say("Tell me."))
    model.script("answer: B", Say("B it is."))
    codex.begin("cue-late")
    await eventually(lambda: "Tell me." in codex.turn.preview().text)
    await eventually(lambda: codex.completed_turns() == 2)
    await codex.decide(answers=("B",))
    assert (await codex.result()).text == "Tell me.\n\nB it is."
