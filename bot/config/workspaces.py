"""The sections `workspaces` and `repos`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    ValidationInfo,
    field_validator,
)

from bot.config import mcp
from bot.config.agents import Agent
from bot.config.fields import (
    AnyCase,
    ConfigPath,
    Duration,
    Ids,
    Names,
    OneOrMany,
    Section,
)
from bot.config.forges import ForgeKey
from bot.config.skills import SkillSources
from bot.link.messages import Permissions, WorkspaceSpec


class Sandboxed(Section):
    """What a workspace adds for the sessions that work in a sandboxed clone of it."""

    permissions: Annotated[Literal["ask", "edits"], AnyCase] = "ask"
    allow: Names = ()

    def mode_for(self, agent: Agent) -> Permissions:
        """An agent's own `permissions` counts wherever it is written out."""
        is_open = "permissions" not in agent.model_fields_set
        is_held = self.permissions in agent.traits.modes
        return self.permissions if is_open and is_held else agent.permissions


class Workspace(Section):
    path: ConfigPath
    create: bool = False
    worktrees: bool | None = None
    base: Annotated[str, Field(pattern=r"^[^-\s]\S*$")] | None = None
    copy_files: Names = Field(default=(), alias="copy")
    setup: str | None = None
    check: str | None = None
    check_timeout: Annotated[Duration, Field(gt=0)] = 30 * 60
    exclusive: bool | None = None
    allow: Names = ()
    deny: Names = ()
    approvers: Ids = ()
    self_approval: bool = True
    sandboxed: Sandboxed = Sandboxed()
    forge: ForgeKey = None
    mcp_servers: mcp.McpServers = Field(default={})
    skills: SkillSources = ()

    @classmethod
    def complete(cls, values: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        mcp.refuse_other_keys(values)
        return super().complete(values, info)

    @field_validator("copy_files")
    @classmethod
    def _stays_inside(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        if any(
            not pattern or pattern.startswith("/") or ".." in Path(pattern).parts
            for pattern in patterns
        ):
            raise ValueError("name files inside the workspace, such as .env or config/*.local")
        return patterns

    @property
    def spec(self) -> WorkspaceSpec:
        ours = {"allow", "deny", "approvers", "self_approval", "sandboxed"}
        ours |= {"check", "check_timeout", "forge", "mcp_servers", "skills"}
        keys = self.model_dump(by_alias=True, exclude=ours)
        return WorkspaceSpec(**{**keys, "path": str(self.path), "exclusive": bool(self.exclusive)})


class Repos(Section):
    roots: Annotated[tuple[ConfigPath, ...], OneOrMany] = ()
    worktrees: bool | None = None
    exclusive: bool | None = None

    def spec_of(self, found: WorkspaceSpec) -> WorkspaceSpec:
        """The workspace spec for a repository under one of the roots."""
        return WorkspaceSpec(
            found.path, root=found.root, worktrees=self.worktrees, exclusive=bool(self.exclusive)
        )
