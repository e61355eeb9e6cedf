"""Why a turn or a request has failed."""

from typing import Literal

from msgspec.structs import force_setattr

from bot.base.terminal_codes import plain
from bot.link.record import Record

FailureKind = Literal[
    "agent_missing",
    "agent_changed",
    "not_own_session",
    "workspace_missing",
    "cannot_start",
    "exit",
    "agent_error",
    "not_logged_in",
    "usage_limit",
    "rate_limit",
    "provider_down",
    "context_full",
    "unknown_model",
    "crash",
    "stalled",
    "no_sandbox",
    "sandbox_failed",
    "memory_limit",
    "process_limit",
    "conversation_lost",
    "mode_refused",
    "rule_unenforceable",
    "call_unseen",
    "over_budget",
    "budget_overrun",
    "no_price",
    "workspace_removed",
    "bot_removed",
    "outside_roots",
    "not_a_repository",
    "git_too_old",
    "dubious_ownership",
    "worktree_unfit",
    "submodule_unpushed",
    "protected_branch",
    "push_conflict",
    "unfinished_merge",
    "workspace_replaced",
    "untrusted_repository",
    "untrusted_settings",
    "no_such_branch",
    "git",
    "setup",
    "no_commits",
    "no_checkpoint",
    "command_denied",
    "command_interrupted",
    "host_unavailable",
    "host_away",
    "plugin_refused",
    "not_on_host",
    "host_reserved",
    "files_left_behind",
    "skills_unavailable",
    "platform_away",
    "kept_failing",
    "hung",
    "set_aside",
    "internal",
]


class UsageLimit(Record, frozen=True, tag="UsageLimit"):
    """What an agent or its provider has said of a limit that was reached."""

    resets_at: float | None = None
    is_for_all_models: bool = False
    needs_payment: bool = False
    """The account has no credit left, so waiting is of no use."""
    model: str = ""
    """The one that the turn was started with. Empty for the agent's default."""


class Failure(Record, frozen=True, tag="Failure"):
    """Why something failed. The gateway puts it into words, in the reader's language."""

    kind: FailureKind
    subject: str = ""
    output: str = ""
    limit: UsageLimit | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "output", plain(self.output))

    @property
    def resets(self) -> bool:
        """Whether it is a usage limit that ends by itself."""
        return bool(self.limit and not self.limit.needs_payment)


class Failed(Exception):
    """A turn or a request cannot go on."""

    def __init__(self, kind: FailureKind, subject: str = "", output: str = "") -> None:
        super().__init__(f"{kind}: {subject} {output}".strip())
        self.failure = Failure(kind=kind, subject=subject, output=output)

    @classmethod
    def of(cls, failure: Failure) -> "Failed":
        error = cls(failure.kind, failure.subject, failure.output)
        error.failure = failure
        return error
