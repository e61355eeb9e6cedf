"""What a turn has to show: its answer, steps, plan and spend."""

from collections.abc import Iterable
from itertools import islice
from typing import Literal

from msgspec.structs import replace

from bot.base.terminal_codes import without_codes
from bot.host.turns.answer_buffer import AnswerBuffer
from bot.host.turns.clock import CLOCK
from bot.host.turns.steps import StepLog
from bot.link import messages as link
from bot.link.mcp import McpProblem

MAX_STEPS = 5
MAX_PLAN = 50
MAX_FAILURE = 16_000
"""Characters of what a failure says. A longer one loses its middle."""


class Transcript:
    def __init__(self) -> None:
        self.model = ""
        self.tokens = 0
        self.cost: float | None = None
        """The cost in dollars. Like `tokens`, it is that of this turn alone."""
        self.checkout: link.NewCheckout | None = None
        self.arrival: link.Arrival | None = None
        self.moved_from: str | None = None
        """The workspace's earlier path, if its folder has moved since the session's last turn."""
        self.is_code = False
        """The answer is a program's plain output, to be shown as a code block."""
        self.has_used_tools = False
        self.refused = ""
        """The last thing that a rule or the mode denied, with nobody asked."""
        self.too_large = ""
        """The last request that was refused for its size."""
        self.mcp_problems: dict[str, McpProblem] = {}
        self.fullness: link.Fullness | None = None
        self.is_planning = False
        """It may change nothing, and its answer is a plan for people to approve."""
        self.mark: str | None = None
        """The agent's name for the latest point of the conversation, to which it could rewind."""
        self.is_final = False
        """The agent has dropped what it would need to rewind to before this turn."""
        self.has_news = False
        self.heard_at = CLOCK.now()
        self.step_log = StepLog()
        self._usage: dict[str, link.Usage] = {}
        self._answer = AnswerBuffer()
        self._steps: dict[str, link.Step] = {}
        self._plan: tuple[link.Todo, ...] = ()
        self._retry: link.Retry | None = None

    def touch(self) -> None:
        """Note a sign of life from the agent. Call it for events that change nothing else."""
        self.heard_at = CLOCK.now()

    def count(self, usage: link.Usage) -> None:
        """Add the tokens of one request, or of several. Call it as soon as they are known."""
        usage = replace(usage, model=usage.model[: link.MAX_TITLE])
        self.tokens += usage.tokens
        self._usage[usage.model] = self._usage.get(usage.model, link.Usage(usage.model)) + usage
        self.has_news = True

    def write(self, text: str) -> None:
        """Add to the answer."""
        self._answer.write(text)
        self._changed()

    def measure_context(self, used: int, size: int) -> None:
        """Say how many tokens the conversation now takes, of how many that there is room for."""
        if size > 0:
            self.fullness, self.has_news = link.Fullness(used, size), True

    def propose(self, plan: str) -> None:
        """Add a plan to the answer. From now on the turn may change nothing."""
        self.is_planning = True
        if plan.strip() not in self._answer.whole():
            self.new_paragraph()
            self.write(plan.strip())

    def new_paragraph(self) -> None:
        if self._answer.needs_gap:
            self.write("\n\n")

    def begin_step(self, step_id: str, title: str) -> None:
        """Begin a step, or give a running step a better title."""
        title = without_codes(title)
        self._steps[step_id] = link.Step(title=title[: link.MAX_TITLE], state="running")
        self.step_log.begin(step_id, title)
        if len(self._steps) > MAX_STEPS:
            del self._steps[next(iter(self._steps))]
        self.has_used_tools = True
        self._changed()

    def end_step(self, step_id: str, state: Literal["done", "failed"], output: str = "") -> None:
        self.step_log.end(step_id, state, output)
        if step := self._steps.get(step_id):
            self._steps[step_id] = link.Step(title=step.title, state=state)
        self._changed()

    def set_plan(self, items: Iterable[link.Todo]) -> None:
        self._plan = tuple(
            replace(item, title=item.title[: link.MAX_TITLE]) for item in islice(items, MAX_PLAN)
        )
        self._changed()

    def retrying(self, kind: link.FailureKind, attempt: int, left: int | None = None) -> None:
        """Show that the agent is trying again, until something else happens."""
        self._changed()
        self._retry = link.Retry("provider_down" if kind == "agent_error" else kind, attempt, left)

    def preview(self) -> link.Result:
        """The result so far, with only the end of the answer."""
        return self._result(self._answer.end(is_markdown=not self.is_code), None, self._retry)

    def result(self, failure: link.Failure | None) -> link.Result:
        if failure:
            subject, output = _ends_of(failure.subject), _ends_of(failure.output)
            failure = replace(failure, subject=subject, output=output)
        return self._result(self._answer.whole(), failure, None)

    def _changed(self) -> None:
        self.has_news, self._retry = True, None
        self.touch()

    def _result(
        self, text: str, failure: link.Failure | None, retry: link.Retry | None
    ) -> link.Result:
        return link.Result(
            text=text.rstrip(),
            is_code=self.is_code,
            steps=tuple(self._steps.values()),
            model=self.model[: link.MAX_TITLE],
            tokens=self.tokens,
            cost=self.cost,
            failure=failure,
            plan=self._plan,
            retry=retry,
            refused=self.refused,
            too_large=self.too_large,
            mcp_problems=tuple(self.mcp_problems.items()),
            usage=tuple(self._usage.values()),
            checkout=self.checkout,
            arrival=self.arrival,
            fullness=self.fullness,
            is_proposal=self.is_planning,
        )


def _ends_of(text: str) -> str:
    """Shorten a text between words, so that no piece of a secret is left to escape the mask."""
    if len(text) <= MAX_FAILURE:
        return text
    start, end = text[: MAX_FAILURE // 2], text[-MAX_FAILURE // 2 :]
    return f"{start.rpartition(' ')[0]} […] {end.partition(' ')[2]}"
