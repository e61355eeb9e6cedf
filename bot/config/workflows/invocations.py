"""The keys by which a schedule or a webhook starts a workflow instead of a turn."""

from collections.abc import Iterator, Mapping
from typing import Annotated

from pydantic import Field

from bot.config.destinations import Destination
from bot.config.fields import problems_at, suggest
from bot.config.source import KeyPath
from bot.config.workflows.definition import MAX_INPUT, Workflow


class Invoker(Destination):
    workflow: str | None = None
    inputs: dict[str, Annotated[str, Field(max_length=MAX_INPUT)]] | None = None

    def require_one_job(self, key: str) -> None:
        """Check that there is either a `workflow`, or the agent's request under `key`."""
        if self.workflow and getattr(self, key):
            raise problems_at([(("workflow",), f"write `{key}` or `workflow`, not both")])
        if not (self.workflow or getattr(self, key)):
            raise problems_at([((key,), "missing; add it, or name a `workflow`")])
        if self.inputs and not self.workflow:
            raise problems_at([(("inputs",), "these are for a `workflow`; name one")])

    def given_for(self, workflow: Workflow) -> Mapping[str, str]:
        """What it has for each of the workflow's inputs."""
        return self.inputs or {}

    def problems_with(self, workflows: Mapping[str, Workflow]) -> Iterator[tuple[KeyPath, str]]:
        if not (name := self.workflow):
            return
        if not (workflow := workflows.get(name)):
            yield ("workflow",), f"no workflow is named {name}; {suggest(name, workflows)}"
            return
        for key in ("agent", "workspace"):
            if (own := getattr(workflow, key)) and getattr(self, key) not in (None, own):
                yield (key,), f"the workflow {name} uses {own}; remove this line"
        given, known = self.given_for(workflow), workflow.inputs
        for key, value in given.items():
            if key not in known:
                yield ("inputs", key), f"{name} has no such input; {suggest(key, known)}"
            elif not value.strip() and known[key] is None:
                yield ("inputs", key), "this is empty; give it a value"
        if missing := [key for key in known if known[key] is None and key not in given]:
            at = "inputs" if self.inputs is not None else "workflow"
            yield (at,), f"{name} needs a value for {', '.join(missing)}; add it under `inputs`"
