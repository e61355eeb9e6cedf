"""A run of a workflow, as a flow: it notes how each step has ended, and walks on from there."""

from bot.base.codec import decode
from bot.base.roles import Role
from bot.core.gateway import Gateway
from bot.features.flows import engine, hooks, steps
from bot.features.flows.plan import FlowRun, FlowStep, FlowView, Trouble
from bot.features.workflows import card, readiness, unwatched
from bot.features.workflows.folder_claims import KIND
from bot.features.workflows.nodes import Node
from bot.features.workflows.state import RunState, first_held
from bot.features.workflows.walker import Walker, close_side
from bot.link import messages as link
from bot.link import repository as repo
from bot.router import automated_turns
from bot.router.call import Call, role_for
from bot.sessions import context, lifecycle, queue
from storage import turns
from storage.tables import Turn
from storage.tables.askers import Origin

MAX_RESULT = 10_000
"""Characters of an agent's answer that later steps can use."""
_LIMITS: tuple[link.FailureKind, ...] = ("usage_limit", "over_budget", "budget_overrun")


class WorkflowRun(RunState, kw_only=True, tag=KIND):
    def origin(self) -> Origin:
        return self.starter.origin

    def asker_role(self) -> Role | None:
        return self.starter.role

    def bind(self, turn: Turn) -> None:
        turn.asker_kind, turn.is_planning = self.starter.kind, False
        if self.starter.is_quiet:
            turn.is_quiet, turn.context = True, turn.context + automated_turns.QUIET

    def begin(self, run: FlowRun) -> None:
        run.progress.is_quiet = self.starter.is_quiet
        Walker(run, self).walk()

    def view(self, run: FlowRun) -> FlowView:
        return card.view(run, self)

    def on_turn(self, run: FlowRun, step: FlowStep, turn: Turn) -> None:
        node = self.node(step.part)
        node.state, node.output = "passed", _answer_of(turn) if node.id else ""
        Walker(run, self).walk()

    def on_answer(self, run: FlowRun, step: FlowStep, answer: repo.Answer) -> None:
        node, trouble = self.node(step.part), None
        match step.name, answer, node.side:
            case _, repo.Checked() as ended, _:
                node.output, node.exit_code = ended.output, ended.status
                node.state = "passed" if ended.passed else "failed"
                if not (ended.passed or node.continue_on_error):
                    trouble = Trouble(card.ending(run.i18n, ended), ended.output)
            case "capturing", repo.Captured(commit=commit), _:
                node.is_captured, node.capture = True, commit
            case "reopening", _, side if side:
                side.stage = "working"
            case "capturing_side", repo.Captured(commit=commit), side if side:
                side.stage, side.commit = "captured", commit
            case _, repo.Combined(conflicts=()), _:
                close_side(run, node, discard=True)
            case _, repo.Combined(conflicts=files), _:
                trouble = Trouble(run.i18n.plain("workflow.conflicts"), "\n".join(files))
        if trouble:
            step.trouble = trouble
            run.progress.steps.append(step)
        Walker(run, self).walk()

    async def perform(self, gateway: Gateway, step: FlowStep) -> object:
        return await readiness.ask_host(gateway, step, self.node(step.part).question)

    def on_result(self, run: FlowRun, step: FlowStep, result: object) -> None:
        node = self.node(step.part)
        readiness.settle(run, step.session, node.question, has_own=bool(result))
        node.question = None
        Walker(run, self).walk()

    def on_trouble(self, run: FlowRun, step: FlowStep, trouble: Trouble) -> None:
        node, turn = self.node(step.part), steps.latest_turn(run, step)
        if turn and unwatched.was_not_answered(turn):
            run.end("unanswered", "neutral")
        elif turn and node.continue_on_error and _has_failed_by_itself(turn):
            run.drop(step)
            node.state, node.output = "failed", _answer_of(turn) or trouble.output
        Walker(run, self).walk()

    def on_choice(self, run: FlowRun, name: str, call: Call) -> None:
        verb, asking, held = name.partition(".")[0], self.asking, first_held(run)
        self.decisions += 1
        if self.is_for_owners and verb != "reject":
            call.require(Role.OWNER)
        if asking and verb == "reject":
            asking.state, asking.decided_by = "failed", call.sender.id
            run.end("rejected", "neutral")
        elif asking:
            call.require_approver(run.session(run.flow.session_id), askers=[run.flow.asker])
            asking.state, asking.decided_by = "passed", call.sender.id
        elif held:
            (self._retry if verb == "retry" else self._skip)(run, held, self.node(held.part), call)
        Walker(run, self).walk()

    def on_wake(self, run: FlowRun) -> None:
        if not run.progress.outcome and run.session(run.flow.session_id).state != "open":
            run.end("stopped", "neutral", run.i18n.markdown("workflow.session_closed"))
        Walker(run, self).walk()

    def on_wait(self, run: FlowRun) -> None:
        if self.starter.source:
            unwatched.on_wait(run, self)

    def person_to_tell(self, run: FlowRun) -> str | None:
        return unwatched.person_to_tell(run, self) if self.starter.source else run.flow.asker

    def on_end(self, run: FlowRun) -> None:
        assert run.progress.outcome
        run.progress.is_quiet &= run.progress.outcome.name == "finished"
        unwatched.lift_deadline(run)
        for node in self.root.walk():
            close_side(run, node, discard=bool(node.side and node.side.stage == "opening"))
        session = run.session(run.flow.session_id)
        its_turns = turns.of_session(run.tx.db, session.id)
        if self.has_own_session and all(turn.is_quiet for turn in its_turns):
            lifecycle.close(run.tx, session, run.flow.asker, state="closed", quietly=True)
        queue.reconsider(run.tx)
        ended = hooks.WorkflowEnded(run.flow, self.starter.source, run.progress.outcome.name)
        hooks.WORKFLOW_ENDED.send(run.tx, ended)

    def _retry(self, run: FlowRun, held: FlowStep, node: Node, by: Call) -> None:
        """A turn is continued. Anything else is forgotten, so that the walk starts it anew."""
        engine.continue_steps(run, by, held)
        if steps.latest_turn(run, held):
            return
        run.progress.steps.remove(held)
        if held.name == "repeating":
            node.round = 0
            node.begin_round()
        elif held.name == "commanding":
            node.state = "running"

    def _skip(self, run: FlowRun, held: FlowStep, node: Node, by: Call) -> None:
        by.require(role_for(by, "continue", Role.MEMBER))
        run.drop(held)
        if node.side and (node.is_over or node.side.stage == "opening"):
            close_side(run, node, discard=not node.is_over)  # Its work cannot be brought back.
        node.is_over = False
        node.skip(by.sender.id)


def _has_failed_by_itself(turn: Turn) -> bool:
    """A turn that a limit has stopped can be continued, and the next step would fare no better."""
    failure = decode(turn.result or b"{}", link.Result).failure
    return turn.state == "failed" and not (failure and failure.kind in _LIMITS)


def _answer_of(turn: Turn) -> str:
    return context.shortened(decode(turn.result or b"{}", link.Result).text.strip(), MAX_RESULT)
