"""Claude's to-do list, which it keeps with one tool or with a pair of them, by its version."""

from typing import Literal

from bot.host.drivers.base import Json
from bot.link.messages import Todo

TOOLS = ("TodoWrite", "TaskCreate", "TaskUpdate")

_STATES: dict[str, Literal["running", "done"]] = {"in_progress": "running", "completed": "done"}


class Plan:
    """The list lasts as long as the process, as a turn may tick off an earlier turn's task."""

    def __init__(self) -> None:
        self.items: dict[str, Todo] = {}

    def read(self, part: Json) -> bool:
        """Whether this content block, or this tool's result, changed the list."""
        match part:
            case {"name": "TodoWrite", "input": {"todos": list(todos)}}:
                self.items = {str(n): _todo(item["content"], item) for n, item in enumerate(todos)}
            case {"tool_use_result": {"task": {"id": str(task), "subject": str(title)} as made}}:
                self.items[task] = _todo(title, made)
            case {"name": "TaskUpdate", "input": {"taskId": str(task), "status": "deleted"}}:
                self.items.pop(task, None)
            case {"name": "TaskUpdate", "input": {"taskId": task, "status": _} as change}:
                known = self.items.get(task, Todo(f"#{task}", "pending"))
                self.items[task] = _todo(change.get("subject", known.title), change)
            case _:
                return False
        return True


def _todo(title: str, item: Json) -> Todo:
    return Todo(str(title), _STATES.get(item.get("status", "")) or "pending")
