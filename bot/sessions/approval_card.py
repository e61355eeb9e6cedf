"""The part of a turn's card that asks something of people, and tells what they answered."""

from collections.abc import Sequence
from dataclasses import replace

from bot.base.codec import decode
from bot.base.translations import Translator, one_line
from bot.core.delivery.pending_message import File
from bot.core.delivery.split import beginning
from bot.core.posts import mention
from connectors.base import Limits
from connectors.card import MAX_BUTTONS, MAX_LABEL, Button, Card, Note, Quote
from storage.tables import Approval

MAX_VERDICTS = 3
MAX_OPTIONS = MAX_BUTTONS - 2


def options_of(question: Approval) -> list[str]:
    return decode(question.options or b"[]", list[str])


def answers_of(question: Approval) -> list[str]:
    return decode(question.answers or b"[]", list[str])


def subject_of(approval: Approval) -> str:
    return approval.title if approval.language in ("diff", "json") else approval.body[:300]


def decided(approvals: Sequence[Approval]) -> list[Approval]:
    """The approvals whose verdict is worth showing."""
    return [
        approval
        for approval in approvals
        if approval.verdict not in ("pending", "dropped", "passed")
    ]


def verdicts(approvals: Sequence[Approval], i18n: Translator) -> tuple[Note, ...]:
    return tuple(
        i18n.note(
            f"{'question' if approval.is_question else 'approval'}.{_entry_for(approval)}",
            **({"reason": approval.reason} if approval.reason else {}),
            who=mention(approval.decided_by or ""),
            what=one_line(", ".join(answers_of(approval)) or subject_of(approval), 80),
        )
        for approval in decided(approvals)[-MAX_VERDICTS:]
    )


def _entry_for(approval: Approval) -> str:
    return "with_reason" if approval.reason else approval.verdict


def with_request(
    card: Card, pending: Sequence[Approval], deadline: Note, i18n: Translator, limits: Limits
) -> tuple[Card, File | None]:
    """Add the oldest pending request to a card. One that is too long also comes as a file."""
    request, file = pending[0], None
    kind = "question" if request.is_question else "approval"
    long_options = (f"- {option}" for option in options_of(request) if len(option) > MAX_LABEL - 2)
    body = "\n".join((request.body, *long_options))
    shown = beginning(body, limits, limits.text_size)
    notes = [*card.notes, deadline]
    if shown != body:
        file = File("request.txt", body.encode())
        notes.append(i18n.note("approval.in_file", name=file.name))
    if len(pending) > 1:
        notes.append(i18n.note("approval.more", count=len(pending) - 1))
    title = i18n.plain(f"{kind}.title", title=one_line(request.title, 200))
    buttons = _choices(request, i18n) if request.is_question else _verdict_buttons(request, i18n)
    quote = Quote(title=title, body=shown, language=request.language)
    return replace(card, quote=quote, notes=tuple(notes), buttons=(*buttons, *card.buttons)), file


def _verdict_buttons(request: Approval, i18n: Translator) -> list[Button]:
    always = Button(label=i18n.plain("button.always_allow"), action=f"always:{request.id}")
    return [
        Button(label=i18n.plain("button.allow"), action=f"allow:{request.id}", style="primary"),
        *([always] if request.rule else []),
        Button(label=i18n.plain("button.deny"), action=f"deny:{request.id}", style="danger"),
    ]


def _choices(question: Approval, i18n: Translator) -> list[Button]:
    chosen, buttons = answers_of(question), []
    for number, option in enumerate(options_of(question)[:MAX_OPTIONS]):
        box = ("☑ " if option in chosen else "☐ ") if question.is_multiple else ""
        label = one_line(box + option, MAX_LABEL) or "…"
        buttons.append(Button(label=label, action=f"answer:{question.id}:{number}"))
    if question.is_multiple and chosen:
        action = f"answer:{question.id}:done"
        buttons.append(Button(label=i18n.plain("button.submit"), action=action, style="primary"))
    return buttons
