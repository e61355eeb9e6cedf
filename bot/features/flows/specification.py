"""A review that begins with a specification, which the reviewer and then a person approve.

surveying ─▶ specifying ─▶ reviewing ─▶ a person ─▶ building, and on as in any review
                  ▲────────────┴────────────┘
"""

from dataclasses import replace
from typing import Literal

from bot.base.codec import decode
from bot.core import posts
from bot.core.refusals import Refusal
from bot.features.flows import merge, results
from bot.features.flows.findings import Verdict
from bot.features.flows.plan import Choice, FlowRun, FlowStep, FlowView
from bot.features.flows.review import Review
from bot.features.flows.reviewer import NO_VERDICT
from bot.link.messages import Result
from bot.router.call import Call
from bot.sessions import context
from connectors.model import Quoted
from storage.tables import Session, Turn
from storage.tables.askers import Origin

KIND = "spec_review"
MAX_LENGTH = 12_000
MAX_CHANGE, KEPT_CHANGES = 4000, 10

_FORM = (
    "Change no file, and build nothing yet. All that you write in this turn is taken as the whole "
    "specification, so add no remarks. Keep it under 400 words, in the language of the task."
)
_WRITE = (
    "Before the task above is built, write a short specification of it: what will change for its "
    "users, what is left out, where the code changes, and how that is tested. Read the code as far "
    f"as you need to. Another agent reviews it, and then a person approves it. {_FORM}"
)
_SENT_BACK = f"Your specification was sent back. Mend what is right about each finding. {_FORM}"
_CHANGE = f"A person asks for the above in your specification. Write it anew with that. {_FORM}"
_UNFIT = f"Your answer was empty, or far too long. Write the specification again. {_FORM}"
_REVIEW = (
    "Review the specification below. Another agent wrote it for the task below, which is not for "
    "you to do. Nothing is built yet, and your checkout has the code that the work will start "
    "from. Change nothing. Look for what is wrong, missing, unclear or beyond the task, and end by "
    "calling submit_review. A finding needs no file or line."
)
_APPROVED = (
    "\n\nA person has approved the specification that is quoted below. The change has to meet it, "
    "also where it differs from the task."
)

SpecHalt = Literal["approved", "capped", "no_verdict", "unfit"]


class SpecReview(Review, kw_only=True, tag=KIND):
    spec: str = ""
    spec_rounds: int = 0
    """How many verdicts it has had since a person last asked for changes."""
    spec_verdict: Verdict | None = None
    spec_halt: SpecHalt | None = None
    changes: tuple[tuple[str, str], ...] = ()
    """The latest that people have asked for: who did, and their words."""
    revisers: tuple[str, ...] = ()
    """Who has pressed Ask for changes, so that their next message says which."""
    approved_by: str | None = None
    builders_mode: str = "read"
    """The mode that the builder's session gets back."""

    @property
    def awaits_decision(self) -> bool:
        return bool(self.spec_halt)

    def origin(self) -> Origin:
        return Origin.REVIEW

    def begin(self, run: FlowRun) -> None:
        builder = run.session(self.builder)
        if "read" not in run.tx.config.agents[builder.agent].traits.modes:
            raise Refusal("cannot_specify", agent=builder.agent)
        # The whole session is held, since people can also write to the builder in its thread.
        self.builders_mode, builder.permissions = builder.permissions, "read"
        super().begin(run)

    def bind(self, turn: Turn) -> None:
        if turn.session_id == self.builder and not self.approved_by:
            turn.permissions = "read"  # Whatever `/mode` has made of the session.

    def start_work(self, run: FlowRun) -> None:
        run.ask("specifying", self.builder, self.task, _WRITE + self.quoted)

    def on_turn(self, run: FlowRun, step: FlowStep, turn: Turn) -> None:
        if self.approved_by:
            super().on_turn(run, step, turn)
            return
        is_draft = step.name == "specifying"
        text = decode(turn.result or b"{}", Result).text.strip()
        is_lacking = not (0 < len(text) <= MAX_LENGTH if is_draft else self.submitted)
        self.has_reminded = is_lacking and not self.has_reminded
        if self.has_reminded:
            run.ask(step.name, step.session, _UNFIT if is_draft else NO_VERDICT)
        elif is_lacking:
            self.spec_halt = "unfit" if is_draft else "no_verdict"
        elif is_draft:
            self.spec = text
            self._have_reviewed(run)
        else:
            self._count_verdict(run)

    def on_choice(self, run: FlowRun, name: str, call: Call) -> None:
        if self.approved_by:
            super().on_choice(run, name, call)
            return
        self._check_agents(call)
        if name == "revise":
            self.revisers = tuple({*self.revisers, call.sender.id})
            posts.say(run.tx, run.place, run.i18n.note("spec.how_to_revise", who=call.sender))
            return
        halt, self.spec_halt, self.revisers = self.spec_halt, None, ()
        if name == "approve":
            self._approve(run, call)
        elif halt == "unfit":
            run.ask("specifying", self.builder, _UNFIT)
        else:
            self._have_reviewed(run)

    def revise(self, run: FlowRun, call: Call, words: str, quoted: str) -> None:
        """Have the builder write it anew as a person asks. The reviewer gets its rounds again."""
        self._check_agents(call)
        if not 0 < len(words) <= MAX_CHANGE:
            raise Refusal("spec_change_size", limit=MAX_CHANGE)
        self.changes = (*self.changes, (call.sender.id, words))[-KEPT_CHANGES:]
        self.spec_halt, self.revisers, self.spec_rounds, self.spec_verdict = None, (), 0, None
        run.ask("specifying", self.builder, words, _CHANGE + quoted)

    def on_end(self, run: FlowRun) -> None:
        if not self.approved_by:
            self._release_builder(run)
        super().on_end(run)

    def view(self, run: FlowRun) -> FlowView:
        i18n, (builder, reviewer) = run.i18n, self.agents
        if self.approved_by:
            view, who = super().view(run), run.tx.name_of(run.flow.bot, self.approved_by)
            heading = i18n.markdown("spec.approved_by", who=who)
            return replace(view, text="\n\n".join((view.text, heading, self.spec)))
        is_going_on = not (self.spec_halt or run.progress.outcome)
        rounds = {"round": max(self.spec_rounds + is_going_on, 1), "rounds": self.max_rounds}
        cast = i18n.markdown("spec.cast", builder=builder, reviewer=reviewer, **rounds)
        parts = [results.task(self.task), cast]
        if self.spec_halt in ("approved", "capped") and (verdict := self.spec_verdict):
            key = "review.finds_it_good" if verdict.approves else "review.wants_changes"
            parts += [i18n.markdown(key, reviewer=reviewer), verdict.for_people(i18n)]
        if self.spec:  # Last, so that nothing in it can pass for our words or swallow them.
            parts += [i18n.markdown("spec.heading"), self.spec]
        return FlowView(
            title=i18n.plain("review.title"),
            waits_for=i18n.plain(f"spec.{self.spec_halt}") if self.spec_halt else "",
            text="\n\n".join(parts),
            choices=self._spec_choices(run) if self.spec_halt else (),
        )

    def _spec_choices(self, run: FlowRun) -> tuple[Choice, ...]:
        approve = run.i18n.plain("button.approve_spec")
        if self.spec_halt == "approved":
            first = Choice("approve", approve, "primary")
        elif self.spec_halt == "capped":
            first = Choice("approve", approve)
        else:
            first = Choice("again", run.i18n.plain("button.ask_again"))
        return first, Choice("revise", run.i18n.plain("button.change_spec"))

    def _have_reviewed(self, run: FlowRun) -> None:
        task = Quoted(author=run.flow.asker, text=self.task)
        told = context.material("the task", [task]) + self.quoted
        changes = [Quoted(author=who, text=words) for who, words in self.changes]
        told += context.material("the changes that people have asked for since", changes)
        if self.spec_verdict:
            told += self.spec_verdict.for_agent("your review of the last draft")
        run.ask("reviewing", self.reviewer, _REVIEW, told + self._quoted_spec)

    def _count_verdict(self, run: FlowRun) -> None:
        verdict, self.submitted = self.submitted, None
        assert verdict
        self.spec_rounds, self.spec_verdict = self.spec_rounds + 1, verdict
        if verdict.approves:
            self.spec_halt = "approved"
        elif self.spec_rounds >= self.max_rounds:
            self.spec_halt = "capped"
        else:
            run.ask("specifying", self.builder, _SENT_BACK, verdict.for_agent("the review"))

    def _approve(self, run: FlowRun, call: Call) -> None:
        merge.require_approver(run, call)
        self.approved_by = call.sender.id
        self.quoted += _APPROVED + self._quoted_spec  # The builder and each review are told that.
        self._release_builder(run)
        super().start_work(run)

    def _release_builder(self, run: FlowRun) -> None:
        builder = run.tx.db.get(Session, self.builder)
        if builder and not builder.mode_chosen_over:  # Or else a person has chosen its mode since.
            builder.permissions = self.builders_mode

    @property
    def _quoted_spec(self) -> str:
        return context.material("the specification", [Quoted(author="builder", text=self.spec)])
