"""The answers to a draft, pressed or typed."""

from bot.base.roles import Role
from bot.core.commands import Reply, button
from bot.core.refusals import Refusal
from bot.features.workflows.saving import drafts
from bot.features.workflows.saving.drafts import Draft
from bot.router.call import Call, role_for

ANSWERS = {"confirm": drafts.confirm, "send": drafts.send, "discard": drafts.discard}


@button("workflow_draft", role=Role.MEMBER)
def press(call: Call, target: str) -> None:
    answer, draft_id = target.split(":")
    call.require(role_for(call, "workflow", Role.MEMBER))
    if not ((draft := drafts.get(call.tx, draft_id)) and draft.key_for(call)):
        raise Refusal("late_draft")
    _answer(call, draft, answer)


def take_typed(call: Call, answer: str, short_id: str) -> Reply:
    """Only the id names a draft, since another one may have the same name."""
    wanted = short_id.strip("`").lower()
    found = [it for it in drafts.readable_by(call) if it.id[: drafts.SHORT_ID] == wanted]
    if len(found) != 1:
        raise Refusal("no_such_draft")
    # The card that has changed may be far up in the chat.
    is_done = _answer(call, found[0], answer)
    return call.i18n.markdown(f"draft.did_{answer}", name=found[0].name) if is_done else None


def _answer(call: Call, draft: Draft, answer: str) -> bool:
    if refusal := ANSWERS[answer](call, draft):
        call.refuse(refusal)
    return not refusal
