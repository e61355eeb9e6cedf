"""Facts that an agent proposes."""

import copy
import json
import re

import pytest

from bot.features.memory import proposals
from bot.testing.model import Use


def call(text):
    return f"call remember {json.dumps({'text': text})}"


async def proposed(chat, actor, text, **how):
    before = len(chat.having("Remember this?"))
    await actor.send(call(text), **how)
    cards = await chat.stage.until(lambda: chat.having("Remember this?")[before:])
    await chat.stage.until(lambda: len(chat.having("Nothing is remembered yet")) > before)
    return type(await chat.sees("Remember this?"))(actor, cards[0])


@pytest.mark.every_platform
async def test_a_proposal_is_kept_once_and_only_when_it_is_confirmed(chat, given, stored):
    owner, text = chat.owner, "Deploy with *make ship* & tell @everyone"
    card = await proposed(chat, owner, f"{text}\u200b")
    assert text in card
    assert not card.shown.mentions
    assert "already proposed" in await owner.ask(call(text))
    assert await given(owner) == []
    await chat.restart()
    await card.click("Remember")
    await card.until("remembered as #1")
    assert "No such proposal" in await owner.say("/memory confirm")
    assert await given(owner) == [text]
    assert "proposed by puppet" in await owner.say("/memory")
    assert "already remembered" in await owner.ask(call(text))

    second, third = [await proposed(chat, owner, text) for text in ("second", "third")]
    assert "Add the id" in await owner.say("/memory confirm")
    assert "Dismissed" in await owner.say(re.search(r".memory dismiss \w+", second.text)[0])
    await second.until("dismissed this")
    assert "#2" in await owner.say("/memory confirm")
    await third.until("remembered as #2")
    assert stored("text FROM facts") == [(text,), ("third",)]


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_only_a_member_of_its_chat_answers_and_two_presses_keep_one(chat, given, stored):
    group = chat.group()
    await chat.owner.say(f"/grant {chat.stranger.id}")
    card = await proposed(chat, chat.owner.at(group), "swordfish", mention=True)
    await card.click("Remember", by=chat.stranger)
    await chat.sees("member role")
    short_id = re.search(r"memory confirm (\w+)", card.text)[1]
    assert "No such proposal" in await chat.member.say(f"/memory confirm {short_id}")
    as_it_was = copy.deepcopy(card.shown)
    await card.click("Remember", by=chat.member)
    await chat.stage.click(chat.owner.id, as_it_was, "Remember")
    await chat.sees("answered already")
    assert stored("text, author FROM facts") == [("swordfish", chat.member.id)]


@pytest.mark.platforms("web")
async def test_proposals_are_bounded_and_expire(chat, claude, model, monkeypatch, stored):
    def uses(*texts):
        return (Use("mcp__crewline__remember", {"text": text}) for text in texts)

    monkeypatch.setattr(proposals, "MAX_WAITING", 4)
    model.script("first", *uses("x" * 501, "a", "b", "c", "d"))
    model.script("second", *uses("e", "f"))
    await chat.owner.ask("first")
    assert "may have 500" in model.heard("A turn may propose 3")
    await chat.owner.ask("second")
    assert len(stored("* FROM jobs WHERE kind = 'fact_proposal'")) == 4

    monkeypatch.setattr(proposals, "LIFETIME", 0)
    monkeypatch.setattr(proposals, "MAX_WAITING", 5)
    model.script("third", *uses("g"))
    await chat.owner.ask("third")
    assert not (await chat.sees("Nobody confirmed")).buttons
    assert not stored("* FROM facts")
