"""Draws a turn's card. It follows from what is stored, so every change just redraws it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.base import time_labels
from bot.base.codec import decode
from bot.base.roles import Role
from bot.base.translations import Markdown, Translator, bullets, one_line
from bot.core import access, posts
from bot.core.delivery.pending_message import File, Preview
from bot.core.delivery.split import split
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, Requester, awaiting_delivery, schedule
from bot.core.places import Place
from bot.core.posts import mention
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.link import sizes
from bot.sessions import (
    approval_card,
    approval_posts,
    background_notes,
    checkout_notes,
    digests,
    folder_locks,
    hooks,
    long_answers,
)
from bot.sessions.failures import failure_card
from bot.sessions.waits import Wait
from connectors.base import Limits, Sent
from connectors.card import MAX_NOTES, MAX_STEPS, Button, Card, Note, Status, Step, Tone
from connectors.markdown import fenced, literal
from connectors.model import Person
from storage import outbox, turns
from storage.tables import Approval, Session, Turn, TurnState

MAX_ANSWER_IN_CHAT = 200_000
"""Bytes. A longer answer is shown as its opening and a file."""
MAX_PLAN = 15
_BOXES = {"pending": "☐", "running": "▸", "done": "☑"}

_TONES: dict[TurnState, Tone] = {
    "preparing": "busy",
    "queued": "busy",
    "running": "busy",
    "waiting": "attention",
    "parked": "attention",
    "resuming": "busy",
    "done": "success",
    "failed": "failure",
    "interrupted": "attention",
}


def key_of(turn_id: str) -> str:
    return f"turn-{turn_id}"


def place_of(session: Session, turn: Turn) -> Place:
    return Place(session.bot, session.chat, turn.thread)


def requester_of(tx: Transaction, turn: Turn) -> Requester:
    """The requester of a job that this turn cannot go on without."""
    return Requester(place_of(tx.db.get_one(Session, turn.session_id), turn), turn.asker, turn.id)


def draw(tx: Transaction, turn: Turn, wait: Wait | None = None) -> None:
    tx.wake(hooks.TURNS)
    session = tx.db.get_one(Session, turn.session_id)
    if turn.is_quiet:
        if not _has_news(turn):
            return
        turn.is_quiet = turn.needs_no_answer = False
    if turn.merged_into and (steered := turns.get(tx.db, turn.merged_into)):
        reveal(tx, steered)  # Someone waits for its answer now.
    if session.opening:
        _post_opening(tx, turn, session, session.opening)
        return
    place = place_of(session, turn)
    if digests.folds(tx, place, turn, key_of(turn.id)):
        return
    approvals = turns.approvals(tx.db, turn.id) if turn.started_at else []
    card, file = _compose(tx, session, turn, approvals, wait)
    copies = {key_of(turn.id): place}
    if any(not approval.is_question for approval in approvals) and turn.role == str(Role.GUEST):
        # A guest cannot approve, and perhaps nobody who can is in their chat.
        for owner in access.owners(tx, session.bot):
            key = posts.key_for(key_of(turn.id), owner)
            copies[key] = Place(place.bot, owner, to_person=True)
        whose = tx.i18n(place).note("approval.guest", who=Person(id=turn.asker))
        card = replace(card, notes=(whose, *card.notes))
    # Held back for a moment, so that a quick turn posts nothing but its answer.
    can_wait = card.is_live and turn.state not in ("waiting", "parked")
    not_before = (turn.started_at or turn.created_at) + tx.config.cards.quiet_for if can_wait else 0
    for key, where in copies.items():
        row = posts.show(tx, where, key, card, not_before=not_before, asker=turn.asker)
        if file:
            approval_posts.attach(tx, where, approvals, file, after=row)
    approval_posts.withdraw_decided(tx, session.bot, approvals)


def reveal(tx: Transaction, turn: Turn) -> None:
    if turn.is_quiet:
        turn.is_quiet = turn.needs_no_answer = False
        draw(tx, turn)


def _has_news(turn: Turn) -> bool:
    if turn.background and turn.state not in turns.UNFINISHED:
        return True
    if turn.state == "done" and turn.result:
        return not turn.needs_no_answer and bool(decode(turn.result, link.Result).text.strip())
    return turn.state in ("waiting", "parked", "failed", "interrupted")


def _opening_key(session: Session) -> str:
    return f"opening-{session.id}"


def _post_opening(tx: Transaction, turn: Turn, session: Session, opening: bytes) -> None:
    if not outbox.get(tx.db, key := _opening_key(session)):
        posts.show(tx, Place(session.bot, session.chat), key, decode(opening, Card))
        schedule(tx, OpenThread(turn.id))


class OpenThread(Job, frozen=True, tag="anchor"):
    turn: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        await until_placed(gateway, self.turn)
        return self.end

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        if turn := turns.get(tx.db, self.turn):
            _move_to_thread(tx, tx.db.get_one(Session, turn.session_id))
        return True


async def until_placed(gateway: Gateway, turn_id: str) -> None:
    """Wait until a turn that is no longer quiet has the thread that its card goes in."""

    def session_of(tx: Transaction) -> Session:
        turn = turns.get(tx.db, turn_id)
        assert turn
        return tx.db.get_one(Session, turn.session_id)

    if (session := await gateway.transact(session_of)).opening:
        if sender := gateway.senders.get(session.bot):
            async with awaiting_delivery():
                await sender.settled(_opening_key(session))
        await gateway.transact(lambda tx: _move_to_thread(tx, session_of(tx)))


def _move_to_thread(tx: Transaction, session: Session) -> None:
    """Move a session into the thread of its opening, and draw the cards that waited for that."""
    if not session.opening:
        return
    row = outbox.get(tx.db, _opening_key(session))
    if row and row.sent and posts.limits_of(tx, session.bot).has_threads:
        session.thread = decode(row.sent, Sent).id
    session.opening = None
    for turn in turns.of_session(tx.db, session.id):
        turn.thread = session.thread
        draw(tx, turn)


def _compose(
    tx: Transaction, session: Session, turn: Turn, approvals: Sequence[Approval], wait: Wait | None
) -> tuple[Card, File | None]:
    place = place_of(session, turn)
    i18n, limits = tx.i18n(place), posts.limits_of(tx, session.bot)
    pending = [approval for approval in approvals if approval.verdict == "pending"]
    is_live = turn.state in turns.UNFINISHED
    state = "question" if pending and pending[0].is_question else turn.state
    state = "queued" if state == "preparing" and not turn.has_files else state
    label = i18n.plain(f"state.{'stopping' if is_live and turn.stopped_by else state}")
    givers = () if pending else tx.registry.listeners(hooks.CARD_EXTRAS)
    extras = [give(tx, turn, i18n) for give in givers]
    label = next((extra.status.label for extra in extras if extra.status), label)
    if wait:
        label = i18n.plain(f"turn.{wait.reason}", place=wait.place)
    if session.seat:
        label = one_line(f"{session.seat} · {label}")
    holder = checkout_notes.holder(tx, session, wait.behind if wait else None, i18n)
    card = Card(
        status=Status(label=label, tone=_TONES.get(turn.state, "neutral")),
        notes=(
            *_cause(turn, i18n),
            *holder,
            *approval_card.verdicts(turn, approvals, i18n),
        ),
        buttons=_buttons(turn, wait, i18n, may_move=bool(tx.config.link)),
        footer=session.agent,
        is_live=is_live,
    )
    if turn.state in turns.ACTIVE and folder_locks.may_collide(tx, session):
        card = replace(card, notes=(*card.notes, i18n.note("turn.shared_checkout")))
    if pending:
        deadline = _deadline(tx, turn, pending[0], i18n)
        return approval_card.with_request(card, turn, approvals, deadline, i18n, limits)
    keeping = () if turn.stopped_by else approval_card.keep_buttons(approvals, i18n)
    card = replace(card, buttons=card.buttons + keeping)
    if is_live:
        return _with_extras(card, extras), None
    result = decode(turn.result, link.Result) if turn.result else link.Result()
    card = replace(card, notes=(*checkout_notes.of(result, i18n), *card.notes))
    unused = approval_card.unused(approvals, result.unused_approvals, i18n)
    card = replace(card, notes=(*card.notes, *unused, *_refusals(result, i18n)))
    if result.failure:
        said = failure_card(tx, place, result.failure)
        card = replace(card, quote=said.quote, notes=card.notes + said.notes)
    left = background_notes.for_card(tx, turn, i18n)
    card = replace(
        card,
        steps=_steps(result),
        notes=(*card.notes, *_ending(turn, result, i18n), *left),
        buttons=(*card.buttons, _stop_background(turn, i18n)) if left else card.buttons,
        footer=_footer(session.agent, result, turn.run_seconds, i18n),
    )
    card = _with_extras(card, [*_extras(tx, turn, result, i18n), *extras])
    text = _with_link(tx, session, result, i18n)
    if len(text[: MAX_ANSWER_IN_CHAT + 1].encode()) <= MAX_ANSWER_IN_CHAT:
        return replace(card, text=text), None
    file = long_answers.file_of(tx.db, turn) or File(posts.ANSWER_FILE, _markdown(result).encode())
    notes = *card.notes[: MAX_NOTES - 1], i18n.note("turn.answer_in_file", name=file.name)
    return replace(card, text=split(text[: link.MAX_PREVIEW], limits)[0], notes=notes), file


def _with_extras(card: Card, extras: Sequence[Card]) -> Card:
    for extra in extras:
        notes, buttons = (card.notes + extra.notes)[:MAX_NOTES], card.buttons + extra.buttons
        card = replace(card, quote=card.quote or extra.quote, notes=notes, buttons=buttons)
    return card


def _deadline(tx: Transaction, turn: Turn, request: Approval, i18n: Translator) -> Note:
    if turn.parked_until:
        at = time_labels.minute(tx.config.local(turn.parked_until), i18n)
        return i18n.note("parking.question" if request.is_question else "parking.deadline", at=at)
    kind = "question" if request.is_question else "approval"
    return i18n.note(f"{kind}.deadline", time=i18n.duration(tx.config.approvals.deny_after))


def _extras(tx: Transaction, turn: Turn, result: link.Result, i18n: Translator) -> Iterator[Card]:
    """What features add to the card of a turn that has ended."""
    yield from (give(tx, turn, result, i18n) for give in tx.registry.listeners(hooks.ENDED_EXTRAS))
    if turn.state == "done" and result.text.strip():
        yield from (give(tx, turn, i18n) for give in tx.registry.listeners(hooks.ANSWER_EXTRAS))


def _with_link(tx: Transaction, session: Session, result: link.Result, i18n: Translator) -> str:
    """The answer, led by a transcript link if it is long. It leads as an answer may end in code."""
    text = _markdown(result)
    is_long = len(text) > link.MAX_PREVIEW or len(result.steps) >= MAX_STEPS
    urls = (url_of(tx, session) for url_of in tx.registry.listeners(hooks.TRANSCRIPT_URL))
    if not (is_long and (url := next(filter(None, urls), None))):
        return text
    return f"{i18n.markdown('turn.in_console', url=Markdown(url))}\n\n{text}".strip()


def _cause(turn: Turn, i18n: Translator) -> list[Note]:
    """A note on what the card answers, for origins that have no message above the card."""
    key = f"origin.{turn.origin}"
    what = one_line(turn.prompt[:500], 80)
    return [i18n.note(key, what=what)] if key in i18n.catalogue else []


def preview(
    result: link.Result, agent: str, seconds: float, i18n: Translator, limits: Limits
) -> Preview:
    # The stored card has no note of a new checkout until the turn ends.
    lead = " ".join(text for (text,) in checkout_notes.of(result, i18n))
    text = split("\n\n".join(filter(None, (literal(lead), _markdown(result)))), limits)[-1]
    status = None
    if retry := result.retry:
        key = "retry.now" if retry.seconds_left is None else "retry.soon"
        cause = i18n.catalogue.get(f"retry.{retry.kind}") or i18n.plain("retry.other")
        left = i18n.duration(retry.seconds_left or 0)
        label = i18n.plain(key, cause=cause, attempt=retry.attempt + 1, time=left)
        status = Status(label=label, tone="attention")
    return Preview(text, _steps(result), _footer(agent, result, seconds, i18n), status)


def _buttons(
    turn: Turn, wait: Wait | None, i18n: Translator, *, may_move: bool
) -> tuple[Button, ...]:
    def button(label: str, action: str) -> Button:
        return Button(label=i18n.plain(f"button.{label}"), action=f"{action}:{turn.id}")

    if turn.state == "interrupted" and not turn.continued_by:
        return (replace(button("continue", "continue"), style="primary"),)
    if turn.state not in turns.UNFINISHED or turn.stopped_by:
        return ()
    end = button("withdraw" if wait and not turn.started_at else "stop", "stop")
    if wait and wait.reason == "in_line" and not turn.started_at:
        return button("send_now", "now"), end
    if wait and may_move and wait.reason in ("host_silent", "host_draining"):
        return button("move", "move"), end
    return (end,)


def _refusals(result: link.Result, i18n: Translator) -> Iterator[Note]:
    """What the host refused without asking anyone, or could not give the agent."""
    if result.refused:
        yield i18n.note("approval.by_rule", what=result.refused)
    if result.too_large:
        yield i18n.note("approval.too_large", limit=sizes.MAX_MEGABYTES, what=result.too_large)
    for problem in dict.fromkeys(problem for _, problem in result.mcp_problems):
        names = (name for name, its in result.mcp_problems if its == problem)
        yield i18n.note(f"mcp.{problem}", name=", ".join(names))
    for hit in result.limits_hit:
        if not (result.failure and result.failure.kind == hit.kind):
            yield i18n.note(f"limit_hit.{hit.kind}", limit=hit.subject)


def _ending(turn: Turn, result: link.Result, i18n: Translator) -> list[Note]:
    if turn.state == "done":
        return [] if result.text.strip() or turn.needs_no_answer else [_silence(turn, i18n)]
    if turn.continued_by:
        return [i18n.note("turn.continued", who=mention(turn.continued_by))]
    if turn.state == "interrupted":
        return [i18n.note("turn.interrupted")]
    if turn.state == "stopped" and turn.parked_until and not turn.stopped_by:
        return [i18n.note("parking.ended")]
    return [i18n.note("turn.stopped_by", who=mention(turn.stopped_by))] if turn.stopped_by else []


def _silence(turn: Turn, i18n: Translator) -> Note:
    """The note for a turn that succeeded without any text."""
    if not turn.command:
        return i18n.note("turn.no_answer")
    key = "turn.compacted" if turn.is_compaction else "turn.command_done"
    return i18n.note(key, command=f"/{turn.command}")


def _stop_background(turn: Turn, i18n: Translator) -> Button:
    return Button(label=i18n.plain("button.stop_background"), action=f"stop_background:{turn.id}")


def _markdown(result: link.Result) -> str:
    text = fenced(result.text) if result.is_code and result.text else result.text
    # A long plan shows the part around the present item.
    done = sum(item.state == "done" for item in result.plan)
    shown = result.plan[max(min(done - 2, len(result.plan) - MAX_PLAN), 0) :][:MAX_PLAN]
    plan = bullets(f"{_BOXES[item.state]} {literal(one_line(item.title, 80))}" for item in shown)
    # The rule keeps an answer that starts with a list from running into the plan.
    return "\n\n---\n\n".join(filter(None, (plan, text)))


def _steps(result: link.Result) -> tuple[Step, ...]:
    return tuple(Step(title=one_line(step.title, 120), state=step.state) for step in result.steps)


def _footer(agent: str, result: link.Result, seconds: float | None, i18n: Translator) -> str:
    time = "" if seconds is None else i18n.duration(max(seconds, 0))
    parts = agent, result.model, time, *i18n.spend(result.tokens, result.cost, result.is_estimate)
    full = i18n.plain("context.footer", percent=result.fullness.percent) if result.fullness else ""
    return one_line(" · ".join(filter(None, (*parts, full))))
