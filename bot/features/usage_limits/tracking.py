"""Begins a hold when a turn meets a usage limit, and lifts it when a turn gets through."""

from bot.core import alerts
from bot.core.jobs import RECUR_AFTER, Job, schedule_at
from bot.core.transaction import Transaction
from bot.features.usage_limits import holds
from bot.features.usage_limits.failed_turns import failure_of, wait_again
from bot.link import messages as link
from bot.sessions import card, queue
from bot.sessions.hooks import Ended
from bot.sessions.reports import LiveTurns
from storage import turns, usage_limits
from storage.tables import Session, Turn
from storage.tables.usage_limits import Hold

MAX_WAIT = 8 * holds.DAY
"""A turn that is older than this when its agent meets the limit again is given up."""
PROBE_DEADLINE = 5 * holds.MINUTE
"""A turn that has run for this long without failing is taken to have got through."""


def note_ending(tx: Transaction, ended: Ended) -> None:
    turn, session, failure = ended.turn, ended.session, ended.result.failure
    concerned = holds.of_session(tx, session)
    # A person who has said "Try now" chooses anew.
    tried = [it for it in concerned if it.trial != session.id and holds.is_probe(tx, turn, it)]
    for hold in concerned:
        hold.trial = None if hold.trial == session.id else hold.trial
    if failure and failure.limit and failure.resets:
        _begin(tx, turn, session, failure.limit)
        if any(tx.now - hold.since < MAX_WAIT for hold in tried):
            wait_again(tx, ended)
    elif turn.state == "done" and (ended.result.tokens or not turn.command):
        for hold in concerned:
            if (turn.started_at or 0) > hold.hit_at:
                _lift(tx, hold)
        _clear_alert(tx, session.agent, session.host)
    if concerned and turn.stopped_by and session.state == "open":
        tx.defer(redraw_all)  # The next in its line now waits for the limit itself.


def _begin(tx: Transaction, turn: Turn, session: Session, limit: link.UsageLimit) -> None:
    model = None if limit.is_for_all_models else limit.model
    guest, resets_at = holds.guest_of(turn), holds.plausible(limit.resets_at, tx.now)
    same = (it for it in holds.of_agent(tx, session) if (it.model, it.guest) == (model, guest))
    if not (hold := next(same, None)):
        hold = Hold(
            agent=session.agent,
            host=session.host,
            model=model,
            guest=guest,
            since=tx.now,
            hit_at=tx.now,
            until=tx.now,
        )
        holds.add(tx, hold)
    if resets_at or hold.until <= tx.now:
        hold.resets_at, hold.until = resets_at, holds.next_try(resets_at, hold.since, tx.now)
    hold.hit_at = tx.now
    schedule_at(tx, Review(hold.id), hold.until)
    for waiting in _waiting(tx, hold):
        if waiting.state in turns.UNSTARTED and waiting.created_at < tx.now - MAX_WAIT:
            queue.fail(tx, waiting, link.Failure(kind="usage_limit"))
    if not guest:
        _raise_alert(tx, hold)
    # Not at once: a fallback has yet to take the turn over, ahead of the next in its line.
    tx.defer(lambda tx: _redraw(tx, hold))


def try_now(tx: Transaction, turn: Turn) -> None:
    """Let the next turn of this one's session through, to see whether the limit is over."""
    for hold in holds.keeping(tx, turn):
        hold.trial = turn.session_id
        schedule_at(tx, Review(hold.id), tx.now)
    queue.redraw_line(tx, turn.session_id)


def review_all(tx: Transaction, _news: object = None) -> None:
    for hold in holds.every(tx):
        schedule_at(tx, Review(hold.id), tx.now)


class Review(Job, frozen=True, tag="usage_limit_review"):
    """Lets a turn through at the reset, and the others as soon as the model has answered it."""

    hold: str

    def end(self, tx: Transaction) -> None:
        if not (hold := tx.db.get(Hold, self.hold)):
            return
        unfinished = usage_limits.unfinished(tx.db, hold)
        probes = [turn for turn in unfinished if holds.is_probe(tx, turn, hold)]
        if any(_has_got_through(tx, turn) for turn in probes):
            _lift(tx, hold)
            _clear_alert(tx, hold.agent, hold.host)
        elif tx.now < hold.until and not (probes or hold.trial):
            schedule_at(tx, self, hold.until)
        elif probes or _waiting(tx, hold):
            queue.reconsider(tx)
            # With no probe long after the reset, something else keeps the turns waiting.
            pause = 1 if probes else min(max((tx.now - hold.until) / 10, 1), holds.MINUTE)
            schedule_at(tx, self, tx.now + pause)
        elif tx.now < hold.until:
            hold.trial = None
            schedule_at(tx, self, hold.until)
        else:
            _lift(tx, hold)

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        schedule_at(tx, self, tx.now + RECUR_AFTER)
        return True


def _has_got_through(tx: Transaction, probe: Turn) -> bool:
    live = tx.services.state(LiveTurns).get(probe.id)
    has_answer = live and (live.result.tokens or (live.result.text and not probe.command))
    has_lasted = tx.now - (probe.started_at or tx.now) > PROBE_DEADLINE
    return bool(has_answer) or probe.state != "running" or has_lasted


def _waiting(tx: Transaction, hold: Hold) -> list[Turn]:
    unfinished = usage_limits.unfinished(tx.db, hold)
    return [it for it in unfinished if it.state in queue.IN_LINE and hold in holds.over(tx, it)]


def _lift(tx: Transaction, hold: Hold) -> None:
    schedule_at(tx, Review(hold.id), None)
    tx.db.delete(hold)
    tx.db.flush()
    tx.defer(lambda tx: _redraw(tx, hold))


def _redraw(tx: Transaction, hold: Hold) -> None:
    """Redraw the cards that speak of a hold, and start those of its turns that may start."""
    for turn in usage_limits.unfinished(tx.db, hold):
        queue.wait_or_start(tx, turn)
    # The first ended before the hold began, perhaps while the gateway was down.
    for turn in usage_limits.failed_since(tx.db, hold.agent, hold.since - holds.DAY):
        if (failure := failure_of(turn)) and failure.resets:
            card.draw(tx, turn)


def redraw_all(tx: Transaction) -> None:
    for hold in holds.every(tx):
        _redraw(tx, hold)


def _raise_alert(tx: Transaction, hold: Hold) -> None:
    """One alert lasts through all of a limit's tries, until a turn gets through."""
    local = tx.config.local(hold.until).astimezone(tx.config.timezone)
    at = f"{local:%Y-%m-%d %H:%M} {local.tzinfo}" if hold.resets_at else ""
    subject, lasts = _subject(hold.agent, hold.host), hold.until - tx.now + holds.MAX_PAUSE
    if alert := alerts.find(tx, "usage_limit", subject):
        alerts.revise(tx, alert, details=at)
    alerts.raise_alert(tx, "usage_limit", subject, lasts=lasts, details=at)


def _clear_alert(tx: Transaction, agent: str, host: str) -> None:
    if not any((it.agent, it.host, it.guest) == (agent, host, None) for it in holds.every(tx)):
        alerts.clear(tx, "usage_limit", _subject(agent, host))


def _subject(agent: str, host: str) -> str:
    return agent if host == link.LOCAL else f"{agent} ({host})"
