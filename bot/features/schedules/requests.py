"""Making a schedule for a person or for their agent, once the platform has told their zone."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from bot.base.roles import Role
from bot.base.timing import Timing
from bot.base.translations import Translator, code
from bot.config.schedules import MAX_TASK
from bot.core import zones
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job
from bot.core.places import UNPOSTED, Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.schedules import cards, changes, proposals, workflow_tasks
from bot.features.schedules.drafts import AgentTurn, Draft
from bot.features.schedules.proposals import Option
from bot.link.messages import Failure
from bot.router import routing
from bot.router.call import Call
from bot.sessions import context, session_config, steerers, tool_calls
from connectors.model import Message, Person
from storage import schedules, turns
from storage.tables import Session, Turn
from storage.tables.askers import Origin

if TYPE_CHECKING:
    from bot.base.time_phrases import Understanding

MAX_DEPTH = 24
_FOR_THE_AGENT = ("when_unknown", "when_several", "when_ambiguous_time", "when_zone")
"""The phrases that an agent may read better than the grammar does."""
_PROPOSED = (
    "Nothing is scheduled yet. The chat shows a card on which the person confirms the time, "
    "so do not call this again for the same task."
)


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
        from bot.base.time_phrases import Unreadable  # Loaded with the first schedule.

        if len(self.text) > 2 * MAX_TASK:
            raise Refusal("task_too_long", limit=MAX_TASK)
        typed = self._with_names(call, self.text) if proposals.can_ask_agent(call) else ""
        try:
            understood = _read(self.text, now=self.asked_at, zone=zone)
        except Unreadable as fault:
            if not (typed and fault.reason in _FOR_THE_AGENT):
                raise Refusal(fault.reason, text=code(fault.text or "…")) from None
            reason = f"refusal.{fault.reason}"
            proposals.propose(call, self._draft(call), [], reason, fault.text, typed=typed)
            return "schedule: not read"
        draft = self._draft(call, is_quiet=understood.is_quiet, is_fresh=understood.is_fresh)
        options = [Option(r.timing, self._with_names(call, r.task)) for r in understood.readings]
        if doubt := understood.doubt:
            proposals.propose(
                call, draft, options, f"doubt.{doubt.reason}", doubt.text, typed=typed
            )
            return "schedule: proposed"
        [option] = options
        changes.add(call, draft.build(call, option.timing, option.task), asked_at=self.asked_at)
        return "schedule"

    def _draft(self, call: Call, *, is_quiet: bool = False, is_fresh: bool | None = None) -> Draft:
        if is_fresh is None:
            # As a message would: where each gets a place of its own, so does each run.
            policy = routing.policy_of(call.tx, call.place, is_direct=self.message.is_direct)
            is_fresh = policy.mode != "chat" and call.is_top_level
        return Draft.of(call, is_quiet=is_quiet, is_fresh=is_fresh)

    def _with_names(self, call: Call, text: str) -> str:
        return context.with_names(text, self.message.mentions, call.tx.bots[self.bot].names)


def _read(text: str, *, now: float, zone: str) -> "Understanding":
    """Read `WHEN TASK`. A workflow's name and inputs are never taken for a part of the time."""
    from bot.base.time_phrases import Unreadable, read

    when, command = workflow_tasks.split(text)
    with suppress(Unreadable):  # The reading below quotes only what was typed.
        found = read(f"{when} {workflow_tasks.STAND_IN}", now=now, zone=zone) if command else None
        if found and all(it.task == workflow_tasks.STAND_IN for it in found.readings):
            return replace(
                found, readings=tuple(replace(it, task=command) for it in found.readings)
            )
    return read(text, now=now, zone=zone)


def caller_of(tx: Transaction, turn: Turn, session: Session, place: Place) -> Call:
    """The person that a turn's agent would schedule for. Raises `Refusal` if there is none."""
    is_triggered = turn.source and not schedules.of_source(tx.db, turn.source)
    is_unasked = (
        is_triggered or turn.depth or turn.origin in (Origin.AGENT, Origin.WAKING, Origin.BOT)
    )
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
    is_guess: bool = False

    async def run(self, gateway: Gateway, key: str) -> Completion:
        zone = await zones.of_person(gateway, self.place.bot, self.person)
        return lambda tx: tool_calls.attempt(tx, self.call, lambda: self._make(tx, zone))

    def give_up(self, tx: Transaction, failure: Failure) -> bool:
        return tool_calls.fail(tx, self.call, failure)

    def _make(self, tx: Transaction, zone: str) -> str:
        from bot.base.time_phrases import Unreadable, read_with_task

        turn = turns.get(tx.db, self.turn)
        if not turn or turn.stopped_by or turn.state not in turns.ACTIVE:
            raise Refusal("nothing_running")
        session = tx.db.get_one(Session, turn.session_id)
        call = caller_of(tx, turn, session, self.place)
        try:
            understood = read_with_task(self.when, self.task, now=tx.now, zone=zone)
        except Unreadable as fault:
            raise Refusal(fault.reason, text=code(fault.text or "…")) from None
        options = [Option(reading.timing, reading.task) for reading in understood.readings]
        # Nobody can come back to a session whose thread was never posted.
        is_fresh = (session.thread or "").startswith(UNPOSTED)
        made_in = _limits_of(tx, turn, session, options[0].timing)
        draft = Draft.of(call, is_quiet=self.is_quiet, is_fresh=is_fresh, made_in=made_in)
        doubt, english = understood.doubt, Translator("en")
        # Nobody is asked about a workflow's commands, so an agent alone may not start one.
        is_workflow = workflow_tasks.is_command(self.task)
        if doubt or is_workflow or self.is_guess or proposals.is_handed_to(tx, turn.id):
            reason = f"doubt.{doubt.reason if doubt else 'workflow' if is_workflow else 'guess'}"
            piece = doubt.text if doubt else self.when
            proposals.propose(call, draft, options, reason, piece)
            return f"{english.plain(reason, text=code(piece))} {_PROPOSED}"
        schedule = draft.build(call, options[0].timing, self.task)
        changes.add(call, schedule, asked_at=tx.now)
        runs = "; ".join(cards.upcoming(schedule, english))
        return f"Scheduled for: {runs}. The chat has been shown this, with a button to undo it."


def _limits_of(tx: Transaction, turn: Turn, session: Session, timing: Timing) -> AgentTurn:
    """What a schedule inherits from a turn. Raises `Refusal` if a run may not schedule again."""
    agent = session_config.agent_of(tx.config, session)
    mode = session_config.mode_of(tx.config, session, agent) if agent else "read"
    permissions = session_config.strictest(mode, turn.permissions or "auto")
    if not (parent := schedules.of_source(tx.db, turn.source)):
        return AgentTurn(turn.id, permissions)
    theirs = schedules.of_bot(tx.db, session.bot, author=turn.person)
    has_one = any(schedule.made_in == turn.id for schedule in theirs)
    if timing.repeats or has_one or parent.depth >= MAX_DEPTH:
        raise Refusal("rescheduled_enough", limit=MAX_DEPTH)
    return AgentTurn(turn.id, permissions, parent.depth + 1, parent.is_outsider)
