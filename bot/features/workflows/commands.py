"""The `/workflow` command."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from bot.base import time_labels
from bot.base.roles import Role
from bot.base.translations import bullets
from bot.config.workflows.definition import Workflow
from bot.core.commands import Category, Needs, Reach, Reply, command
from bot.core.refusals import Refusal
from bot.features.flows.hooks import Invocation
from bot.features.workflows import catalog, inputs, starting
from bot.features.workflows.saving import answers, drafting, notation, pages, store
from bot.router.arguments import BadArguments, Rest
from bot.router.call import Call
from connectors.card import Card
from storage.tables import new_id

_USAGE = "[run NAME [KEY=VALUE…] | show|save|delete NAME | confirm|send|discard ID]"


@command(
    "workflow", Category.AUTOMATION, role=Role.MEMBER, needs=Needs.MAY_START, reach=Reach.REQUEST
)
def workflow(call: Call, text: Annotated[str, Rest(_USAGE)] = "") -> Reply:
    """List the workflows, run or show one, or save this session's routine as one."""
    verb, name, rest = _words_of(text)
    if not (act := _VERBS.get(verb)):
        raise BadArguments
    return act(call, name, rest)


def _list(call: Call, name: str, rest: str) -> Reply:
    if not (known := catalog.all_of(call.tx)):
        return call.i18n.markdown("refusal.no_workflows")
    lines = (
        call.i18n.markdown("workflow.entry", usage=inputs.usage(name, it), about=it.description)
        for name, it in known.items()
    )
    return f"{call.i18n.markdown('workflow.list')}\n\n{bullets(lines)}"


def _run(call: Call, name: str, rest: str) -> Reply:
    if not name:
        return _list(call, name, rest)
    name, _ = catalog.find(call.tx, name)
    starting.for_person(call, Invocation(name, inputs.parse(rest)))
    return None


def read_invocation(call: Call, text: str) -> tuple[Invocation, Workflow]:
    verb, name, rest = _words_of(text)
    if _VERBS.get(verb) is not _run or not name:
        raise Refusal("workflow_not_a_run")
    return starting.check(call, Invocation(name, inputs.parse(rest)))


def _words_of(text: str) -> tuple[str, str, str]:
    verb, name, rest, *_ = *text.split(maxsplit=2), "", "", ""
    return verb.lower(), name.strip("`"), rest


def _show(call: Call, name: str, rest: str) -> Reply:
    if not name or rest:
        raise BadArguments
    tx, (name, found) = call.tx, catalog.find(call.tx, name)
    origin = call.i18n.note("draft.declared")
    if not store.is_declared(tx, name) and (saved := store.named(tx, name)):
        at = time_labels.minute(tx.config.local(saved.saved_at), call.i18n)
        origin = call.i18n.note("draft.saved_by", who=tx.name_of(saved.bot, saved.saved_by), at=at)
    pages.show(tx, call.place, new_id(), notation.write(name, found), Card(notes=(origin,)))
    return None


def _save(call: Call, name: str, wishes: str) -> Reply:
    if not name:
        raise BadArguments
    drafting.begin(call, name, wishes)
    return None


def _delete(call: Call, name: str, rest: str) -> Reply:
    if not name or rest:
        raise BadArguments
    store.delete(call, name)
    return call.i18n.markdown("draft.did_delete", name=name)


def _answer(answer: str, call: Call, draft_id: str, rest: str) -> Reply:
    if not draft_id or rest:
        raise BadArguments
    return answers.take_typed(call, answer, draft_id)


_VERBS: dict[str, Callable[[Call, str, str], Reply]] = {
    **dict.fromkeys(("", "list", "列表"), _list),
    **dict.fromkeys(("run", "start", "运行"), _run),
    **dict.fromkeys(("show", "查看"), _show),
    **dict.fromkeys(("save", "保存"), _save),
    **dict.fromkeys(("delete", "remove", "删除"), _delete),
    **dict.fromkeys(("confirm", "确认"), partial(_answer, "confirm")),
    **dict.fromkeys(("send", "发送"), partial(_answer, "send")),
    **dict.fromkeys(("discard", "放弃"), partial(_answer, "discard")),
}
