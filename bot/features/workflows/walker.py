"""Starts whatever can start now. It goes by the stored state alone, so it can be called again."""

from dataclasses import dataclass

from msgspec import structs

from bot.base.codec import encode
from bot.base.roles import Role
from bot.core.refusals import Refusal
from bot.features.flows import flow_sessions, steps
from bot.features.flows.plan import FlowRun, FlowStep, Trouble
from bot.features.workflows import folder_claims, readiness
from bot.features.workflows.nodes import Node, Side
from bot.features.workflows.state import RunState, step_of
from bot.link import repository as repo
from bot.router import admission
from bot.sessions import isolation, lifecycle, queue, session_config

_STEP = (
    "\n\nThis is one step of the workflow {name}. Do this step only: other steps follow it, and "
    "may be given your answer."
)
_ASIDE = (
    " You work in a checkout of your own. Your commits and your uncommitted changes are brought "
    "back for you, so do not push or merge."
)


@dataclass(frozen=True, slots=True)
class Walker:
    run: FlowRun
    state: RunState

    def walk(self) -> None:
        run = self.run
        run.progress.steps = [
            step for step in run.progress.steps if step.trouble or not step.only_waits
        ]
        if not run.progress.outcome and self._move(self.state.root, run.flow.session_id):
            run.end("finished", "success")
        queue.reconsider(run.tx)

    def _move(self, node: Node, session: str) -> bool:
        """Take a node as far as it goes. Returns whether it is over."""
        self._enter(node)
        while not (node.is_over or step_of(self.run, node)):
            if node.state != "running":
                self._after_round(node, session)
            elif self._work(node, session):
                node.state = "passed"
            else:
                break
        return node.is_over

    def _enter(self, node: Node) -> None:
        if node.state != "pending":
            return
        if node.condition and not self.state.values.holds(node.condition):
            node.skip()
        else:
            node.begin_round()

    def _after_round(self, node: Node, session: str) -> None:
        if self.state.values.holds(node.until) if node.until else node.round >= node.repeat:
            node.is_over = True
        elif node.round < node.repeat:
            node.begin_round()
        elif node.continue_on_error and node.inner:
            node.state, node.is_over = "failed", True
        else:
            said = self.run.i18n.plain("workflow.never_met", count=node.repeat, until=node.until)
            self._hold(node, "repeating", session, Trouble(said, _last_output(node)))

    def _work(self, node: Node, session: str) -> bool:
        """Work on a node's round. Returns whether that is complete."""
        if node.kind == "steps":
            return all(self._move(inner, session) for inner in node.inner)
        try:
            if node.kind == "parallel":
                return self._work_in_parallel(node, session)
            if node.kind == "agent":
                self._ask(node, session)
            elif node.kind == "run":
                self._request(node, "commanding", session, self.state.values.for_command(node))
        except Refusal as refusal:
            self._hold(node, "starting", session, steps.trouble_of(self.run, refusal))
        return False

    def _work_in_parallel(self, node: Node, session: str) -> bool:
        for inner in node.inner:
            self._enter(inner)
        wanted = [inner for inner in node.inner if inner.side or not inner.is_over]
        if wanted and not node.is_captured:
            self._request(node, "capturing", session, repo.Capture())
            return False
        if [inner for inner in wanted if not self._move_aside(inner, node, session)]:
            return False
        for inner in wanted:  # In the order in which they are written, whichever ended first.
            if inner.side and inner.side.stage == "captured":
                assert node.capture
                assert inner.side.commit
                if not step_of(self.run, inner):
                    action = repo.TakeIn(node.capture, inner.side.commit)
                    self._request(inner, "taking_in", session, action)
                return False
        return True

    def _move_aside(self, node: Node, parallel: Node, beside: str) -> bool:
        """Move a step in its own session. Returns whether only its return is left."""
        if node.side and node.side.stage in ("captured", "closed"):
            return True
        if step_of(self.run, node):
            return False
        try:
            side = node.side = node.side or self._open_side(node, parallel, beside)
            if side.stage == "opening":
                self._request(node, "reopening", side.session, repo.Reopen())
            elif not self._move(node, side.session):
                return False
            elif parallel.capture:
                self._request(node, "capturing_side", side.session, repo.Capture())
            else:
                close_side(self.run, node, discard=True)
        except Refusal as refusal:
            self._hold(node, "starting", beside, steps.trouble_of(self.run, refusal))
        return bool(node.side and node.side.stage == "closed")

    def _open_side(self, node: Node, parallel: Node, beside: str) -> Side:
        if not (parallel.capture or parallel.is_hand_over):
            raise Refusal("workflow_needs_repository")
        run, main = self.run, self.run.session(beside)
        title = self.state.values.for_people(node.name or node.text) or self.state.name
        with run.tx.all_or_nothing():
            session = flow_sessions.open_session(
                steps.as_asker(run, main),
                node.agent or main.agent,
                "step",
                title,
                beside=main,
                for_others=steps.involves_others(run),
            )
        session.permissions = session_config.strictest(session.permissions, main.permissions)
        spec = lifecycle.checkout_of(session)
        assert spec
        if parallel.capture:
            session.checkout = encode(structs.replace(spec, start=parallel.capture))
        else:
            isolation.store(session, structs.replace(spec, worktrees=False, has_clone=False))
        return Side(session=session.id, stage="opening" if parallel.capture else "working")

    def _ask(self, node: Node, session_id: str) -> None:
        agent = self.run.tx.config.agents.get(self.run.session(session_id).agent)
        converses = bool(agent and agent.traits.converses)
        prompt, material = self.state.values.for_agent(node.text, converses=converses)
        spec = lifecycle.checkout_of(self.run.session(session_id))
        is_aside = session_id != self.run.flow.session_id and spec and spec.start
        told = _STEP.format(name=self.state.name) + (_ASIDE if is_aside else "")
        modes = [*filter(None, (self.state.starter.permissions, node.permissions))]
        step = FlowStep(
            name="asking",
            session=session_id,
            prompt=prompt,
            context=told + self.state.context + material,
            mode=session_config.strictest(*modes) if modes else None,
        )
        self._add(node, step)

    def _request(self, node: Node, name: str, session_id: str, action: repo.Action) -> None:
        """Ask the host, once it is settled where the session works. Raises `Refusal`."""
        run, session = self.run, self.run.session(session_id)
        if session_config.is_workspace_removed(run.tx.config, session):
            raise Refusal("workspace_removed", workspace=session.workspace)
        call = steps.as_asker(run, session)
        run.progress.is_shared |= call.role < Role.OWNER
        if isinstance(action, repo.Run):
            admission.session_for(call, node.text)
        node.question = readiness.question(run, session_id)
        if node.question:
            self._add(node, FlowStep(name="inspecting", session=session_id, is_own=True))
        elif folder_claims.claim(run, session):
            self._add(node, FlowStep(name=name, session=session_id, action=action))
        else:
            self._add(node, FlowStep(name="queueing", session=session_id, only_waits=True))

    def _hold(self, node: Node, name: str, session: str, trouble: Trouble) -> None:
        self._add(node, FlowStep(name=name, session=session, trouble=trouble))

    def _add(self, node: Node, step: FlowStep) -> None:
        step.part = node.number
        self.run.progress.steps.append(step)


def close_side(run: FlowRun, node: Node, *, discard: bool) -> None:
    if node.side and node.side.stage != "closed":
        node.side.stage = "closed"
        flow_sessions.close_session(run, node.side.session, discard=discard, is_handed_in=discard)


def _last_output(node: Node) -> str:
    failed = [each.output for each in node.walk() if each.kind == "run" and each.state == "failed"]
    return failed[-1] if failed else ""
