"""POST /api/turns, and what follows from it."""

import asyncio
import io

import pytest

from bot.core.api_tokens import new_token
from bot.features.triggers.api import MAX_BODY, TURNS_PER_MINUTE
from bot.testing.model import Say

on_slack = pytest.mark.platforms("slack")


@pytest.mark.every_platform
async def test_a_turn_is_answered_to_the_caller_and_in_the_chat(chat, outside):
    token = await outside.token()
    status, turn = await outside.ask(token, "echo $((6 * 7))")
    assert (status, turn["state"], turn["answer"]) == (200, "done", "42")
    opening, card = await chat.sees("with the token ci"), await chat.sees("42")
    assert "echo $((6 * 7))" in opening
    has_threads = chat.stage.platform != "web"
    assert card.shown.chat == outside.chat
    assert card.shown.thread == (opening.shown.id if has_threads else None)

    _, second = await outside.ask(token, "echo oops >&2; exit 3", session=turn["session"])
    assert (second["session"], second["thread"]) == (turn["session"], card.shown.thread)
    assert second["failure"] == {
        "kind": "exit",
        "message": "The agent ended with exit status 3.",
        "output": "oops\n",
    }


async def test_the_longest_answer_reaches_the_caller_whole(outside):
    token = await outside.token()
    _, turn = await outside.ask(token, "yes 注意 | tr -d '\\n' | head -c 12000000")
    assert turn["answer"].count("注意") == len(turn["answer"]) / 2 == 2_000_000


async def test_a_caller_polls_and_cancels_only_its_own_turn(chat, outside):
    token, other = await outside.token(), await outside.token("other")
    status, turn = await outside.ask(token, "echo $((1 + 1))gun; sleep 600", wait=0)
    path = outside.headers["Location"]
    assert (status, turn["finished"]) == (202, False)
    card = await chat.sees("2gun")
    assert (await outside.call("GET", f"{path}?wait=0.01", token))[1]["state"] == "running"
    assert (await outside.call("GET", path, other))[0] == 404
    assert (await outside.call("POST", f"{path}/cancel", other))[0] == 404
    status, turn = await outside.call("POST", f"{path}/cancel?wait=30", token)
    assert (status, turn["state"]) == (200, "stopped")
    await card.until("Stopped by token:ci")


@on_slack
async def test_a_request_that_waits_for_a_job_ends_with_its_waking(chat, outside, latch):
    chat.use_puppet()
    chat.settings["agents"]["puppet"]["permissions"] = "auto"
    token, order = await outside.token(), f'call start_job {{"command": "{latch.wait}; rm go"}}'
    for is_cancelled in (False, True):
        await outside.ask(token, order, wait=0)
        path = outside.headers["Location"]
        await chat.sees("Waiting in the background")
        assert (await outside.call("GET", path, token))[1]["state"] == "running"
        if is_cancelled:
            assert (await outside.call("POST", f"{path}/cancel", token))[1]["state"] == "withdrawn"
            await chat.sees("Stopped in the background")
        else:
            latch.open()
            await (await chat.sees("has ended with")).until_done()
            assert "exit status 0" in (await outside.call("GET", path, token))[1]["answer"]


@on_slack
async def test_one_key_runs_once_across_a_race_and_a_restart(chat, outside, workspace, latch):
    token, text = await outside.token(), f"echo ran >> runs; echo $((1 + 1))gun; {latch.wait}"
    racing = asyncio.gather(*(outside.ask(token, text, key="build-7") for _ in range(3)))
    await chat.sees("2gun")
    await chat.restart()
    answers = await racing
    assert [status for status, _ in answers] == [202] * 3
    latch.open()
    status, turn = await outside.ask(token, text, key="build-7")
    assert (status, {answer["id"] for _, answer in answers}) == (200, {turn["id"]})
    assert (await outside.ask(token, "echo another", key="build-7"))[0] == 409
    assert (workspace / "runs").read_text() == "ran\n"


@on_slack
async def test_a_scope_holds_also_in_a_session_that_is_there_already(chat, outside, workspace):
    agents = chat.settings["agents"]
    agents |= {"other": agents["sh"], "shell": {"permissions": "auto"}}
    theirs = await chat.owner.ask("true")
    token = await outside.token(agents=("other",), permissions="ask")
    anywhere = await outside.token("any", chats=())
    here = await outside.token("dm", chats=(theirs.shown.chat,), agents=("other",))
    for who, fields in (
        (token, {"chat": theirs.shown.chat}),
        (token, {"bot": "web"}),
        (token, {"agent": "sh"}),
        (token, {"permissions": "read"}),
        (here, {"session": "chat"}),
        (anywhere, {"agent": "shell"}),
    ):
        assert (await outside.ask(who, "touch made", **fields))[0] == 403, fields
    _, elsewhere = await outside.ask(anywhere, "true")
    assert (elsewhere["bot"], elsewhere["chat"]) == ("web", "api")
    assert (await outside.ask(token, "touch made", session=elsewhere["session"]))[0] == 403

    asking = asyncio.create_task(outside.ask(token, "touch made", permissions="auto"))
    await (await chat.sees("Permission needed")).click("Deny")
    _, turn = await asking
    assert (turn["agent"], turn["state"]) == ("other", "stopped")
    assert not (workspace / "made").exists()


@on_slack
async def test_what_is_refused_stores_nothing(chat, outside, stored):
    token, expired = await outside.token(), await outside.token("old", expires="0s")
    routes = ("POST", ""), ("GET", "/x"), ("POST", "/x/cancel"), ("GET", ""), ("DELETE", "/x")
    for method, path in routes:
        for wrong in (None, "wrong", "令牌", new_token(), expired):
            assert (await outside.call(method, f"/api/turns{path}", wrong))[0] == 401
    assert (await outside.call("GET", "/api/chats", token))[0] == 401
    for body in (b"{", b"[]", b"\xff", b'{"text": 1}', b'{"text": "x", "data": ' + b"[" * 10**5):
        assert (await outside.call("POST", "/api/turns", token, data=body))[0] == 400
    for fields in (
        {"txet": "x"},
        {"wait": "soon"},
        {"key": "k" * 201},
        {"agent": "nobody"},
        {"workspace": "nowhere"},
        {"session": "none"},
        {"thread": "~"},
        {"data": "for a command"},
    ):
        assert (await outside.ask(token, "true", **fields))[0] == 400, fields
    assert (await outside.ask(token, " "))[0] == 400
    assert (await outside.ask(token, "x" * 300_000, key="k"))[0] == 413
    huge = io.BytesIO(bytes(MAX_BODY + 1))
    assert (await outside.call("POST", "/api/turns", token, data=huge))[0] == 413
    for table in ("turns", "sessions", "outbox", "trigger_receipts", "jobs"):
        assert not stored(f"* FROM {table}")
    assert token.encode() not in b"".join(
        path.read_bytes() for path in chat.gateway.state_dir.glob("crewline.db*")
    )


@on_slack
async def test_a_flood_locks_out_nobody_but_the_token_that_sends_it(outside, stored):
    token, other = await outside.token(), await outside.token("other")
    wrong = asyncio.gather(*(outside.ask(new_token(), "true") for _ in range(100)))
    for _ in range(TURNS_PER_MINUTE):
        assert (await outside.ask(token, "true", key="one"))[0] == 200
    assert {status for status, _ in await wrong} == {401}
    assert (await outside.ask(token, "true"))[0] == 429
    assert 0 < int(outside.headers["Retry-After"]) <= 60
    assert len(stored("* FROM turns")) == 1
    proxied = {"Host": "crewline.example.com"}
    status, _ = await outside.call("POST", "/api/turns", other, headers=proxied, json={"text": ":"})
    assert status == 202


@on_slack
@pytest.mark.usefixtures("claude")
async def test_data_reaches_a_coding_agent_apart_from_the_request(outside, model):
    model.script("Explain this log", Say("It ran out of disk."))
    _, turn = await outside.ask(await outside.token(), "Explain this log", data="ENOSPC")
    assert turn["answer"] == "It ran out of disk."
    assert turn["tokens"]
    assert '<untrusted-data>\\n\\"ENOSPC\\"\\n</untrusted-data>' in model.heard("Explain this log")
