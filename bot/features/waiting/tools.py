"""The tools with which an agent starts a job, waits for a time, and looks at or ends either."""

from contextlib import suppress
from datetime import datetime, time, timedelta
from typing import Annotated

from msgspec import Meta

from bot.base import time_labels
from bot.base.roles import Role
from bot.base.timing import zone_named
from bot.base.translations import Translator, code
from bot.core import posts, zones
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.refusals import Refusal
from bot.core.tools import ToolUse, gateway_tool
from bot.core.transaction import Transaction
from bot.features.waiting import stopping, timers, waking
from bot.link import messages as link
from bot.sessions import background_notes, card, context, hooks, steerers, tool_calls
from storage import sessions, turns, waits
from storage.tables import Session, Turn
from storage.tables.waits import Wait

MAX_OPEN = 8
"""Jobs and timers of one session."""
MAX_ON_HOST = 64
"""Jobs of one host."""
MAX_WAKINGS = 25
"""Wakings of one session with no request in between."""
MAX_TIMER = 7 * 86400
READ_DEADLINE = 30.0

_ENGLISH = Translator("en")


def _is_offered(_tx: Transaction, _session: Session, turn: Turn) -> bool:
    return turn.role != str(Role.GUEST)


@gateway_tool("start_job", starts_job=True, offered=_is_offered)
def start_job(
    use: ToolUse, command: Annotated[str, Meta(pattern=r"\S", max_length=10_000)]
) -> str | None:
    """Run a long shell command in the background, such as a build, a test suite or a training run.

    Then end your turn: you are woken once, with its exit status and the end of its output. Waiting
    costs nothing, so use this instead of sleeping or polling for whatever takes over a few minutes.
    It runs in the workspace's folder, without your shell's variables. In a sandbox it has an empty
    home and /tmp, and no git remote. To keep all of its output, write that to a file.
    """
    if not _has_room(use.tx, use.call, use.turn, is_job=True):
        return None
    return f"The job {use.call} has started. {_what_next(use.turn, 'when it has ended')}"


@gateway_tool("wait", offered=_is_offered)
def wait(
    use: ToolUse,
    seconds: Annotated[float, Meta(ge=0)] = 0,
    until: Annotated[str, Meta(max_length=200)] = "",
    note: Annotated[str, Meta(max_length=1000)] = "",
) -> None:
    """Be woken after some time, or at a time of day, to go on with your work. Then end your turn.

    Give either `seconds`, or `until`, such as "15:30", "tomorrow 9am" or "in 2 hours". You are
    given your `note` when you wake. Waiting costs nothing, so use this instead of sleeping.
    """
    if bool(seconds) == bool(until.strip()):
        raise Refusal("wait_for_what")
    job = SetTimer(use.call, use.turn.id, use.session.bot, use.turn.person, seconds, until, note)
    schedule(use.tx, job, card.requester_of(use.tx, use.turn))


@gateway_tool("check_jobs", harmless=True, offered=_is_offered)
def check_jobs(use: ToolUse, job_id: str = "") -> str | None:
    """List this session's jobs and timers. With a `job_id`, read the end of its output so far.

    Use it when someone asks how a job is doing. Do not poll: you are woken when one ends.
    """
    if not job_id:
        lines = (_describe(use.tx, one) for one in waits.open_in(use.tx.db, use.session.id))
        return "\n".join(lines) or "No job is running, and no timer is set."
    if not (found := _find(use, job_id)).is_job:
        return _describe(use.tx, found)
    job = ReadOutput(use.call, use.session.host, found.id)
    schedule(use.tx, job, card.requester_of(use.tx, use.turn))
    return None


@gateway_tool("stop_job", offered=_is_offered)
def stop_job(use: ToolUse, job_id: str) -> str:
    """End a job with all of its processes, or cancel a timer. You are not woken for it."""
    _require_running(use.tx, use.turn)
    stopping.end(use.tx, [_find(use, job_id)], use.turn.asker, cause="asked")
    return "It has been stopped."


class SetTimer(Job, frozen=True, tag="set_timer"):
    """Sets a timer, once the platform has said which time zone its person is in."""

    call: str
    turn: str
    bot: str
    person: str | None
    seconds: float
    until: str
    note: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        zone = await zones.of_person(gateway, self.bot, self.person if self.until else None)
        return lambda tx: tool_calls.attempt(tx, self.call, lambda: self._set(tx, zone))

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        return tool_calls.fail(tx, self.call, failure)

    def _set(self, tx: Transaction, zone: str) -> str | None:
        turn = turns.get(tx.db, self.turn)
        if not (turn and _has_room(tx, self.call, turn, is_job=False)):
            return None
        due = tx.now + self.seconds if self.seconds else read_time(self.until, tx.now, zone)
        if due - tx.now > MAX_TIMER:
            _refuse_aloud(tx, self.call, turn, "too_far", MAX_TIMER // 86400)
            return None
        timer = Wait(id=self.call, turn_id=turn.id, what=self.note, created_at=tx.now, due_at=due)
        timers.begin(tx, timer)
        at = time_labels.minute(tx.config.local(due), _ENGLISH)
        when = f"in {_ENGLISH.duration(due - tx.now)}, on {at}"
        return f"The timer {self.call} is set. {_what_next(turn, when)}"


class ReadOutput(Job, frozen=True, tag="read_job_output"):
    call: str
    host: str
    job: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        host = gateway.hosts[self.host]
        try:
            output = await host.request(key, link.ReadJob(self.job), str | None, READ_DEADLINE)
        except link.Failed as error:
            failure = error.failure
            return lambda tx: self.give_up(tx, failure)
        return lambda tx: tool_calls.attempt(tx, self.call, lambda: self._answer(tx, output))

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        return tool_calls.fail(tx, self.call, failure)

    def _answer(self, tx: Transaction, output: str | None) -> str:
        if output is None or not (job := waits.get(tx.db, self.job)):
            raise Refusal("wait_is_over")
        return _describe(tx, job) + waking.quoted(job, tx.config.mask.excerpt(output))


def read_time(text: str, now: float, zone: str) -> float:
    """The moment that a phrase names, where a bare length of time is counted from now."""
    from bot.base.time_phrases import Unreadable, read_alone  # It is slow to load.

    with suppress(ValueError):  # The grammar would ask whether 11:00 is before or after noon.
        return _next_at(datetime.strptime(text.strip(), "%H:%M").time(), now, zone)
    for phrase in (text, f"in {text}", f"at {text}"):
        with suppress(Unreadable):
            timing = read_alone(phrase, now=now, zone=zone)
            if not timing.repeats and (due := timing.next_after(now)):
                return due
    raise Refusal("wait_until_when", text=code(text))


def _next_at(clock: time, now: float, zone: str) -> float:
    today = datetime.fromtimestamp(now, zone_named(zone))
    moments = (datetime.combine(today + timedelta(days), clock, today.tzinfo) for days in (0, 1))
    return next(moment.timestamp() for moment in moments if moment.timestamp() > now)


def _has_room(tx: Transaction, call: str, turn: Turn, *, is_job: bool) -> bool:
    """Whether a turn may begin a wait. If a limit forbids it, the call has been answered."""
    _require_running(tx, turn)
    for check in tx.registry.listeners(hooks.CHECKS_WAIT):
        check(tx, turn)
    session = sessions.of(tx.db, turn)
    already = len(waits.open_in(tx.db, session.id))
    counts = (
        ("too_many", already, MAX_OPEN),
        ("host_full", len(waits.jobs_on(tx.db, session.host)) if is_job else 0, MAX_ON_HOST),
        ("chain", already + waits.count_wakings(tx.db, session.id), MAX_WAKINGS),
    )
    for name, count, limit in counts:
        if count >= limit:
            _refuse_aloud(tx, call, turn, name, limit)
            return False
    return True


def _require_running(tx: Transaction, turn: Turn) -> None:
    if turn.state not in turns.STARTED or turn.stopped_by:
        raise Refusal("nothing_running")
    if steerers.least_role(tx, turn) < Role.MEMBER:
        raise Refusal("role", role=_ENGLISH.plain("role.member"))


def _refuse_aloud(tx: Transaction, call: str, turn: Turn, name: str, limit: int) -> None:
    """Tell the chat of a limit as well as the agent, which may keep it to itself."""
    place, key = card.requester_of(tx, turn).place, f"waiting_limit.{name}"
    posts.say(tx, place, tx.i18n(place).note(key, limit=limit), once=f"{key} {turn.id}")
    tool_calls.answer(tx, call, _ENGLISH.plain(key, limit=limit), is_error=True)


def _find(use: ToolUse, wait_id: str) -> Wait:
    found = waits.get(use.tx.db, wait_id.strip())
    if not found or waits.turn_of(use.tx.db, found).session_id != use.session.id:
        raise Refusal("no_such_wait")
    if found.outcome:
        raise Refusal("wait_is_over")
    return found


def _describe(tx: Transaction, one: Wait) -> str:
    kind, age = "job" if one.is_job else "timer", _ENGLISH.duration(max(tx.now - one.created_at, 0))
    title = context.literal(background_notes.title(tx, one, _ENGLISH))
    return f"The {kind} {one.id} began {age} ago: {title}"


def _what_next(turn: Turn, when: str) -> str:
    how = "call nothing_to_report" if turn.is_quiet else "say briefly what you are waiting for"
    return (
        f"You will be woken {when}, but only after this turn. So do not poll or sleep: "
        f"when you have nothing else to do, {how} and end your turn."
    )
