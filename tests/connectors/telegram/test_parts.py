"""Several messages that are one act of a person's."""

import asyncio

import pytest

from bot.testing.gateway import eventually
from connectors.telegram import parts

FIRST, SECOND = "a" * 2829, "b" * 2062


@pytest.fixture
def say(telegram, ann, group):
    return lambda text, **fields: telegram.write(ann, group, {"text": text, **fields})


@pytest.fixture
def forward(telegram, ann, group):
    return lambda text: telegram.forward(ann, group, telegram.person("bob"), {"text": text})


def heard(recorder):
    return [(event.text, *(quote.text for quote in event.quoted)) for event in recorder.events]


async def test_a_paste_that_was_cut_at_a_line_is_one_message(telegram, hear, recorder):
    message = await hear(f"@crewline_bot {FIRST}\n{SECOND}")
    assert len(telegram.world.chats[int(message.chat)].messages) == 2
    assert heard(recorder) == [(f"{FIRST}\n{SECOND}",)]
    assert message.mentions_bot


async def test_what_would_have_fitted_in_one_message_was_not_cut(
    telegram, listening, recorder, say
):
    await telegram.emit(say(FIRST), say("/stop"), say("one"), say("two"))
    assert heard(recorder) == [(FIRST,), ("/stop",), ("one",), ("two",)]


async def test_a_comment_and_its_forwards_are_one_message(
    telegram, listening, recorder, say, forward
):
    await telegram.emit(say("why?"), forward("x"), forward("y"), say("later"))
    await telegram.emit(forward("z"), say("and this?"))
    assert heard(recorder) == [("why?", "x", "y"), ("later",), ("and this?", "z")]


async def test_a_forward_joins_no_command_no_old_text_and_nobody_elses(
    telegram, listening, recorder, say, forward, group
):
    others = telegram.write(telegram.person("cat"), group, {"text": "hm"})
    await telegram.emit(say("/new"), forward("x"))
    await telegram.emit(say("old", date=5), others, forward("y"))
    assert heard(recorder) == [("/new",), ("", "x"), ("old",), ("hm",), ("", "y")]


@pytest.mark.parametrize("is_paste", [True, False])
async def test_a_part_that_comes_in_a_later_poll_is_joined_and_nothing_is_confirmed_before(
    telegram, listening, recorder, say, forward, monkeypatch, is_paste
):
    monkeypatch.setattr(parts, "COMMENT_SECONDS" if not is_paste else "PART_SECONDS", 1)
    await telegram.until(lambda: telegram.updates.poll)
    [first] = telegram.updates.add(say(FIRST if is_paste else "why?"))
    await telegram.until(lambda: not telegram.updates.poll)
    assert (telegram.updates.pending, recorder.events) == ([first], [])
    await telegram.emit(say(SECOND) if is_paste else forward("x"))
    assert heard(recorder) == [(f"{FIRST}\n{SECOND}",) if is_paste else ("why?", "x")]


async def test_a_part_is_not_lost_by_joining_one_that_was_stored_but_not_confirmed(
    telegram, listening, connect, listen, recorder, say, forward, monkeypatch
):
    accept = recorder.accept

    async def accept_and_stop(event):
        await accept(event)
        listening.cancel()

    monkeypatch.setattr(recorder, "accept", accept_and_stop)
    telegram.updates.add(say("why?"))
    await asyncio.wait([listening])
    monkeypatch.setattr(recorder, "accept", accept)
    telegram.updates.add(forward("x"))
    assert len(telegram.updates.pending) == 2
    await listen(connect())
    await telegram.until(lambda: not telegram.updates.pending)
    assert heard(recorder) == [("why?",), ("", "x")]


async def test_a_wait_holds_up_nothing_that_came_before(
    telegram, listening, recorder, say, monkeypatch
):
    monkeypatch.setattr(parts, "PART_SECONDS", 600)
    _, long = telegram.updates.add(say("/stop"), say(FIRST))
    await eventually(lambda: telegram.updates.pending == [long])
    assert heard(recorder) == [("/stop",)]


async def test_an_edit_or_a_reply_to_a_later_part_is_about_the_whole(telegram, hear, recorder):
    whole = await hear(f"{FIRST}\n{SECOND}")
    chat, _, number = whole.id.partition(".")
    await telegram.edit(second := f"{chat}.{int(number) + 1}", "@crewline_bot fix it")
    edited = recorder.events[-1].message
    assert (edited.id, edited.text, edited.mentions_bot) == (whole.id, f"{FIRST}\nfix it", True)
    assert (await hear("and?", thread=second)).thread == whole.id
