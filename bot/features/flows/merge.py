"""Lands branches: merged and checked in a checkout of their own, and then confirmed by a person.

surveying ─▶ fetching ─▶ in line ─▶ combining ─▶ collecting ─▶ checking ─▶ a person ─▶ landing
                                        └─▶ resolving ⇄┘
"""

from typing import Literal

from msgspec import Struct

from bot.base.translations import Markdown, code
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.registry import tag_of
from bot.features.flows import engine, flow_sessions, provenance, results
from bot.features.flows.plan import Choice, FlowRun, FlowStep, FlowView, Plan, Trouble
from bot.link import repository as repo
from bot.router import admission
from bot.router.call import Call
from bot.sessions import confinement, context, lifecycle
from connectors.model import Quoted
from storage import flows
from storage.tables import Session, Turn

MAX_BRANCHES = 10

_RESOLVE = (
    "A merge in your checkout has stopped at conflicts. Resolve them so that what both sides meant "
    "is kept, and leave no conflict marker. A file that has no markers, such as a binary one or "
    "one that a side deleted, stays unresolved until you `git add` or `git rm` it. Do not abort "
    "the merge, reset, rebase or push. It is committed for you when your turn ends."
)
_MEND = (
    "The branches that were merged in your checkout fail the workspace's check. Make it pass with "
    "the smallest change. Do not reset, rebase or push. It is committed when your turn ends."
)

Halt = Literal["in_line", "ready", "check_failed", "unresolved"]


class Branch(Struct, kw_only=True):
    name: str
    session: str | None = None
    """The session whose checkout has it, where that may be the only place."""
    commit: str = ""


class Merge(Plan, kw_only=True, tag="merge"):
    branches: list[Branch]
    into: str | None
    session: str
    agent: str
    ground: repo.Ground = repo.Ground("", None, "")
    merged: int = 0
    """How many of the branches are in `result`."""
    result: repo.Collected | None = None
    conflicts: tuple[str, ...] = ()
    """The conflicts of the branch that is being merged."""
    unmarked: tuple[str, ...] = ()
    attempts: int = 0
    resolved: tuple[str, ...] = ()
    checked: repo.Checked | None = None
    halt: Halt | None = None

    @property
    def head(self) -> str:
        return self.result.commit if self.result else self.ground.start

    def begin(self, run: FlowRun) -> None:
        """Start, or start again if the target may have moved. The branches keep their commits."""
        self.merged, self.result, self.checked, self.halt, self.resolved = 0, None, None, None, ()
        names = tuple(branch.name for branch in self._named)
        run.request("surveying", self.session, repo.Survey(self.into, False, names))

    def is_running(self, run: FlowRun) -> bool:
        return super().is_running(run) or self.halt == "in_line"

    def on_wake(self, run: FlowRun) -> None:
        if self.halt == "in_line" and not _ahead_of(run):
            self.begin(run)

    def on_turn(self, run: FlowRun, step: FlowStep, turn: Turn) -> None:
        self._collect(run)

    def on_answer(self, run: FlowRun, step: FlowStep, answer: repo.Answer) -> None:
        match answer:
            case repo.Ground():
                self._on_ground(run, answer)
            case repo.Collected() if step.name == "fetching":
                self._on_branch(run, step.session, answer)
            case repo.Combined():
                self.conflicts, self.unmarked, self.attempts = answer.conflicts, answer.unmarked, 0
                self._resolve(run, answer.conflicts)
            case repo.Collected():
                self._on_result(run, answer)
            case repo.Checked():
                self.checked, self.halt = answer, "ready" if answer.passed else "check_failed"
            case repo.Landed(outcome="landed"):
                say_landed(run, self.head, self.into or "")
            case repo.Landed():
                run.progress.notice = results.not_landed(run, answer)
                if answer.outcome == "moved":
                    self.begin(run)

    def on_trouble(self, run: FlowRun, step: FlowStep, trouble: Trouble) -> None:
        if step.name in ("surveying", "fetching"):
            flow_sessions.give_up(run, trouble)
        elif step.name == "landing":
            run.drop(step)
            run.progress.notice = trouble

    def on_choice(self, run: FlowRun, name: str, call: Call) -> None:
        if name == "merge":
            require_approver(run, call)
            landing = repo.Land(self.into or "", self.ground.tip, self.head)
            run.request("landing", self.session, landing)
        elif self.halt == "in_line":
            _stop_earlier(call, name)
        else:
            admission.check_agent(call, self.agent)
            self.halt, self.attempts = None, 0
            if name == "mend":
                run.ask("mending", self.session, _MEND, results.check_for_agent(self.checked))
            else:
                self._collect(run)

    def on_end(self, run: FlowRun) -> None:
        flow_sessions.close_session(run, self.session, discard=True)
        for waiting in _line(run):
            engine.wake(run.tx, waiting)

    def view(self, run: FlowRun) -> FlowView:
        i18n, target = run.i18n, code(self.into or "…")
        names = Markdown(", ".join(code(branch.name) for branch in self.branches))
        parts: list[str] = [i18n.markdown("merge.what", branches=names, target=target)]
        is_deciding = not (run.progress.steps or run.progress.outcome)
        if is_deciding and self.halt:
            parts.append(i18n.markdown(f"merge.{self.halt}_means", target=target))
        if files := [*dict.fromkeys((*self.resolved, *self.conflicts))]:
            listed = Markdown(", ".join(map(code, files[: repo.MAX_FILES])))
            parts.append(i18n.markdown("merge.conflicts", agent=self.agent, files=listed))
        if self.result and self.merged == len(self.branches) and self.result.files:
            parts.append(results.changes(i18n, self.result))
        if self.checked or self.halt == "ready":
            parts.append(i18n.markdown("flow.line", text=results.check(i18n, self.checked)))
        is_offered = is_deciding and self.halt in ("ready", "check_failed")
        return FlowView(
            title=i18n.plain("merge.title"),
            waits_for=i18n.plain(f"merge.{self.halt}") if self.halt else "",
            text="\n\n".join(parts),
            quote=results.check_output(i18n, self.checked),
            choices=self._choices(run) if is_deciding else (),
            diff=repo.Compare(self.ground.start, self.head) if is_offered else None,
            can_stop=not any(step.name == "landing" for step in run.progress.steps),
        )

    @property
    def _named(self) -> list[Branch]:
        return [branch for branch in self.branches if not (branch.commit or branch.session)]

    def _choices(self, run: FlowRun) -> tuple[Choice, ...]:
        i18n = run.i18n
        if self.halt == "ready":
            return (Choice("merge", i18n.plain("button.merge"), "primary", gate="merge"),)
        if self.halt == "in_line":
            # Its card may be in a chat that nobody reads, and it would hold the line for good.
            first = _line(run)[:1] if _ahead_of(run) else []
            return tuple(Choice(flow_id, i18n.plain("button.stop_earlier")) for flow_id in first)
        again = Choice("again", i18n.plain("button.try_again"))
        can_mend = self.halt == "check_failed" and self._has_coder(run)
        return (Choice("mend", i18n.plain("button.mend")), again) if can_mend else (again,)

    def _has_coder(self, run: FlowRun) -> bool:
        agent = run.tx.config.agents.get(run.session(self.session).agent)
        return bool(agent and agent.traits.converses)

    def _on_ground(self, run: FlowRun, ground: repo.Ground) -> None:
        if not ground.target:
            flow_sessions.give_up(run, Trouble(run.i18n.plain("merge.no_target")))
            return
        for branch, commit in zip(self._named, ground.commits, strict=True):
            branch.commit = commit
        self.ground, self.into = ground, ground.target
        flow_sessions.start_at(run, ground, self.session)
        self._go_on(run)

    def _on_branch(self, run: FlowRun, session: str, found: repo.Collected) -> None:
        branch = next(branch for branch in self.branches if branch.session == session)
        if found.unpushed:
            said = run.i18n.plain("merge.unpushed", branch=branch.name)
            flow_sessions.give_up(run, Trouble(said, "\n".join(found.unpushed)))
            return
        branch.commit = found.commit
        if found.has_uncommitted:
            run.progress.notice = Trouble(run.i18n.plain("merge.uncommitted", branch=branch.name))
        self._go_on(run)

    def _go_on(self, run: FlowRun) -> None:
        if unread := [
            branch.session for branch in self.branches if branch.session and not branch.commit
        ]:
            run.request("fetching", unread[0], repo.Collect(self.ground.start))
        elif _ahead_of(run):
            self.halt = "in_line"
        elif self.merged < len(self.branches):
            branch = self.branches[self.merged]
            run.request(
                "combining", self.session, repo.Combine(self.head, branch.commit, self._message)
            )
        elif self.head == self.ground.tip:
            run.end("nothing", "neutral", run.i18n.markdown("merge.nothing"))
        elif not run.check(self.session, self.head):
            self.halt = "ready"

    @property
    def _message(self) -> str:
        if self.merged == len(self.branches):
            return "Make the check pass after the merge"
        return f"Merge branch '{self.branches[self.merged].name}' into {self.into}"

    def _collect(self, run: FlowRun) -> None:
        parents = self.head, *(branch.commit for branch in self.branches[self.merged :][:1])
        collect = repo.Collect(
            self.ground.start, self._message, parents, self.conflicts, self.unmarked
        )
        run.request("collecting", self.session, collect)

    def _resolve(self, run: FlowRun, files: tuple[str, ...]) -> None:
        if not files:
            self._collect(run)
        elif not self._has_coder(run):
            said = run.i18n.plain("merge.no_coder", agent=self.agent)
            flow_sessions.give_up(run, Trouble(said, "\n".join(files)))
        elif self.attempts >= run.tx.config.flows.max_rounds:
            self.halt = "unresolved"
        else:
            self.attempts += 1
            listed = Quoted(author="git", text="\n".join((self._message, *files)))
            told = context.material("the merge, and the files with conflicts", [listed])
            run.ask("resolving", self.session, _RESOLVE, told)

    def _on_result(self, run: FlowRun, result: repo.Collected) -> None:
        if result.unresolved:
            self._resolve(run, result.unresolved)
        elif not result.has_parents:
            flow_sessions.give_up(run, Trouble(run.i18n.plain("merge.undone", agent=self.agent)))
        else:
            self.resolved += self.conflicts
            self.result, self.conflicts, self.unmarked, self.checked = result, (), (), None
            self.merged = min(self.merged + 1, len(self.branches))
            self._go_on(run)


def start(
    call: Call,
    place: Place,
    branches: list[Branch],
    *,
    into: str | None,
    beside: Session | None,
    agent: str | None = None,
    is_target_chosen: bool = False,
) -> None:
    """Start a merge. The workspace's base is trusted, but not a target that someone has chosen."""
    if len(branches) > MAX_BRANCHES:
        raise Refusal("too_many_branches", limit=MAX_BRANCHES)
    tx, agent = call.tx, agent or flow_sessions.first_coder(call)
    names = ", ".join(branch.name for branch in branches)
    session = flow_sessions.open_session(call, agent, "merger", names, beside=beside)
    sources = [branch.session for branch in branches] + ([None] if is_target_chosen else [])
    if not all(provenance.is_trusted(tx, source) for source in sources):
        confinement.confine(tx, session)
    specs = (lifecycle.checkout_of(tx.db.get_one(Session, it)) for it in sources if it)
    if any(spec and not lifecycle.apart(spec).copy for spec in specs):  # Its own had none.
        flow_sessions.withhold_copies(session)
    session.has_outside_code |= any(
        tx.db.get_one(Session, it).has_outside_code for it in sources if it
    )
    plan = Merge(branches=branches, into=into, session=session.id, agent=agent)
    engine.start(tx, place, call.sender.id, plan, session)


def is_under_way(run: FlowRun) -> bool:
    """Whether the flow's repository has a merge that has not ended."""
    return bool(_line(run))


def require_approver(run: FlowRun, call: Call) -> None:
    call.require_approver(run.session(run.flow.session_id), askers={run.flow.asker})


def say_landed(run: FlowRun, commit: str, target: str) -> None:
    said = run.i18n.markdown("merge.landed", commit=code(commit[:8]), target=code(target))
    run.end("merged", "success", said)


def _stop_earlier(call: Call, flow_id: str) -> None:
    earlier = flows.get(call.tx.db, flow_id)
    if not earlier or earlier.state != "waiting":
        raise Refusal("merge_at_work")
    with engine.moving(call.tx, earlier) as run:
        engine.stop(run, call)


def _line(run: FlowRun) -> list[str]:
    return [
        flow.id for flow in flows.open_on(run.tx.db, tag_of(Merge), run.flow.host, run.flow.path)
    ]


def _ahead_of(run: FlowRun) -> int:
    return _line(run).index(run.flow.id)
