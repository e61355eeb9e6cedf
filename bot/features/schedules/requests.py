"""Making a schedule for a person or for their agent, once the platform has told their zone."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.base.roles import Role
from bot.base.translations import Translator, code
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job
from bot.core.places import UNPOSTED, Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.schedules import cards, changes, zones
from bot.link.messages import Failure
from bot.router import routing
from bot.router.call import Call
from bot.sessions import context, session_config, steerers, tool_calls
from connectors.model import Message, Person
from storage import schedules, turns
from storage.tables import Session, Turn
from storage.tables.askers import Origin

MAX_BY_AGENTS = 5
"""The most schedules that agents may have made for one person at a time."""
MAX_DEPTH = 24


@contextmanager
def _reading() -> Iterator[None]:
    from bot.base.time_phrases import Unreadable  # Loaded with the first schedule.

    try:
        yield
    except Unreadable as fault:
        raise Refusal(fault.reason, text=code(fault.text or "…")) from None


class CreateFromCommand(Job, frozen=True, tag="schedule_typed"):
    bot: str
    message: Message
    text: str
    asked_at: float

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if not (bot := gateway.bots.get(self.bot)):
            return self.end
        zone = await zones.of_person(gateway, self.bot, self.message.sender.id)
        await bot.names.learn((self.message.sender, *self.message.mentions))

        def end(tx: Transaction) -> None:
            call = Call.of(tx, self.bot, self.message)
            call.attempt(lambda: self._make(call, zone))

        return end

    def _make(self, call: Call, zone: str) -> str:
        from bot.base.time_phrases import read

        with _reading():
            reading = read(self.text, now=self.asked_at, zone=zone)
        is_fresh = reading.is_fresh
        if is_fresh is None:
            # As a message would: where each gets a place of its own, so does each run.
            policy = routing.policy_of(call.tx, call.place, is_direct=self.message.is_direct)
            is_fresh = policy.mode != "chat" and call.is_top_level
        names = call.tx.bots[self.bot].names
        task = context.with_names(reading.task, self.message.mentions, names)
        schedule = changes.draft(
            call, reading.timing, task, is_quiet=reading.is_quiet, is_fresh=is_fresh
        )
        changes.add(call, schedule, asked_at=self.asked_at)
        return "schedule"


def caller_of(tx: Transaction, turn: Turn, session: Session, place: Place) -> Call:
    """The person that a turn's agent would schedule for. Raises `Refusal` if there is none."""
    is_triggered = turn.source and not schedules.of_source(tx.db, turn.source)
    is_unasked = is_triggered or turn.depth or turn.origin in (Origin.AGENT, Origin.BOT)
    if is_unasked or turn.role == str(Role.GUEST):
        raise Refusal("turn_cannot_schedule")
    if not (turn.person and session.bot in tx.bots):
        raise Refusal("turn_cannot_schedule")
    if {*steerers.of(tx, turn)} - {turn.asker}:  # Its runs would be in the first asker's name.
        raise Refusal("steered_cannot_schedule")
    home = Place.of(session)
    call = Call.at(tx, place, Person(id=turn.person)).living_at(home)
    return call.to(session.seat) if session.seat else call


class CreateFromTool(Job, frozen=True, tag="schedule_called"):
    call: str
    turn: str
    place: Place
    person: str
    when: str
    task: str
    is_quiet: bool

    async def run(self, gateway: Gateway, key: str) -> Completion:
        zone = await zones.of_person(gateway, self.place.bot, self.person)
        return lambda tx: tool_calls.attempt(tx, self.call, lambda: self._make(tx, zone))

    def give_up(self, tx: Transaction, failure: Failure) -> bool:
        return tool_calls.fail(tx, self.call, failure)

    def _make(self, tx: Transaction, zone: str) -> str:
        from bot.base.time_phrases import read_alone

        turn = turns.get(tx.db, self.turn)
        if not turn or turn.stopped_by or turn.state not in turns.ACTIVE:
            raise Refusal("nothing_running")
        session = tx.db.get_one(Session, turn.session_id)
        call = caller_of(tx, turn, session, self.place)
        with _reading():
            timing = read_alone(self.when, now=tx.now, zone=zone)
        theirs = schedules.of_bot(tx.db, session.bot, author=self.person)
        made = [schedule for schedule in theirs if schedule.made_in and not schedule.is_over]
        if len(made) >= MAX_BY_AGENTS:
            raise Refusal("too_many_by_agents", limit=MAX_BY_AGENTS)
        # Nobody can come back to a session whose thread was never posted.
        is_fresh = (session.thread or "").startswith(UNPOSTED)
        schedule = changes.draft(call, timing, self.task, is_quiet=self.is_quiet, is_fresh=is_fresh)
        if parent := schedules.of_source(tx.db, turn.source):
            has_one = any(schedule.made_in == turn.id for schedule in theirs)
            if timing.repeats or has_one or parent.depth >= MAX_DEPTH:
                raise Refusal("rescheduled_enough", limit=MAX_DEPTH)
            schedule.depth, schedule.is_outsider = parent.depth + 1, parent.is_outsider
        agent = session_config.agent_of(tx.config, session)
        mode = session_config.mode_of(tx.config, session, agent) if agent else "read"
        schedule.permissions = session_config.strictest(mode, turn.permissions or "auto")
        schedule.made_in = turn.id
        changes.add(call, schedule, asked_at=tx.now)
        runs = "; ".join(cards.upcoming(schedule, Translator("en")))
        return f"Scheduled for: {runs}. The chat has been shown this, with a button to undo it."
