"""The tool with which a member has a subtask done in a thread and a worktree of its own.

surveying ─▶ subtask ─▶ collecting ─▶ the caller is woken, in the transaction that ends the flow
"""

from dataclasses import replace

from msgspec import structs

from bot.base.codec import decode
from bot.base.roles import Role
from bot.base.translations import Translator, code, one_line
from bot.core.refusals import Refusal
from bot.core.tools import ToolUse, gateway_tool
from bot.core.transaction import Transaction
from bot.features.flows import engine, flow_sessions, results, steps
from bot.features.flows.plan import FlowRun, FlowStep, FlowView, Plan, Trouble
from bot.features.teams import delegation
from bot.link import repository as repo
from bot.link.messages import Result
from bot.router import admission, seats
from bot.router.call import Call
from bot.sessions import choices, context, session_config, tool_calls
from connectors.model import Quoted
from storage import teams
from storage.tables import Session, Turn
from storage.tables.askers import Origin

MAX_OPEN = 4
"""The most open subtasks in one chat."""

_SUBTASK = (
    "\nThe request above is a subtask from the agent {name}. You have a git worktree of your own. "
    "What you leave in it is committed, and your last answer is sent back, so make that a report."
)
_RESULT = "The subtask that you dispatched to {agent} has {ended}: {task}"
_WORK = "\nIts work is the commit {commit} on the branch {branch} ({size}). Nothing has merged it."


class Dispatch(Plan, kw_only=True, tag="dispatch"):
    task: str
    told: str
    agent: str
    caller: str
    link: delegation.Delegation
    call: str | None
    """The tool call, until it is answered."""
    turn: str = ""
    """The turn that dispatched it."""
    start: str = ""
    report: str = ""
    result: repo.Collected | None = None

    def begin(self, run: FlowRun) -> None:
        caller, survey = run.session(self.link.session), repo.Survey(fetches=False)
        if (branch := delegation.own_branch(caller)) and caller.sandbox:
            survey = structs.replace(survey, clones=(caller.id,))
        elif branch:
            survey = structs.replace(survey, branches=(branch,))
        run.request("surveying", run.flow.session_id, survey)

    def bind(self, turn: Turn) -> None:
        self.link.bind(turn)

    def on_answer(self, run: FlowRun, step: FlowStep, answer: repo.Answer) -> None:
        if isinstance(answer, repo.Collected):
            self.result = answer
            run.end("finished", "success")
            return
        assert isinstance(answer, repo.Ground)
        self.start = answer.commits[0] if answer.commits else answer.head
        flow_sessions.start_at(run, structs.replace(answer, start=self.start), step.session)
        run.ask("subtask", step.session, self.task, self.told)
        self._answer_call(run, None)

    def on_turn(self, run: FlowRun, step: FlowStep, turn: Turn) -> None:
        self.report = decode(turn.result or b"{}", Result).text[-context.MAX_EACH :]
        run.request("collecting", step.session, repo.Collect(self.start, one_line(self.task, 72)))

    def on_trouble(self, run: FlowRun, step: FlowStep, trouble: Trouble) -> None:
        """Give up on a failure. A stopped or interrupted turn waits for a person instead."""
        turn = steps.latest_turn(run, step)
        if not turn or turn.state == "failed":
            flow_sessions.give_up(run, trouble)

    def on_wake(self, run: FlowRun) -> None:
        """End the subtask if its caller's session is over, or its agent has left the team."""
        tx, caller = run.tx, run.tx.db.get(Session, self.link.session)
        home = replace(run.place, thread=caller.thread if caller else None)
        team = seats.of(tx, home)
        is_wanted = self.agent in (team.members if team else [choices.agent(tx, home)])
        if not (run.progress.outcome or (caller and caller.state == "open" and is_wanted)):
            run.end("stopped", "neutral")

    def on_end(self, run: FlowRun) -> None:
        assert run.progress.outcome
        why = run.progress.notice
        if self.call:
            self._answer_call(run, why.said if why else "It was stopped.")
        elif run.progress.outcome.name != "stopped":
            try:
                with run.tx.all_or_nothing():
                    self._wake_caller(run, why)
            except Refusal as refusal:
                reason = steps.trouble_of(run, refusal).said
                run.progress.notice = Trouble(run.i18n.plain("dispatch.not_told", reason=reason))
        if not (self.result and self.result.files):
            flow_sessions.close_session(run, run.flow.session_id, discard=False)

    def view(self, run: FlowRun) -> FlowView:
        i18n, names = run.i18n, {"name": self.caller, "other": self.agent}
        parts = [i18n.markdown("dispatch.cast", **names), results.task(self.task)]
        if self.result and self.result.files:
            merge = code(f"/merge {repo.branch_of(run.flow.session_id)}")
            parts += (
                results.changes(i18n, self.result),
                i18n.markdown("dispatch.kept", merge=merge),
            )
        return FlowView(title=i18n.plain("dispatch.title"), text="\n\n".join(parts))

    def _answer_call(self, run: FlowRun, failure: str | None) -> None:
        def answer() -> str:
            if failure:
                raise Refusal("not_dispatched", reason=failure)
            return f"Dispatched to {self.agent}. Do not wait: the result comes as a later message."

        tool_calls.attempt(run.tx, self.call or "", answer)
        self.call = None

    def _wake_caller(self, run: FlowRun, trouble: Trouble | None) -> None:
        call = self.link.caller(run.tx)
        ended, task = "failed" if trouble else "finished", one_line(self.task, 200)
        prompt = _RESULT.format(agent=self.agent, ended=ended, task=task)
        turn = admission.draft(call, prompt, Origin.SUBTASK_RESULT)
        self.link.bind(turn)
        if self.result and self.result.files:
            branch, size = (
                repo.branch_of(run.flow.session_id),
                results.size(Translator("en"), self.result),
            )
            turn.context = _WORK.format(commit=self.result.commit, branch=branch, size=size)
        said = self.report, *((trouble.said, trouble.output) if trouble else ())
        report = Quoted(author=self.agent, text="\n".join(filter(None, said)))
        turn.context += context.material("its report", [report])
        admission.submit(call, turn)


@gateway_tool("dispatch", posts=True, offered=delegation.is_on_team)
def dispatch(use: ToolUse, agent: str, task: delegation.Text) -> None:
    """Have an agent of your team, or a copy of you, do a subtask while you go on or end your turn.

    It knows only `task`, and gets a git worktree of its own at your last commit, so commit what it
    needs first. Its report and its commit come to you as a later message.
    """
    tx, caller = use.tx, use.session
    link, call = delegation.extend(use, agent)
    call.require(Role.MEMBER)
    if len(teams.open_subtasks(tx.db, caller.bot, caller.chat)) >= MAX_OPEN:
        raise Refusal("too_many_subtasks", limit=MAX_OPEN)
    assert call.team
    assert call.seat
    session = flow_sessions.open_session(call, call.seat, "subtask", task, beside=caller)
    session.model = call.team.models.get(call.seat)
    session.permissions = session_config.strictest(session.permissions, link.mode)
    told = f"{_SUBTASK.format(name=caller.seat)}\n\n{call.team.brief}".rstrip()
    plan = Dispatch(
        task=task,
        told=told,
        agent=call.seat,
        caller=caller.seat or caller.agent,
        link=link,
        call=use.call,
        turn=use.turn.id,
    )
    engine.start(tx, use.place, use.turn.asker, plan, session)


def subtasks_of(tx: Transaction, turn: Turn, session: Session) -> list[str]:
    """For the turn that gets a subtask's result: the subtasks whose work its session may merge."""
    if turn.origin is not Origin.SUBTASK_RESULT:
        return []
    return [
        flow.session_id
        for flow in teams.unmerged_subtasks(tx.db, session.bot, session.chat)
        if decode(flow.plan, Dispatch).link.session == session.id
    ]


def stop_from(call: Call, session: Session, turn: Turn | None) -> str | None:
    """Stop the subtasks that a session, or one turn of it, has dispatched, and say how many."""
    if call.role < Role.MEMBER:
        return None
    count = 0
    for flow in teams.open_subtasks(call.tx.db, session.bot, session.chat):
        plan = decode(flow.plan, Dispatch)
        if plan.link.session == session.id and (not turn or plan.turn == turn.id):
            with engine.moving(call.tx, flow) as run:
                engine.stop(run, call)
            count += 1
    return call.i18n.markdown("dispatch.stopping", count=count) if count else None


def review_all(tx: Transaction, bot: str, chat: str) -> None:
    """Have a chat's subtasks see whether they are still wanted."""
    for flow in teams.open_subtasks(tx.db, bot, chat):
        engine.wake(tx, flow.id)
