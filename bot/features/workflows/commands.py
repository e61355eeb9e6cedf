"""The `/workflow` command."""

from collections.abc import Callable
from typing import Annotated

from bot.base.roles import Role
from bot.base.translations import bullets
from bot.core.commands import Category, Needs, Reach, Reply, command
from bot.features.flows.hooks import Invocation
from bot.features.workflows import catalog, inputs, starting
from bot.router.arguments import BadArguments, Rest
from bot.router.call import Call


@command(
    "workflow", Category.AUTOMATION, role=Role.MEMBER, needs=Needs.MAY_START, reach=Reach.REQUEST
)
def workflow(call: Call, text: Annotated[str, Rest("[run NAME [KEY=VALUE…]]")] = "") -> Reply:
    """List the saved workflows, or run one."""
    verb, name, rest, *_ = *text.split(maxsplit=2), "", "", ""
    if not (act := _VERBS.get(verb.lower())):
        raise BadArguments
    return act(call, name.strip("`"), rest)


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


_VERBS: dict[str, Callable[[Call, str, str], Reply]] = {
    **dict.fromkeys(("", "list", "列表"), _list),
    **dict.fromkeys(("run", "start", "运行"), _run),
}
