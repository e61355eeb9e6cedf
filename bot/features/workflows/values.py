"""Puts inputs and earlier results into a step: as data for a command, and quoted for an agent."""

import re
import shlex
from dataclasses import dataclass
from functools import cached_property

from bot.base.translations import code
from bot.config.workflows import blanks, commands, conditions
from bot.core.refusals import Refusal
from bot.features.workflows.nodes import Node
from bot.link import repository as repo
from bot.sessions import context
from connectors.model import Quoted

_PLAIN = re.compile(r"\w[\w.,+/:=-]{0,59}|")
"""A value that can neither instruct an agent nor end a shell's word."""


@dataclass(frozen=True)
class Values:
    inputs: dict[str, str]
    root: Node
    is_from_outside: bool
    """Whether the inputs are not a member's own words."""

    def holds(self, condition: str) -> bool:
        return conditions.holds(condition, lambda name: self.get(name) or "")

    def get(self, name: str) -> str | None:
        if not (full := self._full_name(name)):
            return None
        step, is_result, field = full.partition(".")
        if not is_result:
            return self.inputs[full]
        node = self._steps[step]
        exit_code = "" if node.exit_code is None else str(node.exit_code)
        known = {"output": node.output, "status": node.state, "exit_code": exit_code}
        return known.get(field, str(node.state == field).lower())

    def for_people(self, text: str) -> str:
        """A result that is not there yet stays a blank."""

        def shown(name: str) -> str | None:
            node = self._steps.get(name.partition(".")[0])
            return None if node and node.state in ("pending", "running") else self.get(name)

        return blanks.fill(text, shown)

    def for_agent(self, text: str, *, converses: bool) -> tuple[str, str]:
        """The prompt, and the material that follows it. Raises `Refusal`."""
        quoted: dict[str, Quoted] = {}

        def told(name: str) -> str | None:
            if (value := self.get(name)) is None:
                return None
            is_input = name in self.inputs
            if (is_input and not self.is_from_outside) or _PLAIN.fullmatch(value):
                return value
            if not converses:
                raise Refusal("workflow_value_as_command", name=code(name))
            quoted[name] = (
                context.Untrusted(author=name, text=value, why="from outside the team")
                if is_input
                else Quoted(author=name, text=value)
            )
            return f"[{name}, quoted below]"

        prompt = blanks.fill(text, told)
        return prompt, context.material("the values that the request names", [*quoted.values()])

    def for_command(self, node: Node) -> repo.Run:
        script, names = commands.bind(node.text, self._full_name)
        env = {commands.variable_for(name): self.get(name) or "" for name in (*self.inputs, *names)}

        def spelled(name: str) -> str | None:
            return None if (value := self.get(name)) is None else shlex.quote(value)

        return repo.Run(script, env, blanks.fill(node.text, spelled), node.timeout, node.pass_env)

    def _full_name(self, name: str) -> str | None:
        return blanks.full_name(name, self.inputs, self._steps)

    @cached_property
    def _steps(self) -> dict[str, Node]:
        return {node.id: node for node in self.root.walk() if node.id}
