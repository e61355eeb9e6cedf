"""The answers to a proposed schedule, pressed or typed."""

from bot.base.roles import Role
from bot.core.commands import Reply, button
from bot.features.schedules import proposals
from bot.router.arguments import BadArguments
from bot.router.call import Call, role_for


@button("schedule_answer", role=Role.MEMBER)
def press(call: Call, target: str) -> None:
    proposal_id, answer = target.split(":")
    call.require(role_for(call, "schedule", Role.MEMBER))
    proposal = proposals.of_button(call, proposal_id)
    if answer.isdigit():
        _answer(call, proposal, "confirm", int(answer))
    else:
        _answer(call, proposal, answer)


def take_typed(call: Call, verb: str, words: list[str]) -> Reply:
    """Take `confirm [ID] [NUMBER]` as a press. A number has one digit, and an id has more."""
    words = [word.strip("`") for word in words]
    number = int(words.pop()) if words and len(words[-1]) == 1 and words[-1].isdecimal() else None
    if len(words) > 1:
        raise BadArguments
    is_done = _answer(call, proposals.named(call, words[0] if words else None), verb, number)
    # The card that has changed may be far up in the chat.
    return call.i18n.markdown(f"proposal.did_{verb}") if is_done and verb != "ask" else None


def _answer(call: Call, proposal: proposals.Proposal, verb: str, number: int | None = None) -> bool:
    if verb == "ask":
        proposals.ask_agent(call.tx, proposal)
    elif verb == "discard":
        proposals.discard(call.tx, proposal)
    elif refusal := proposals.confirm(call.tx, proposal, number):
        call.refuse(refusal)
        return False
    return True
