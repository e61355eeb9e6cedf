"""The subagents of a turn, each in a thread of its own. The turn lasts until they have ended."""

import asyncio

from bot.host.drivers.base import Json, Turn
from bot.host.drivers.codex import failures


class Subagents:
    def __init__(self, turn: Turn, parent: str) -> None:
        self.running: dict[str, str | None] = {}
        """By thread, Codex's id for its turn once that has begun."""
        self._turn = turn
        self._parent = parent
        self._titles: dict[str, str] = {}
        self._answers: dict[str, str] = {}
        self._all_ended = asyncio.Event()

    def read(self, method: str, params: Json) -> None:
        match method, params:
            case "item/completed", {"item": {"tool": "spawnAgent", "prompt": task} as item}:
                for thread in item["receiverThreadIds"]:
                    self._name(thread, task or "")
            case "item/completed", {"item": {"kind": "started", "agentThreadId": thread} as item}:
                self._name(thread, item["agentPath"].removeprefix("/root/"))
            case "item/completed", {"item": {"tool": "closeAgent", "status": "completed"} as item}:
                for thread in item["receiverThreadIds"]:
                    self._end(thread, has_failed=False)
            case _, {"threadId": str(thread)} if thread != self._parent:
                self._read_theirs(thread, method, params)

    async def reports(self) -> str:
        """Wait for those that run, and return what to tell their parent. Empty if none runs."""
        if not (awaited := [*self.running]):
            return ""
        for thread in awaited:  # Their steps come back among the few that a card shows.
            self._turn.begin_step(thread, self._title(thread))
        await self._all_ended.wait()
        said = (f"{self._title(thread)}\n{self._answers.get(thread, '')}" for thread in awaited)
        return "\n\n".join(("Your subagents have ended. Report what came of their work.", *said))

    def _read_theirs(self, thread: str, method: str, params: Json) -> None:
        match method, params:
            case "turn/started", {"turn": {"id": str(name)}}:
                self._begin(thread, name)
            case "item/completed", {"item": {"type": "agentMessage", "text": str(text)}}:
                self._answers[thread] = text
            case "turn/completed", {"turn": dict(ended)}:
                if error := ended.get("error"):
                    self._answers[thread] = f"It failed: {failures.of_turn(error).output}"
                self._end(thread, has_failed=ended["status"] != "completed")
            case "thread/closed", _:
                self._end(thread, has_failed=True)

    def _name(self, thread: str, name: str) -> None:
        has_ended = thread in self._answers and thread not in self.running
        self._titles[thread] = " ".join(name.split())[:80]
        if not has_ended:
            self._begin(thread, self.running.get(thread))

    def _begin(self, thread: str, turn: str | None) -> None:
        self.running[thread], self._answers[thread] = turn, ""
        self._all_ended.clear()
        self._turn.begin_step(thread, self._title(thread))

    def _end(self, thread: str, *, has_failed: bool) -> None:
        if thread in self.running:
            del self.running[thread]
            self._turn.end_step(thread, "failed" if has_failed else "done", self._answers[thread])
        if not self.running:
            self._all_ended.set()

    def _title(self, thread: str) -> str:
        return f"Subagent {self._titles.get(thread, '')}".strip()
