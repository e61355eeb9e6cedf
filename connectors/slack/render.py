"""A card as a message's blocks and the text of its notification."""

import re
from collections.abc import Iterator, Sequence

from connectors.base import Limits, Rate
from connectors.card import Button, Card, Note, Quote, Step
from connectors.model import Person
from connectors.slack import answer, mrkdwn
from connectors.slack.blocks import (
    bold,
    mention,
    plain,
    preformatted,
    rich_text,
    section,
    small_print,
    words,
)
from connectors.slack.content import Json

LIMITS = Limits(
    # Slack refuses a message at about 13,000 characters, and the rest of a card can take 5,700.
    text_size=7_000,
    measure=answer.measure,
    tables=10,
    edit_interval=1.0,
    command_prefix="!",  # Its clients send no message that starts with a slash.
    rates=(
        Rate("post", "chat", 5, 5.5),  # Slack allows one a second, with short bursts
        Rate("edit", "bot", 48, 61),  # of 50
        Rate("upload", "bot", 90, 60),  # of 100 for each of an upload's methods
        Rate("react", "bot", 48, 60),  # of 50
        Rate("unreact", "bot", 19, 62),  # of 20
        Rate("read", "bot", 48, 60),  # of 50
        Rate("status", "bot", 500, 60),  # of 600
    ),
)
NOTIFICATION_LENGTH = 200
NOTIFICATION_PARTS = 100
BUTTONS_IN_A_ROW = 5
"""Slack's clients fold away the rest of a block's buttons."""
TASK_TITLE_LENGTH = 250

_TONES = {"neutral": "", "busy": "⏳ ", "attention": "✋ ", "success": "✅ ", "failure": "❌ "}
_STEPS = {"running": "▸", "done": "✓", "failed": "✗"}
_TASK_STATUSES = {"running": "in_progress", "done": "complete", "failed": "error"}
_USER_ID = re.compile(r"[UW]\w+")


def message(card: Card, *, with_plan: bool = False) -> Json:
    """The arguments of a post or an edit that say what it shows."""
    if card.is_plain:
        return {"text": mrkdwn.escape(card.text) or "…", "mrkdwn": False}
    return {"text": notification(card), "blocks": blocks(card, with_plan=with_plan)}


def blocks(card: Card, *, with_plan: bool = False) -> list[Json]:
    # Slack keeps a message's old blocks when an edit brings none.
    return list(_blocks(card, with_plan)) or [small_print("…")]


def notification(card: Card) -> str:
    """The notes that call on someone, then the card's gist. A cut never drops a mention."""
    calls = filter(_is_a_call, card.notes)
    parts = [part for note in calls for part in (*_parts(note), " ")][:NOTIFICATION_PARTS]
    text, room = "", NOTIFICATION_LENGTH
    for part in (*parts, _gist(card)):
        if isinstance(part, Person):
            text += f"<@{part.id}>"
        else:
            kept = re.sub(r"\s+", " ", part)[:room]
            text += mrkdwn.escape(kept)
            room -= len(kept)
    return text.strip() or "…"


def _blocks(card: Card, with_plan: bool) -> Iterator[Json]:
    if card.status and card.status.label:
        yield small_print(_TONES[card.status.tone] + card.status.label)
    if card.steps and with_plan:
        yield _plan(card.steps)
    elif card.steps:
        yield small_print("\n".join(f"{_STEPS[step.state]} {step.title}" for step in card.steps))
    yield from answer.blocks(card.text)
    # These two share a block, since the answer leaves only eight for the rest of a card.
    notes = (section(*map(_element, parts)) for note in card.notes if (parts := _parts(note)))
    if below := [*(_quote(card.quote) if card.quote else ()), *notes]:
        yield rich_text(*below)
    buttons = [_button(*numbered) for numbered in enumerate(card.buttons)]
    for start in range(0, len(buttons), BUTTONS_IN_A_ROW):
        yield {"type": "actions", "elements": buttons[start : start + BUTTONS_IN_A_ROW]}
    if card.footer:
        yield small_print(card.footer)


def _plan(steps: Sequence[Step]) -> Json:
    tasks = [
        {
            "type": "task_card",
            "task_id": f"step-{number}",
            "title": _task_title(step),
            "status": _TASK_STATUSES[step.state],
        }
        for number, step in enumerate(steps)
    ]
    # A folded plan shows only its title, so that says what is going on now.
    latest = next((step for step in reversed(steps) if step.state == "running"), steps[-1])
    return {"type": "plan", "title": _task_title(latest), "tasks": tasks}


def _task_title(step: Step) -> str:
    is_long = len(step.title) > TASK_TITLE_LENGTH
    return step.title[: TASK_TITLE_LENGTH - 1] + "…" if is_long else step.title.strip() or "…"


def _quote(quote: Quote) -> Iterator[Json]:
    if quote.title:
        yield section(bold(quote.title))
    if quote.body:
        yield preformatted(quote.body)


def _parts(note: Note) -> Note:
    # Slack refuses empty text, and a mention of anything but a user, such as a webhook.
    return tuple(
        part.handle if isinstance(part, Person) and not _USER_ID.fullmatch(part.id) else part
        for part in note
        if part
    )


def _is_a_call(note: Note) -> bool:
    return any(isinstance(part, Person) for part in note)


def _element(part: str | Person) -> Json:
    return mention(part.id) if isinstance(part, Person) else words(part)


def _button(index: int, button: Button) -> Json:
    element = {
        "type": "button",
        "action_id": f"button-{index}",
        "text": plain(button.label),
        "value": button.action,
    }
    return element if button.style == "default" else element | {"style": button.style}


def _gist(card: Card) -> str:
    candidates = (
        card.text,
        card.quote.title if card.quote else "",
        *("".join(map(str, note)) for note in card.notes if not _is_a_call(note)),
        card.status.label if card.status else "",
        card.footer,
    )
    return next(filter(None, map(str.strip, candidates)), "")
