"""Tells a new process of an agent what was decided while its turn was parked."""

from collections.abc import Iterable

from bot.link import messages as link
from storage.tables import Approval, Turn

MAX_QUOTED = 4000

_PARKED = (
    "Your turn for the request above waited for a person, and your process was ended meanwhile. "
    "The calls that waited have not run. Other work may have changed the files since. See what is "
    "already done, do not repeat it, and carry on. Nobody has read what you wrote so far, so end "
    "with a whole answer."
)
_ALLOWED = "This call is now allowed. Make it again, exactly as before, and it runs:"


def note(held: Iterable[tuple[Approval, link.Decide]], steering: Iterable[Turn]) -> str:
    added = (f"Added meanwhile: {turn.prompt}" for turn in steering)
    return "\n\n".join(("", *added, _PARKED, *(_outcome(*request) for request in held)))


def _outcome(approval: Approval, decision: link.Decide) -> str:
    asked = f"{approval.title}\n{approval.body}".strip()
    asked = asked if len(asked) <= MAX_QUOTED else f"{asked[:MAX_QUOTED]}…"
    if approval.is_question:
        return f"You asked:\n{asked}\nThe answer is: {', '.join(decision.answers)}"
    return (
        f"{_ALLOWED}\n{asked}" if decision.allow else f"You asked for:\n{asked}\n{decision.reason}"
    )
