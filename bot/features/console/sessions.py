"""Sessions: the list, one's transcript with its steps, and its diff."""

from functools import partial
from typing import Any, cast

from aiohttp import web

from bot.base.codec import decode, encode
from bot.base.translations import Translator
from bot.config.model import WEB
from bot.core.failure_details import details_of
from bot.core.masking_worker import masked
from bot.core.transaction import Transaction
from bot.features.console.views import Json, View, cursor, person
from bot.link import messages as link
from bot.sessions import approval_card, lifecycle
from bot.sessions.reports import LiveTurns
from connectors.http import Page, Rejection
from connectors.markdown import fenced
from connectors.worker import Worker
from storage import console, feedback, turns
from storage.paging import Span
from storage.tables import Approval, Session, Turn, new_id
from storage.tables.console import TurnStep
from storage.tables.feedback import Feedback

TURNS = 10
FIRST_STEPS = 20
MAX_PROMPT = 20_000
MAX_ANSWER = 200_000
MAX_VERDICTS = 20
DIFF_DEADLINE = 25.0

_WORKER = Worker("transcripts")


async def listing(view: View) -> Json:
    only_open = view.choice("state", "all", "open") == "open"
    bot, text = view.visitor.bot, view.search
    found = await view.listing(
        "sessions",
        lambda db, span: console.sessions(db, bot, span, text=text, only_open=only_open),
        lambda tx, row: _session(row.Session),
    )
    ids = [session["id"] for session in found["sessions"]]
    last = await view.read(lambda tx: console.last_turns(tx.db, ids))
    for session in found["sessions"]:
        turn = last.get(session["id"])
        session["last_turn"] = turn and {"state": turn.state, "created_at": turn.created_at}
    return found


async def transcript(view: View) -> Json:
    """A session's transcript: `line` has the unfinished turns, and `turns` a page of all."""
    session = await view.read(partial(_find, view))
    show = partial(_turn, session, view.i18n)
    if "after" in view.request.query:
        found: Json = {"turns": await _later_turns(view, session), "next": None}
    else:
        found = await view.listing(
            "turns",
            lambda db, span: console.turns_before(db, session.id, span),
            lambda tx, row: show(tx, row.Turn),
            size=TURNS,
            at_once=1,  # A turn's answer may have megabytes.
        )
    line = await view.read(lambda tx: [show(tx, t) for t in turns.unfinished(tx.db, session.id)])
    await _WORKER.run(_render, view, [*found["turns"], *line])
    return {"session": _session(session), "line": line, **found}


async def _later_turns(view: View, session: Session) -> list[Json]:
    def next_after(seq: int, tx: Transaction) -> Json | None:
        turn = console.turn_after(tx.db, session.id, seq)
        return _turn(session, view.i18n, tx, turn) if turn else None

    shown: list[Json] = []
    seq = view.number("after", 0)
    while len(shown) < TURNS and (turn := await view.read(partial(next_after, seq))):
        shown, seq = [turn, *shown], turn["seq"]
    return shown


async def steps(view: View) -> Json:
    turn = await view.read(partial(_find_turn, view))
    return await view.listing(
        "steps", lambda db, span: console.steps(db, turn.id, span), lambda tx, row: _step(row)
    )


async def step(view: View) -> Json:
    number = view.number("number", 0)
    found = await view.read(lambda tx: tx.db.get(TurnStep, (_find_turn(view, tx).id, number)))
    if not found:
        raise Rejection(404, "there is no such step")
    return {"number": number, "title": found.title, "state": found.state, "output": found.output}


async def diff(view: View) -> web.Response:
    """It masks its own answer, so that a patch of megabytes is encoded only once."""
    session = await view.read(partial(_find, view))
    i18n, mask = view.i18n, view.gateway.config.mask
    if not (spec := lifecycle.checkout_of(session)):
        raise Rejection(409, i18n.plain("refusal.no_workspace"))
    host, request = view.gateway.hosts[session.host], link.ShowChanges(session.id, spec)
    try:
        changes = await host.request(new_id(), request, link.Changes, DIFF_DEADLINE)
    except link.Failed as error:
        why = _failure(error.failure, i18n)
        raise Rejection(409, mask.text(f"{why['text']} {why['output']}")) from None
    patch = await masked(mask.excerpt if changes.is_cut else mask.text, changes.patch)
    summary = await masked(mask.text, changes.summary)
    body = encode({"summary": summary, "patch": patch, "is_cut": changes.is_cut})
    return web.json_response(body=body)


def _find(view: View, tx: Transaction) -> Session:
    session = tx.db.get(Session, view.request.match_info["session"])
    if not (session and view.visitor.sees(session.bot)):
        raise Rejection(404, view.i18n.plain("console.no_session"))
    return session


def _find_turn(view: View, tx: Transaction) -> Turn:
    turn = turns.get(tx.db, view.request.match_info["turn"])
    if not turn or turn.session_id != _find(view, tx).id:
        raise Rejection(404, "there is no such turn")
    return turn


def _session(session: Session) -> Json:
    shown = "id title state bot chat thread agent model workspace host created_at"
    return {name: getattr(session, name) for name in shown.split()}


def _turn(session: Session, i18n: Translator, tx: Transaction, turn: Turn) -> Json:
    live = tx.services.state(LiveTurns).get(turn.id) if turn.state in turns.ACTIVE else None
    result = live.masked() if live else decode(turn.result or b"{}", link.Result)
    shown: Json = {
        "id": turn.id,
        "seq": turn.seq,
        "state": turn.state,
        "origin": turn.origin,
        "asker": person(tx, session.bot, turn.asker),
        "stopped_by": person(tx, session.bot, turn.stopped_by),
        "may_continue": turn.state == "interrupted" and not turn.continued_by,
        "prompt": turn.prompt,
        "answer": _cut(result.text, MAX_ANSWER),
        "is_code": result.is_code,
        "failure": result.failure and _failure(result.failure, i18n),
        "plan": [{"title": todo.title, "state": todo.state} for todo in result.plan],
        "model": result.model,
        "tokens": result.tokens,
        "cost": result.cost,
        "is_estimate": result.is_estimate,
        "created_at": turn.created_at,
        "started_at": turn.started_at,
        "run_seconds": turn.run_seconds,
        "ended_at": turn.ended_at,
        "feedback": [_feedback(tx, session, rating) for rating in feedback.of_turn(tx.db, turn.id)],
    }
    if not turn.started_at:
        return shown | {"steps": [], "earlier_steps": None, "approvals": []}
    latest = console.steps(tx.db, turn.id, Span(None, FIRST_STEPS))
    asked = turns.approvals(tx.db, turn.id)
    decided = approval_card.decided(asked)
    pending = [approval for approval in asked if approval.verdict == "pending"]
    return shown | {
        "steps": [_step(row) for row in latest.rows],
        "earlier_steps": cursor(latest.next),
        "approvals": [
            _approval(tx, session, approval) for approval in decided[-MAX_VERDICTS:] + pending
        ],
    }


def _step(row: Any) -> Json:
    return {name: getattr(row, name) for name in ("number", "title", "state", "has_output")}


def _approval(tx: Transaction, session: Session, approval: Approval) -> Json:
    """An approval as JSON. A pending one is never cut, so that its approver can read it all."""
    is_pending = approval.verdict == "pending"
    return {
        "id": approval.id,
        "verdict": approval.verdict,
        "decided_by": person(tx, session.bot, approval.decided_by),
        "reason": approval.reason,
        "title": approval.title,
        "body": approval.body if is_pending else approval_card.subject_of(approval),
        "language": approval.language,
        "rule": approval.rule,
        "is_ordinary": approval.is_ordinary,
        "options": approval_card.options_of(approval) if approval.is_question else None,
        "is_multiple": approval.is_multiple,
        "answers": approval_card.answers_of(approval),
    }


def _feedback(tx: Transaction, session: Session, given: Feedback) -> Json:
    who = person(tx, session.bot, given.person)
    return {"person": who, "rating": given.rating, "comment": given.comment}


def _failure(failure: link.Failure, i18n: Translator) -> Json:
    text = i18n.plain(f"failure.{failure.kind}", subject=failure.subject)
    return {
        "kind": failure.kind,
        "text": text,
        "output": _cut(details_of(failure, i18n), MAX_PROMPT),
    }


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}\n\n[…]"


def _render(view: View, shown: list[Json]) -> None:
    page = cast(Page, view.gateway.bots[WEB].connector)
    for turn in shown:
        turn["prompt"] = _cut(view.gateway.config.mask.text(turn["prompt"]), MAX_PROMPT)
        text = turn["answer"]
        turn["html"] = text and page.to_html(fenced(text) if turn["is_code"] else text)
