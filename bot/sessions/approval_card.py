"""The part of a turn's card that asks something of people, and tells what they answered."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from bot.base.codec import decode
from bot.base.translations import Translator, one_line
from bot.core.delivery.pending_message import File
from bot.core.delivery.split import beginning
from bot.core.posts import mention
from connectors.base import Limits
from connectors.card import MAX_BUTTONS, MAX_LABEL, MAX_NOTES, Button, Card, Note, Quote
from storage.tables import Approval, Turn
from storage.tables.askers import AskerKind, Origin

MAX_VERDICTS = 3
MAX_OPTIONS = MAX_BUTTONS - 2
MAX_SUBJECT = 300
RULES_ROOM = 180
"""Characters that a note has for the rules that are on offer."""


def options_of(question: Approval) -> list[str]:
    return decode(question.options or b"[]", list[str])


def answers_of(question: Approval) -> list[str]:
    return decode(question.answers or b"[]", list[str])


def subject_of(approval: Approval) -> str:
    return approval.title if approval.language in ("diff", "json") else approval.body[:MAX_SUBJECT]


def remembered(approval: Approval) -> str:
    """The rules that its verdict has added, if any."""
    return ", ".join(approval.offered_rules) if approval.verdict in ("always", "kept") else ""


def shown(approvals: Iterable[Approval]) -> Approval | None:
    """The request or question that a turn's card shows: the oldest that is pending."""
    return next((approval for approval in approvals if approval.verdict == "pending"), None)


def first_action(request: Approval) -> str:
    """The action of a request's first button, by which the outbox knows that it is shown."""
    return f"allow:{request.id}"


def decided(approvals: Sequence[Approval]) -> list[Approval]:
    """The approvals whose verdict is worth showing."""
    return [
        approval
        for approval in approvals
        if approval.verdict not in ("pending", "dropped", "passed", "covered")
    ]


def verdicts(turn: Turn, approvals: Sequence[Approval], i18n: Translator) -> tuple[Note, ...]:
    return tuple(
        i18n.note(
            f"{'question' if approval.is_question else 'approval'}.{_entry_for(turn, approval)}",
            **({"reason": approval.reason} if approval.reason else {}),
            who=mention(approval.decided_by or ""),
            what=one_line(gist_of(approval), 80),
        )
        for approval in decided(approvals)[-MAX_VERDICTS:]
    )


def unused(approvals: Sequence[Approval], ids: Collection[str], i18n: Translator) -> list[Note]:
    """A note for each of these requests, which were allowed and then not made again."""
    return [
        i18n.note("parking.unused", what=one_line(subject_of(approval), 80))
        for approval in approvals
        if approval.id in ids
    ][-MAX_VERDICTS:]


def gist_of(approval: Approval) -> str:
    """What a verdict was about, or what it said."""
    return ", ".join(answers_of(approval)) or remembered(approval) or subject_of(approval)


def keep_buttons(approvals: Sequence[Approval], i18n: Translator) -> tuple[Button, ...]:
    """For each verdict on the card that added a session's rules: a button to keep them."""
    return tuple(
        Button(
            label=one_line(i18n.plain("button.keep_rules", rules=remembered(approval)), MAX_LABEL),
            action=f"keep:{approval.id}",
        )
        for approval in decided(approvals)[-MAX_VERDICTS:]
        if approval.verdict == "always"
    )


def _is_scheduled(turn: Turn) -> bool:
    """Whether Always allow adds its rules to a schedule instead of the session."""
    return turn.source_kind == AskerKind.SCHEDULE or turn.origin is Origin.SCHEDULE


def _entry_for(turn: Turn, approval: Approval) -> str:
    if approval.verdict == "always" and _is_scheduled(turn):
        return "always_in_schedule"
    return "with_reason" if approval.reason else approval.verdict


def with_request(
    card: Card,
    turn: Turn,
    approvals: Sequence[Approval],
    deadline: Note,
    i18n: Translator,
    limits: Limits,
) -> tuple[Card, File | None]:
    """Add the oldest pending request to a card. One that is too long also comes as a file."""
    pending = [approval for approval in approvals if approval.verdict == "pending"]
    request, file = pending[0], None
    kind = "question" if request.is_question else "approval"
    long_options = (f"- {option}" for option in options_of(request) if len(option) > MAX_LABEL - 2)
    body = "\n".join((request.body, *long_options))
    start = beginning(body, limits, limits.text_size)
    notes = [*card.notes, *_hints(turn, request, approvals, i18n), deadline]
    if start != body:
        file = File("request.txt", body.encode())
        notes.append(i18n.note("approval.in_file", name=file.name))
    if len(pending) > 1:
        notes.append(i18n.note("approval.more", count=len(pending) - 1))
    title = i18n.plain(f"{kind}.title", title=one_line(request.title, 200))
    buttons = _choices(request, i18n) if request.is_question else _verdict_buttons(request, i18n)
    quote = Quote(title=title, body=start, language=request.language)
    notes = notes[1 - MAX_NOTES :]  # One more may say which guest it is for.
    return replace(card, quote=quote, notes=tuple(notes), buttons=(*buttons, *card.buttons)), file


def _hints(
    turn: Turn, request: Approval, approvals: Sequence[Approval], i18n: Translator
) -> Iterator[Note]:
    if request.is_question:
        return
    if any(approval.verdict == "turn" for approval in approvals):
        yield i18n.note("approval.wider" if request.is_ordinary else "approval.beyond")
    if rules := request.offered_rules:
        room = max(RULES_ROOM // len(rules) - 4, 8)
        quoted = (i18n.catalogue["approval.rule"].format(rule=_elided(one, room)) for one in rules)
        entry = "approval.offer_in_schedule" if _is_scheduled(turn) else "approval.offer"
        yield i18n.note(entry, rules=", ".join(quoted))
    yield i18n.note("approval.typed")


def _elided(rule: str, room: int) -> str:
    """Cut a rule in the middle, since its end says whether it allows further arguments."""
    return rule if len(rule) <= room else f"{rule[: room - 5]}…{rule[-4:]}"


def _verdict_buttons(request: Approval, i18n: Translator) -> list[Button]:
    def button(label: str, action: str) -> Button:
        return Button(label=i18n.plain(f"button.{label}"), action=f"{action}:{request.id}")

    return [
        Button(label=i18n.plain("button.allow"), action=first_action(request), style="primary"),
        *([button("allow_turn", "allow_turn")] if request.is_ordinary else []),
        *(
            [button("always_allow", "always"), button("keep_for_workspace", "keep")]
            if request.rule
            else []
        ),
        replace(button("deny", "deny"), style="danger"),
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
