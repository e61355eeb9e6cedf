"""Every tool call of a turn with its output, for the record. Cards show only the latest titles."""

from typing import Literal

from msgspec.structs import replace

from bot.base.terminal_codes import plain
from bot.link.messages import MAX_TITLE, StepRecord

MAX_RECORDED = 2000
MAX_OUTPUT = 16_000
"""Characters of one step's output. A longer one loses its middle."""
TURN_BUDGET = 1_000_000
SHORT_OUTPUT = 500
"""What each further step keeps once the turn's budget is spent."""


class StepLog:
    def __init__(self, count: int = 0) -> None:
        self._count = count
        self._spent = 0
        self._running: dict[str, StepRecord] = {}
        self._news: dict[int, StepRecord] = {}

    @property
    def running(self) -> int:
        return len(self._running)

    def begin(self, step_id: str, title: str) -> None:
        if known := self._running.get(step_id):
            number = known.number
        elif self._count < MAX_RECORDED:
            number = self._count = self._count + 1
        else:
            return
        step = StepRecord(number, title[:MAX_TITLE], "running")
        if step != known:
            self._running[step_id] = self._news[number] = step

    def end(self, step_id: str, state: Literal["done", "failed"], output: str) -> None:
        if not (step := self._running.pop(step_id, None)):
            return
        room = MAX_OUTPUT if self._spent < TURN_BUDGET else SHORT_OUTPUT
        output, end = plain(output.replace("\0", "")).rstrip(), ""
        if len(output) > room:
            output, end = output[: room // 2], output[-room // 2 :]
        self._spent += len(output) + len(end)
        self._news[step.number] = replace(step, state=state, output=output, output_end=end)

    def take_news(self) -> tuple[StepRecord, ...]:
        """The steps that have changed since the last call."""
        news, self._news = self._news, {}
        return tuple(news.values())
