"""Moves flows on. Each move is one transaction: a plan decides, and its steps are launched."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from bot.base.codec import decode, encode
from bot.base.roles import Role
from bot.core import posts, visibility
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, Requester, schedule
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.registry import tag_of
from bot.core.tools import ToolUse
from bot.core.transaction import Transaction
from bot.features.flows import card, hooks, steps
from bot.features.flows.plan import FlowRun, FlowStep, Plan, Progress, Trouble
from bot.link import messages as link
from bot.link import repository as repo
from bot.link.environment import FOR_GITHUB, pick
from bot.link.peer import HostAway
from bot.router.call import Call, role_for
from bot.sessions import confinement, lifecycle, queue, session_config
from storage import flows, turns, waits
from storage.tables import Session, Turn, new_id
from storage.tables.flows import Flow

MAX_WORKING = 10
ABANDON_WITHIN = 600.0
"""Seconds to wait for a host, to tell it of a stop. It has time limits of its own."""

_NEUTRAL_MESSAGE = "Commit the agent's changes"


def start(
    tx: Transaction,
    place: Place,
    asker: str,
    plan: Plan,
    session: Session,
    *,
    is_shared: bool = False,
    flow_id: str | None = None,
) -> Flow:
    """Start a flow. `session` is the first of its sessions, which are all on one host.

    With `is_shared`, others than owners can speak where it works, so its turns are confined.
    """
    if flows.count_working(tx.db) >= MAX_WORKING:
        raise Refusal("too_many_flows", limit=MAX_WORKING)
    if not (spec := lifecycle.checkout_of(session)):
        raise Refusal("no_workspace")
    flow = Flow(
        id=flow_id or new_id(),
        kind=tag_of(type(plan)),
        state="working",
        bot=place.bot,
        chat=place.chat,
        thread=place.thread,
        asker=asker,
        session_id=session.id,
        host=session.host,
        path=spec.path,
        plan=encode(plan),
        progress=encode(Progress(touched_at=tx.now, is_shared=is_shared)),
        created_at=tx.now,
    )
    tx.db.add(flow)
    with moving(tx, flow) as run:
        run.plan.begin(run)
        card.draw(run)  # So that it stands above the card of a first turn.
    return flow


def load(tx: Transaction, flow: Flow) -> FlowRun:
    plan = tx.registry.load(Plan, flow.kind, flow.plan)
    return FlowRun(tx, flow, plan, decode(flow.progress, Progress))


@contextmanager
def moving(tx: Transaction, flow: Flow) -> Iterator[FlowRun]:
    """Load an open flow. What the block decides is then carried out, stored and shown."""
    run = load(tx, flow)
    yield run
    progress, was_working = run.progress, flow.state == "working"
    while not progress.outcome and (new := [step for step in run.under_way if not step.key]):
        _launch(run, new[0])
    for step in [*progress.steps] if progress.outcome else []:
        run.drop(step)
    for step in run.dropped:
        _cut_short(run, step)
    flow.state = "ended" if progress.outcome else "working" if run.under_way else "waiting"
    if progress.outcome:
        run.plan.on_end(run)
    elif flow.state == "waiting":
        run.plan.on_wait(run)
    flow.plan, flow.progress = encode(run.plan), encode(progress)
    card.draw(run, has_halted=was_working and flow.state != "working")


@contextmanager
def called_by(use: ToolUse, name: str) -> Iterator[FlowRun]:
    """Load the flow that is still waiting for this tool's turn, as its step `name`."""
    flow = flows.get(use.tx.db, steps.flow_of(use.turn) or "")
    awaited = load(use.tx, flow).progress.steps if flow else []
    if not (flow and any((step.key, step.name) == (use.turn.source, name) for step in awaited)):
        raise Refusal("flow_not_waiting")
    with moving(use.tx, flow) as run:
        yield run


def wake(tx: Transaction, flow_id: str) -> None:
    """Have a flow look at its turns, and call its `on_wake`, in a transaction of its own."""
    if flow := flows.get(tx.db, flow_id):
        schedule(tx, CheckFlow(flow_id), _requester_of(flow))


def _requester_of(flow: Flow) -> Requester:
    return Requester(Place.of(flow), flow.asker)


def on_repository(run: FlowRun, session_id: str, action: repo.Action) -> link.OnRepository:
    confinement.refresh(run.tx, session := run.session(session_id))
    spec = lifecycle.checkout_of(session)
    assert spec
    if not isinstance(action, repo.Run):
        return link.OnRepository(session_id, spec, action)
    tx = run.tx
    environ = tx.config.plugin_environ if session.host == link.LOCAL else {}
    rules = session_config.workspace_rules(tx, session_config.workspace_name(tx.config, session))
    action = replace(action, deny=rules.deny, secrets=pick(environ, action.pass_env))
    forge_env = pick(tx.config.environ, FOR_GITHUB) if environ and spec.sandbox else {}
    return link.OnRepository(session_id, spec, action, forge_env)


def stop(run: FlowRun, by: Call) -> None:
    """Stop a flow and its turns. Raises `Refusal`."""
    by.require(role_for(by, "stop", Role.MEMBER))
    for turn in filter(None, (steps.latest_turn(run, step) for step in run.progress.steps)):
        queue.stop(run.tx, turn, by.sender.id)
    run.progress.decided_by = by.sender.id
    run.end("stopped", "neutral")


def continue_steps(run: FlowRun, by: Call, only: FlowStep | None = None) -> None:
    """Continue a flow's held steps, or one of them, as a person has asked. Raises `Refusal`."""
    by.require(role_for(by, "continue", Role.MEMBER))
    run.progress.is_shared |= by.role < Role.OWNER
    if steps.cap_reached(run):
        steps.forgive_spend(run)
    for step in [only] if only else [step for step in run.progress.steps if step.trouble]:
        step.trouble = None
        if not (turn := steps.latest_turn(run, step)):
            step.key = ""
        elif turn.state not in (*turns.UNFINISHED, "done"):
            steps.continue_turn(run, turn, by)


def hold_request(run: FlowRun, step: FlowStep) -> None:
    """End a step's request to the host. Continue makes it again."""
    _cut_short(run, step)
    step.key = ""
    _hold(run, step, Trouble(run.i18n.plain("trouble.request_stopped")))


def _launch(run: FlowRun, step: FlowStep) -> None:
    run.progress.launched += 1
    step.key = steps.key_for(run, step)
    if step.only_waits:
        return
    try:
        with run.tx.all_or_nothing():
            if not (step.action or step.is_own):
                steps.queue_turn(run, step)
                return
            if isinstance(step.action, repo.Check):
                steps.as_asker(run, run.session(step.session))
            schedule(run.tx, RunStep(run.flow.id, step.key), _requester_of(run.flow))
    except Refusal as refusal:
        _hold(run, step, steps.trouble_of(run, refusal))


def _hold(run: FlowRun, step: FlowStep, trouble: Trouble) -> None:
    step.trouble = trouble
    run.plan.on_trouble(run, step, trouble)


def _cut_short(run: FlowRun, step: FlowStep) -> None:
    if turn := steps.latest_turn(run, step):
        queue.stop(run.tx, turn, run.flow.asker)
    elif step.action and step.key and not step.trouble:
        schedule(run.tx, Abandon(run.flow.host, step.key))


def on_turn(tx: Transaction, turn: Turn) -> None:
    # Not at once: the queue is in the middle of a move, and a fallback may yet take the turn over.
    if flow_id := steps.flow_of(turn):
        wake(tx, flow_id)


def check_wait(tx: Transaction, turn: Turn) -> None:
    """Keep a step from spending past its flow's cap by having itself woken."""
    flow = flows.get(tx.db, steps.flow_of(turn) or "")
    if flow and (cap := steps.cap_reached(load(tx, flow))):
        raise Refusal("wait_past_cap", cap=cap)


def on_move(tx: Transaction, session: Session) -> None:
    """Stop a moving session's flows, whose commits and checkouts cannot follow it."""
    for flow in flows.all_open(tx.db):
        if session.id in (flow.session_id, *(s.session for s in load(tx, flow).progress.steps)):
            with moving(tx, flow) as run:
                run.end("stopped", "neutral")


class CheckFlow(Job, frozen=True, tag="flow_look"):
    flow: str

    def end(self, tx: Transaction) -> None:
        if not (flow := flows.get(tx.db, self.flow)):
            return
        if flow.state == "ended":  # A turn that was stopped has now told its cost.
            card.draw(load(tx, flow))
            return
        with moving(tx, flow) as run:
            for step in [*run.progress.steps]:
                if turn := steps.latest_turn(run, step):
                    _read(run, step, turn)
            run.plan.on_wake(run)

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        return _fail(tx, self.flow, failure)


def _fail(tx: Transaction, flow_id: str, failure: link.Failure) -> bool:
    """End a flow that cannot move on. Returns whether its card says so."""
    if not (flow := flows.get(tx.db, flow_id)) or flow.state == "ended":
        return True
    with tx.contained(f"Ending the flow {flow_id}"):
        with moving(tx, flow) as run:
            run.progress.notice = steps.trouble_of(run, failure)
            run.end("failed", "failure")
        return True
    flow.state = "ended"
    return False


def _read(run: FlowRun, step: FlowStep, turn: Turn) -> None:
    if waits.goes_on(run.tx.db, turn):
        step.trouble = None
    elif turn.state == "done":
        run.progress.steps.remove(step)
        run.plan.on_turn(run, step, turn)
    elif (trouble := steps.trouble_of_turn(run, turn)) != step.trouble:
        _hold(run, step, trouble)


class RunStep(Job, frozen=True, tag="flow_request"):
    """Carries out a step that is no turn."""

    flow: str
    step: str

    deadline = None  # The host keeps the time, and the request ends if the host is away.

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if not (work := await gateway.transact(partial(self._work, gateway))):
            return self.end
        try:
            answer = await work()
        except HostAway:
            raise
        except link.Failed as error:
            answer = error.failure
        except Refusal as refusal:
            answer = refusal
        return lambda tx: self._deliver(tx, answer)

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        """Hold the step, so that a person can continue it. If even that breaks, end the flow."""
        with tx.contained(f"Holding the step {self.step}"):
            self._deliver(tx, failure)
            return True
        return _fail(tx, self.flow, failure)

    def _awaited(self, run: FlowRun) -> FlowStep | None:
        return next((step for step in run.progress.steps if step.key == self.step), None)

    def _work(self, gateway: Gateway, tx: Transaction) -> Callable[[], Awaitable[Any]] | None:
        flow = flows.get(tx.db, self.flow)
        if not (flow and (step := self._awaited(run := load(tx, flow)))):
            return None
        if not step.action:
            return partial(run.plan.perform, gateway, step)
        if isinstance(step.action, repo.Propose):
            (propose,) = tx.registry.listeners(hooks.PROPOSE)
            person = run.progress.decided_by or flow.asker
            asked = hooks.Proposing(run.place, step.session, person, step.action)
            return partial(propose, gateway, self.step, asked)
        return partial(self._request, gateway, flow, on_repository(run, step.session, step.action))

    async def _request(self, gateway: Gateway, flow: Flow, order: link.OnRepository) -> Any:
        action = order.action
        is_from_task = isinstance(action, repo.Collect) and action.message and not action.parents
        if is_from_task and not await visibility.is_public(gateway, Place.of(flow)):
            # The commit may be pushed one day, and the task is the words of a private chat.
            order = replace(order, action=replace(action, message=_NEUTRAL_MESSAGE))
        return await gateway.hosts[flow.host].request(self.step, order, repo.Answer, None)

    def _deliver(self, tx: Transaction, answer: Any) -> None:
        flow = flows.get(tx.db, self.flow)
        if not flow or flow.state == "ended":
            return
        with moving(tx, flow) as run:
            if not (step := self._awaited(run)):
                return
            if step.action or isinstance(answer, link.Failure):
                answer = tx.config.mask.record(answer)
            if isinstance(answer, link.Failure | Refusal):
                _hold(run, step, steps.trouble_of(run, answer))
                return
            if isinstance(answer, repo.Ground) and answer.is_fetch_failed:
                posts.say(tx, run.place, run.i18n.note("checkout.fetch_failed"))
            run.progress.steps.remove(step)
            (run.plan.on_result if step.is_own else run.plan.on_answer)(run, step, answer)


class Abandon(Job, frozen=True, tag="flow_abandon"):
    host: str
    request: str

    deadline = 2 * ABANDON_WITHIN

    async def run(self, gateway: Gateway, key: str) -> Completion:
        with suppress(link.Failed):
            await gateway.hosts[self.host].request(
                key, link.Abandon(self.request), Any, ABANDON_WITHIN
            )
        return self.end
