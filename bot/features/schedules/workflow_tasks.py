"""A schedule whose task is `/workflow run NAME key=value`."""

import re
import shlex
from collections.abc import Mapping

from bot.base.codec import encode
from bot.config.workflows.definition import Workflow
from bot.features.flows import hooks
from bot.router import arguments
from bot.router.call import Call
from storage.tables.schedules import Schedule

STAND_IN = "check `it`"
"""A task in which no word can be taken for a time."""

_COMMAND = re.compile(r"(?<![A-Za-z/])[/!／！]\w+")


def split(text: str) -> tuple[str, str]:
    """The text before a `/workflow` command, and that command, which may be empty."""
    for found in _COMMAND.finditer(text):
        if _arguments_of(found[0]) is not None:
            return text[: found.start()], text[found.start() :]
    return text, ""


def is_command(task: str) -> bool:
    return _arguments_of(task) is not None


def task_for(workflow: str, inputs: Mapping[str, str]) -> str:
    pairs = (f"{key}={shlex.quote(value)}" for key, value in inputs.items())
    return " ".join(("/workflow run", workflow, *pairs))


def attach(call: Call, schedule: Schedule) -> Workflow | None:
    """Have a new schedule start the workflow that its task names, if any. Raises `Refusal`."""
    if (typed := _arguments_of(schedule.task)) is None:
        return None
    (read,) = call.tx.registry.listeners(hooks.READ_INVOCATION)
    invocation, workflow = read(call, typed)
    schedule.workflow, schedule.inputs = invocation.workflow, encode(invocation.inputs)
    return workflow


def _arguments_of(task: str) -> str | None:
    name, rest = arguments.recognise(task) or ("", "")
    return rest if name == "workflow" else None
