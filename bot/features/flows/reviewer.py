"""The reviewer of every kind of review: its session, what it is told, and its tool."""

from typing import Annotated, Literal

from msgspec import Meta

from bot.core.refusals import Refusal
from bot.core.tools import ToolUse, gateway_tool
from bot.features.flows import engine, flow_sessions, results, steps
from bot.features.flows.findings import MAX_FINDINGS, WORD, Finding, Prose, Verdict
from bot.features.flows.plan import FlowRun, Plan
from bot.link import repository as repo
from bot.router.call import Call
from bot.sessions import confinement, session_config
from storage.tables import Session

_REVIEW = (
    "Review commit {commit}, which your checkout is at. `git diff {since}...HEAD` is the change. "
    "{origin} Change nothing. Look for what is wrong, missing or unsafe, and end by calling "
    "submit_review. Give each finding's file from the top of the repository, and its line as your "
    "checkout has it."
)
NO_VERDICT = "Your turn ended without a verdict. Call submit_review now."


class WithReviewer(Plan, kw_only=True):
    """A flow in which an agent reviews a commit, in its step "reviewing"."""

    reviewer: str
    """The id of the reviewer's session."""
    built: repo.Collected | None = None
    checked: repo.Checked | None = None
    submitted: Verdict | None = None
    """What the reviewer has submitted in its current turn."""
    has_reminded: bool = False

    @property
    def commit(self) -> str:
        return self.built.commit if self.built else ""

    def ask_reviewer(self, run: FlowRun, since: str, origin: str, told: str) -> None:
        """`origin` says where the change comes from, and `told` is the quoted material."""
        prompt = _REVIEW.format(commit=self.commit, since=since, origin=origin)
        run.ask("reviewing", self.reviewer, prompt, told + results.check_for_agent(self.checked))


def other_than(call: Call, author: str | None) -> str:
    """The default reviewer: the first coding agent that has not written the change."""
    others = (name for name in flow_sessions.coders(call) if name != author)
    return next(others, author or flow_sessions.usual(call))


def open_session(
    call: Call,
    agent: str,
    title: str,
    *,
    beside: Session | None,
    workspace: str | None = None,
    for_others: bool = False,
) -> Session:
    """Open a session that only reads, if its agent can. It is confined if `beside` is."""
    session = flow_sessions.open_session(
        call, agent, "reviewer", title, beside=beside, workspace=workspace, for_others=for_others
    )
    traits = call.tx.config.agents[agent].traits
    if not traits.converses:
        raise Refusal("no_reviewer", agent=agent)
    if "read" in traits.modes:
        session.permissions = session_config.strictest(session.permissions, "read")
    if beside and beside.sandbox:
        confinement.confine(call.tx, session)
    return session


@gateway_tool("submit_review", offered=steps.during("reviewing"))
def submit_review(
    use: ToolUse,
    verdict: Annotated[Literal["approve", "request_changes"], WORD],
    summary: Prose,
    findings: Annotated[tuple[Finding, ...], Meta(max_length=MAX_FINDINGS)] = (),
) -> str:
    """Give your verdict on what you were asked to review, with what you found in it."""
    with engine.called_by(use, "reviewing") as run:
        review = run.plan
        assert isinstance(review, WithReviewer)
        if not (verdict == "approve" or findings):
            raise Refusal("no_findings")
        review.submitted = Verdict(
            commit=review.commit, approves=verdict == "approve", summary=summary, findings=findings
        )
    return "Your review is recorded. End your turn now."
