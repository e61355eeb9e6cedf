"""The workflows that can be run: those of bot.yaml, and the saved ones that it does not name."""

from collections.abc import Callable
from functools import partial

from bot.base.translations import Markdown, code
from bot.config.workflows.definition import Workflow
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.workflows.saving import notation, store


def all_of(tx: Transaction) -> dict[str, Workflow]:
    return {name: read() for name, read in _readers(tx).items()}


def find(tx: Transaction, typed: str) -> tuple[str, Workflow]:
    """A workflow and its own name, which may be typed in any case. Raises `Refusal`."""
    known = _readers(tx)
    like = (name for name in known if name.casefold() == typed.casefold())
    if name := typed if typed in known else next(like, None):
        return name, known[name]()
    if not known:
        raise Refusal("no_workflows")
    names = Markdown(", ".join(map(code, known)))
    raise Refusal("no_such_workflow", name=code(typed[:80]), names=names)


def _readers(tx: Transaction) -> dict[str, Callable[[], Workflow]]:
    declared = tx.config.workflows
    saved = (it for it in store.every(tx) if not store.is_declared(tx, it.name))
    return {
        **{name: partial(declared.__getitem__, name) for name in declared},
        **{it.name: partial(notation.read, it.text) for it in saved},
    }
