"""One agent builds, the check runs, another reviews, and so on until a person decides.

surveying ─▶ building ─▶ collecting ─▶ checking ─▶ showing ─▶ reviewing ─▶ confirming ─▶ a person
                fixing ──────┴──────────────────────────────────────────────────┘
"""

from typing import Annotated, Literal

from bot.base.translations import Markdown, code
from bot.core.refusals import Refusal
from bot.core.tools import ToolUse, gateway_tool
from bot.features.flows import engine, flow_sessions, merge, results, steps
from bot.features.flows.findings import WORD, Prose, Verdict
from bot.features.flows.plan import Choice, FlowRun, FlowStep, FlowView, Trouble
from bot.features.flows.reviewer import NO_VERDICT, WithReviewer, open_session
from bot.link import repository as repo
from bot.router import admission
from bot.router.call import Call
from bot.sessions import context, lifecycle
from connectors.model import Quoted
from storage.tables import Turn

_BUILD = (
    "You are the builder, in a checkout and on a branch of your own. Do the task above and commit "
    "it; whatever you leave uncommitted is committed for you. Do not push or merge. Another agent "
    "will review your commit."
)
_NOTHING = "You have changed nothing so far. Do the task, or say what keeps you from it."
_FIX = (
    "Your commit was reviewed. Fix what is right about each finding and commit. Call "
    "answer_finding once for every finding, to say that you fixed it or why you did not."
)
_UNANSWERED = "Call answer_finding for the findings that you have not answered: {numbers}."
_ORIGIN = "Another agent built it for the task below, which is not for you to do."

Halt = Literal["approved", "capped", "no_verdict", "nothing"]


class Review(WithReviewer, kw_only=True, tag="review"):
    task: str
    quoted: str = ""
    builder: str
    agents: tuple[str, str]
    max_rounds: int
    rounds: int = 0
    """How many verdicts have counted."""
    ground: repo.Ground = repo.Ground("", None, "")
    verdicts: tuple[Verdict, ...] = ()
    """The last two. One counts once its turn is done, if the builder is still at its commit."""
    halt: Halt | None = None

    @property
    def _needs_push(self) -> bool:
        """Whether a submodule's commit was unpushed, so that a merge must look at it again."""
        return bool(self.built and self.built.unpushed)

    def begin(self, run: FlowRun) -> None:
        run.request("surveying", self.builder, repo.Survey())

    def start_work(self, run: FlowRun) -> None:
        run.ask("building", self.builder, self.task, _BUILD + self.quoted)

    def on_turn(self, run: FlowRun, step: FlowStep, turn: Turn) -> None:
        owed = self.verdicts[-1].unanswered if step.name == "fixing" else []
        is_silent = step.name == "reviewing" and not self.submitted
        self.has_reminded = bool(owed or is_silent) and not self.has_reminded
        if self.has_reminded:
            reminder = _UNANSWERED.format(numbers=owed) if owed else NO_VERDICT
            run.ask(step.name, step.session, reminder)
        elif is_silent:
            self.halt = "no_verdict"
        elif step.name == "reviewing":
            run.request("confirming", self.builder, repo.Collect(self.ground.start))
        else:
            self._collect(run)

    def on_answer(self, run: FlowRun, step: FlowStep, answer: repo.Answer) -> None:
        match answer:
            case repo.Ground():
                self.ground = answer
                flow_sessions.start_at(run, answer, self.builder, self.reviewer)
                self.start_work(run)
            case repo.Collected() if step.name == "confirming":
                self._count(run, answer.commit)
            case repo.Collected():
                self.built, self.checked = answer, None
                if not answer.files:
                    self.halt = "nothing"
                elif not run.check(self.builder, answer.commit):
                    self._show(run)
            case repo.Checked():
                self.checked = answer
                self._show(run)
            case repo.Shown():
                self._ask_reviewer(run, answer.patch)
            case repo.Landed():
                self._after_landing(run, answer)
            case repo.Proposed():
                key = "opening.opened" if answer.url else "opening.only_pushed"
                branch, url = code(answer.branch), Markdown(answer.url or "")
                said = run.i18n.markdown(key, branch=branch, url=url)
                run.end("proposed", "success", said)

    def on_trouble(self, run: FlowRun, step: FlowStep, trouble: Trouble) -> None:
        if step.name == "surveying":
            flow_sessions.give_up(run, trouble)
        elif self.halt:  # The person may now want one of the other choices.
            run.drop(step)
            run.progress.notice = trouble

    def on_choice(self, run: FlowRun, name: str, call: Call) -> None:
        if name == "merge":
            merge.require_approver(run, call)
            if merge.is_under_way(run) or self._needs_push:
                self._hand_over(run)
            else:
                landing = repo.Land(self.ground.target or "", self.ground.tip, self.commit)
                run.request("landing", self.builder, landing)
        elif name == "pr":
            title, body = lifecycle.title_for(self.task), self.task[:10_000]
            proposal = repo.Propose(self.commit, self.ground.target, title, body)
            run.request("proposing", self.builder, proposal)
        elif name == "discard":
            said = run.i18n.markdown("review.discarded", branch=self._branch)
            run.end("discarded", "neutral", said)
        else:
            self._check_agents(call)
            self._go_on(run)

    def on_end(self, run: FlowRun) -> None:
        outcome = run.progress.outcome and run.progress.outcome.name
        flow_sessions.close_session(run, self.reviewer, discard=True)
        if outcome not in ("proposed", "handed_over"):
            flow_sessions.close_session(run, self.builder, discard=outcome == "discarded")

    def view(self, run: FlowRun) -> FlowView:
        i18n, (builder, reviewer) = run.i18n, self.agents
        names = {"builder": builder, "reviewer": reviewer, "branch": self._branch}
        now = self.rounds + (not self.halt and not run.progress.outcome)
        rounds = {"round": max(now, 1), "rounds": self.max_rounds}
        parts = [results.task(self.task), i18n.markdown("review.cast", **names, **rounds)]
        is_deciding = bool(self.halt and not run.progress.steps and not run.progress.outcome)
        if is_deciding:
            parts.append(self._stakes(run))
        if self.built and self.built.files:
            parts.append(results.changes(i18n, self.built))
        if self.checked or (self.halt and self.halt != "nothing"):
            parts.append(i18n.markdown("flow.line", text=results.check(i18n, self.checked)))
        for verdict in reversed(self.verdicts):
            key = "review.approves" if verdict.approves else "review.objects"
            parts.append(i18n.markdown(key, reviewer=reviewer, commit=code(verdict.commit[:8])))
            parts.append(verdict.for_people(i18n))
        return FlowView(
            title=i18n.plain("review.title"),
            waits_for=i18n.plain(f"review.{self.halt}") if self.halt else "",
            text="\n\n".join(parts),
            quote=results.check_output(i18n, self.checked),
            choices=self._choices(run) if is_deciding else (),
            diff=self._change if is_deciding and self.halt != "nothing" else None,
            can_stop=not self.halt,
        )

    @property
    def _branch(self) -> Markdown:
        return code(repo.branch_of(self.builder))

    @property
    def _change(self) -> repo.Compare:
        return repo.Compare(self.ground.start, self.commit)

    @property
    def _can_merge(self) -> bool:
        return self.halt in ("approved", "capped") and bool(self.ground.target)

    def _choices(self, run: FlowRun) -> tuple[Choice, ...]:
        def label(name: str) -> str:
            return run.i18n.plain(f"button.{name}")

        style: Literal["primary", "default"] = "primary" if self.halt == "approved" else "default"
        again = label("another_round" if self.halt == "capped" else "ask_again")
        offers = (
            (self._can_merge, Choice("merge", label("merge"), style, gate="merge")),
            (self.halt != "nothing", Choice("pr", label("pull_request"), gate="pr")),
            (self.halt != "approved", Choice("again", again)),
            (True, Choice("discard", label("discard"), "danger")),
        )
        return tuple(choice for is_offered, choice in offers if is_offered)

    def _stakes(self, run: FlowRun) -> str:
        target, commit = code(self.ground.target or ""), code(self.commit[:8])
        merging = run.i18n.markdown("review.merge_does", commit=commit, target=target)
        if self.ground.tip not in ("", self.ground.start):
            merging = run.i18n.markdown("review.merge_updates", commit=commit, target=target)
        dropping = run.i18n.markdown("review.discard_does", branch=self._branch)
        return f"{merging} {dropping}" if self._can_merge else dropping

    def _check_agents(self, call: Call) -> None:
        for agent in self.agents:
            admission.check_agent(call, agent)

    def _collect(self, run: FlowRun) -> None:
        collect = repo.Collect(self.ground.start, lifecycle.title_for(self.task))
        run.request("collecting", self.builder, collect)

    def _show(self, run: FlowRun) -> None:
        run.request("showing", self.reviewer, repo.Show(self.commit, self.ground.start))

    def _ask_reviewer(self, run: FlowRun, patch: str) -> None:
        assert self.built
        given = Quoted(author=run.flow.asker, text=self.task)
        change = Quoted(author="git diff", text=patch or self.built.stat)
        told = context.material("the task and the change", [given, change]) + self.quoted
        if self.verdicts:
            told += self.verdicts[-1].for_agent("your last review, and the builder's answers")
        self.ask_reviewer(run, self.ground.start, _ORIGIN, told)

    def _count(self, run: FlowRun, builders_commit: str) -> None:
        verdict, self.submitted = self.submitted, None
        if not verdict or verdict.commit != builders_commit:
            self._collect(run)  # Someone has had the builder go on meanwhile.
            return
        self.rounds, self.verdicts = self.rounds + 1, (*self.verdicts[-1:], verdict)
        if verdict.approves and (not self.checked or self.checked.passed):
            self.halt = "approved"
        elif self.rounds >= self.max_rounds:
            self.halt = "capped"
        else:
            self._ask_for_fixes(run)

    def _ask_for_fixes(self, run: FlowRun) -> None:
        told = self.verdicts[-1].for_agent("the review") + results.check_for_agent(self.checked)
        run.ask("fixing", self.builder, _FIX, told)

    def _go_on(self, run: FlowRun) -> None:
        halt, self.halt = self.halt, None
        if halt == "capped":
            self.max_rounds += 1
            self._ask_for_fixes(run)
        elif halt == "nothing":
            run.ask("building", self.builder, self.task, _NOTHING)
        else:
            self._collect(run)

    def _after_landing(self, run: FlowRun, landed: repo.Landed) -> None:
        if landed.outcome == "landed":
            merge.say_landed(run, self.commit, self.ground.target or "")
        elif landed.outcome != "moved":
            run.progress.notice = results.not_landed(run, landed)
        else:
            try:
                with run.tx.all_or_nothing():
                    self._hand_over(run)
            except Refusal as refusal:
                run.progress.notice = steps.trouble_of(run, refusal)

    def _hand_over(self, run: FlowRun) -> None:
        """Start a full merge, since what would land is no longer the commit that was checked."""
        builder = run.session(self.builder)
        call = steps.as_asker(run, builder)
        branch = merge.Branch(
            name=repo.branch_of(builder.id),
            session=builder.id,
            commit="" if self._needs_push else self.commit,
        )
        merge.start(call, run.place, [branch], into=self.ground.target, beside=builder)
        run.end("handed_over", "neutral", run.i18n.markdown("review.handed_over"))


def start(
    call: Call,
    task: str,
    quoted: str,
    *,
    builder: str,
    reviewer: str,
    rounds: int,
    kind: type[Review],
) -> None:
    tx = call.tx
    first = flow_sessions.open_session(call, builder, "builder", task, beside=call.open_session)
    if not tx.config.agents[builder].traits.converses:
        raise Refusal("no_coder", agent=builder)
    second = open_session(call, reviewer, task, beside=first)
    plan = kind(
        task=task,
        quoted=quoted,
        builder=first.id,
        reviewer=second.id,
        agents=(builder, reviewer),
        max_rounds=rounds,
    )
    engine.start(tx, call.place, call.sender.id, plan, first)


@gateway_tool("answer_finding", offered=steps.during("fixing"))
def answer_finding(
    use: ToolUse, number: int, answer: Annotated[Literal["fixed", "declined"], WORD], note: Prose
) -> str:
    """Answer one finding of the review: say how you fixed it, or why you did not."""
    with engine.called_by(use, "fixing") as run:
        review = run.plan
        assert isinstance(review, Review)
        verdict = review.verdicts[-1]
        if not 1 <= number <= len(verdict.findings):
            raise Refusal("no_such_finding", count=len(verdict.findings))
        verdict.answers[number] = answer, note
    return f"Recorded. Still unanswered: {verdict.unanswered or 'none'}."
