"""One review of a change that exists already. A subclass finds the change, and uses the verdict.

finding it ─▶ measuring ─▶ checking ─▶ showing ─▶ reviewing ─▶ a person
"""

from bot.features.flows import flow_sessions, results
from bot.features.flows.findings import Verdict
from bot.features.flows.plan import Choice, FlowRun, FlowStep, FlowView, Trouble
from bot.features.flows.reviewer import NO_VERDICT, WithReviewer
from bot.link import repository as repo
from bot.router import admission
from bot.router.call import Call
from storage.tables import Turn
from storage.tables.askers import Origin


class SingleReview(WithReviewer, kw_only=True):
    agent: str
    """The reviewer's name."""
    runs_check: bool = True
    since: str = ""
    verdict: Verdict | None = None

    def heading(self, run: FlowRun) -> str:
        """Say who reviews what, in Markdown."""
        raise NotImplementedError

    def brief_reviewer(self, run: FlowRun, patch: str) -> None:
        """Call `ask_reviewer`."""
        raise NotImplementedError

    def on_verdict(self, run: FlowRun, verdict: Verdict) -> None:
        """The reviewer has finished."""

    def offer(self, run: FlowRun) -> tuple[Choice, str]:
        """What a person can do with the verdict, and a sentence that says what that means."""
        raise NotImplementedError

    def on_offer_taken(self, run: FlowRun, verdict: Verdict, call: Call) -> None:
        raise NotImplementedError

    def examine(self, run: FlowRun, since: str, commit: str) -> None:
        """Review what a commit of the workspace's repository has changed since another."""
        self.since = since
        flow_sessions.start_at(run, repo.Ground(since, None, ""), self.reviewer)
        run.request("measuring", self.reviewer, repo.Measure(since, commit))

    def origin(self) -> Origin:
        return Origin.REVIEW

    def on_answer(self, run: FlowRun, step: FlowStep, answer: repo.Answer) -> None:
        match answer:
            case repo.Collected(files=0):
                run.end("unchanged", "neutral", run.i18n.markdown("review.unchanged"))
            case repo.Collected():
                self.built = answer
                if not (self.runs_check and run.check(self.reviewer, self.commit)):
                    self._show(run)
            case repo.Checked():
                self.checked = answer
                self._show(run)
            case repo.Shown():
                assert self.built
                self.brief_reviewer(run, answer.patch or self.built.stat)

    def on_turn(self, run: FlowRun, step: FlowStep, turn: Turn) -> None:
        self.has_reminded = not (self.submitted or self.has_reminded)
        if self.has_reminded:
            run.ask(step.name, step.session, NO_VERDICT)
        elif verdict := self.submitted:
            self.verdict, self.submitted = verdict, None
            # Many a card is never answered, and would hold the checkout for good.
            flow_sessions.close_session(run, self.reviewer, discard=True)
            self.on_verdict(run, verdict)

    def on_trouble(self, run: FlowRun, step: FlowStep, trouble: Trouble) -> None:
        if not self.built:
            flow_sessions.give_up(run, trouble)
        elif self.verdict:  # The card offers its choices again.
            run.drop(step)
            run.progress.notice = trouble

    def on_choice(self, run: FlowRun, name: str, call: Call) -> None:
        if name == "dismiss":
            run.end("dismissed", "neutral")
        elif self.verdict:
            self.on_offer_taken(run, self.verdict, call)
        else:
            admission.check_agent(call, self.agent)
            self._show(run)

    def on_end(self, run: FlowRun) -> None:
        if not self.verdict:
            flow_sessions.close_session(run, self.reviewer, discard=True)

    def view(self, run: FlowRun) -> FlowView:
        i18n, verdict = run.i18n, self.verdict
        is_deciding = not (run.progress.steps or run.progress.outcome)
        parts, choice = [self.heading(run)], Choice("again", i18n.plain("button.ask_again"))
        if verdict and is_deciding:
            choice, meaning = self.offer(run)
            parts.append(meaning)
        if self.built:
            parts.append(results.changes(i18n, self.built, heading="review.changes"))
        if self.checked:
            parts.append(i18n.markdown("flow.line", text=results.check(i18n, self.checked)))
        if verdict:
            key = "review.finds_it_good" if verdict.approves else "review.wants_changes"
            parts += i18n.markdown(key, reviewer=self.agent), verdict.for_people(i18n)
        return FlowView(
            title=i18n.plain("review.title"),
            waits_for=i18n.plain("review.done" if verdict else "review.no_verdict"),
            text="\n\n".join(parts),
            quote=results.check_output(i18n, self.checked),
            choices=(choice, Choice("dismiss", i18n.plain("button.dismiss"))) * is_deciding,
            diff=repo.Compare(self.since, self.commit) if is_deciding else None,
            can_stop=not (verdict or is_deciding),
        )

    def _show(self, run: FlowRun) -> None:
        run.request("showing", self.reviewer, repo.Show(self.commit, self.since))
