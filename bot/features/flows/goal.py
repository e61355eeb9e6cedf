"""Keeps one session going, round after round, until its agent says that the goal is reached.

working ⇄ checking ─▶ reached
   ⇅
paused | needs_person | stalled | capped
"""

import hashlib
from typing import Annotated, Literal

from msgspec import Meta

from bot.base.codec import decode, encode
from bot.base.roles import Role
from bot.core.refusals import Refusal
from bot.core.tools import ToolUse, gateway_tool
from bot.core.transaction import Transaction
from bot.features.flows import engine, results, steps
from bot.features.flows.plan import Choice, FlowRun, FlowStep, FlowView, Plan, Trouble
from bot.link import repository as repo
from bot.link.messages import Result
from bot.router import admission
from bot.router.call import Call
from bot.sessions import busy, hooks
from storage import flows, turns
from storage.tables import Session, Turn
from storage.tables.askers import Origin
from storage.tables.flows import Flow

STEP = "pursuing"
MAX_IDLE = 2
"""How many rounds in a row may make no progress."""
MAX_TRACES = 20

_GOAL = (
    "\n\nThe request above is a goal, and you get turn after turn until it is reached; this is "
    "round {round}. See what is done already, take the next step, and say briefly what you did. "
    "Once all of it is reached, call the tool finish_goal. If you cannot go on without a person, "
    "call it with needs_person, and say what you need."
)

Halt = Literal["paused", "needs_person", "stalled", "capped"]


class Goal(Plan, kw_only=True, tag="goal"):
    text: str
    quoted: str
    rounds: int
    round: int = 0
    halt: Halt | None = None
    halted_at: float = 0
    summary: str = ""
    """What the agent said with `finish_goal` in the latest round."""
    claim: Literal["reached", "needs_person"] | None = None
    checked: repo.Checked | None = None
    idle: int = 0
    traces: tuple[str, ...] = ()
    """A digest of what each of the latest rounds did and said."""

    def begin(self, run: FlowRun) -> None:
        _session(run).goal = run.flow.id
        self._go_on(run)

    def on_turn(self, run: FlowRun, step: FlowStep, turn: Turn) -> None:
        self.checked = None
        self.idle = 0 if self._note_progress(turn) else self.idle + 1
        if self.claim == "needs_person":
            self.halt, self.halted_at = self.halt or "needs_person", turn.ended_at or 0
        elif not self.claim:
            self._go_on(run)
        elif not run.check(turn.session_id):
            run.end("reached", "success")

    def on_answer(self, run: FlowRun, step: FlowStep, answer: repo.Answer) -> None:
        assert isinstance(answer, repo.Checked)
        self.checked = answer
        if answer.passed:
            run.end("reached", "success")
        else:
            self._go_on(run)

    def on_trouble(self, run: FlowRun, step: FlowStep, trouble: Trouble) -> None:
        """Pause if the turn was stopped. A message that interrupts it merely goes first."""
        turn = steps.latest_turn(run, step)
        if turn and turn.state in ("stopped", "withdrawn"):
            run.drop(step)
            self.round -= turn.state == "withdrawn"
            if busy.was_interrupted(run.tx, turn):
                self._go_on(run)
            else:
                self.halt = "paused"

    def on_wake(self, run: FlowRun) -> None:
        session = _session(run)
        if run.progress.outcome:
            return
        if session.state != "open":
            run.end("stopped", "neutral")
        elif self.halt == "needs_person" and _is_answered(run.tx, session, self.halted_at):
            self.resume(run)

    def on_choice(self, run: FlowRun, name: str, call: Call) -> None:
        if name == "pause":
            self.pause(run)
        else:
            admission.check_agent(call, _session(run).agent)
            self.resume(run)

    def on_end(self, run: FlowRun) -> None:
        _session(run).goal = None

    def pause(self, run: FlowRun) -> None:
        """Pause the goal. A round that has begun runs to its end."""
        self.halt = "paused"
        for step in run.under_way:
            if (turn := steps.latest_turn(run, step)) and turn.state in turns.UNSTARTED:
                run.drop(step)
                self.round -= 1

    def resume(self, run: FlowRun) -> None:
        self.halt, self.idle = None, 0
        if run.progress.steps:
            return
        if self.round >= self.rounds:
            self.rounds += run.tx.config.flows.max_goal_rounds
        self._go_on(run)

    def view(self, run: FlowRun) -> FlowView:
        i18n, agent = run.i18n, _session(run).agent
        count = i18n.markdown("goal.round", agent=agent, round=self.round, rounds=self.rounds)
        parts = [results.task(self.text), count]
        if self.summary:
            parts.append(i18n.markdown("goal.summary", agent=agent, text=self.summary))
        if self.checked:
            parts.append(i18n.markdown("flow.line", text=results.check(i18n, self.checked)))
        if self.halt and not run.progress.outcome:
            parts.append(i18n.markdown(f"goal.{self.halt}_means"))
        name = "resume" if self.halt else "pause"
        choice = Choice(name, i18n.plain(f"button.goal_{name}"), is_lasting=True)
        return FlowView(
            title=i18n.plain("goal.title"),
            waits_for=i18n.plain(f"goal.{self.halt}") if self.halt else "",
            text="\n\n".join(parts),
            quote=results.check_output(i18n, self.checked),
            choices=() if len(run.under_way) < len(run.progress.steps) else (choice,),
        )

    def _go_on(self, run: FlowRun) -> None:
        self.claim, self.summary = None, ""
        if self.halt:
            return
        if self.idle >= MAX_IDLE:
            self.halt = "stalled"
        elif self.round >= self.rounds:
            self.halt = "capped"
        else:
            self.round += 1
            told = _GOAL.format(round=self.round) + results.check_for_agent(self.checked)
            told += self.quoted if self.round == 1 else ""
            run.ask(STEP, run.flow.session_id, self.text, told, goes_last=True)

    def _note_progress(self, turn: Turn) -> bool:
        """Whether a round made progress: it used a tool, and did not repeat an earlier round."""
        result = decode(turn.result or b"{}", Result)
        done = [step.title for step in result.steps if "finish_goal" not in step.title]
        trace = hashlib.sha256(encode((done, result.text))).hexdigest()[:12]
        is_new = trace not in self.traces
        self.traces = (*self.traces, trace)[-MAX_TRACES:]
        return (bool(done) or turn.origin is Origin.WAKING) and is_new


def of(tx: Transaction, session: Session | None) -> Flow | None:
    found = flows.get(tx.db, session.goal) if session and session.goal else None
    return found if found and found.state != "ended" else None


@gateway_tool("finish_goal", offered=lambda _tx, session, _turn: session.goal is not None)
def finish_goal(
    use: ToolUse,
    summary: Annotated[str, Meta(pattern=r"\S", max_length=1500)],
    needs_person: bool = False,
) -> str:
    """Say that the goal is reached, and how. Only for a request that says it is a goal.

    With `needs_person`, say instead what you need from a person to go on.
    """
    if use.turn.state not in turns.ACTIVE:
        raise Refusal("flow_not_waiting")
    with engine.called_by(use, STEP) as run:
        assert isinstance(run.plan, Goal)
        run.plan.claim = "needs_person" if needs_person else "reached"
        run.plan.summary = " ".join(summary.split())
    return "Noted. End your turn now."


def on_message(tx: Transaction, ended: hooks.Ended) -> None:
    if ended.session.goal and ended.turn.origin is Origin.MESSAGE:
        engine.wake(tx, ended.session.goal)


def on_close(tx: Transaction, session: Session) -> None:
    if session.goal:
        engine.wake(tx, session.goal)


def _session(run: FlowRun) -> Session:
    return run.session(run.flow.session_id)


def _is_answered(tx: Transaction, session: Session, since: float) -> bool:
    """Whether a member has sent a message since the agent asked for a person."""
    return any(
        (turn.origin, turn.state) == (Origin.MESSAGE, "done")
        and turn.role != str(Role.GUEST)
        and turn.created_at > since
        for turn in turns.last_started(tx.db, session.id, limit=5)
    )
