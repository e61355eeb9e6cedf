"""The workflows that can be run."""

from bot.base.translations import Markdown, code
from bot.config.workflows.definition import Workflow
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction


def all_of(tx: Transaction) -> dict[str, Workflow]:
    return dict(tx.config.workflows)


def find(tx: Transaction, typed: str) -> tuple[str, Workflow]:
    """A workflow and its own name, which may be typed in any case. Raises `Refusal`."""
    known = all_of(tx)
    like = (name for name in known if name.casefold() == typed.casefold())
    if name := typed if typed in known else next(like, None):
        return name, known[name]
    if not known:
        raise Refusal("no_workflows")
    names = Markdown(", ".join(map(code, known)))
    raise Refusal("no_such_workflow", name=code(typed[:80]), names=names)
