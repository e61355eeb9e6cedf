"""Tells a new process of an agent what was decided while its turn was parked."""

from collections.abc import Iterable

from bot.base.translations import one_line
from bot.core.transaction import Transaction
from bot.link import messages as link
from storage import turns
from storage.tables import Approval, Turn

MAX_QUOTED = 4000
MAX_STEPS = 50

_PARKED = (
    "You have already begun the request above, so do not start over. Your turn waited for a "
    "person, and your process was ended meanwhile. The calls that waited have not run. Other work "
    "may have changed the files since."
)
_DONE = "These were your last steps, and they are done. Do not repeat them:"
_ALLOWED = "This call is now allowed, but has not run yet. Make it again, exactly as before:"
_CARRY_ON = "Then carry on. Nobody has read what you wrote so far, so end with a whole answer."


def note(
    tx: Transaction,
    turn: Turn,
    held: Iterable[tuple[Approval, link.Decide]],
    steering: Iterable[Turn],
) -> str:
    added = (f"Added meanwhile: {message.prompt}" for message in steering)
    steps = [f"- {one_line(title, 200)}" for title in turns.done_steps(tx.db, turn.id, MAX_STEPS)]
    done = ["\n".join((_DONE, *steps))] if steps else []
    outcomes = (_outcome(*request) for request in held)
    return "\n\n".join(("", *added, _PARKED, *done, *outcomes, _CARRY_ON))


def _outcome(approval: Approval, decision: link.Decide) -> str:
    asked = f"{approval.title}\n{approval.body}".strip()
    asked = asked if len(asked) <= MAX_QUOTED else f"{asked[:MAX_QUOTED]}…"
    if approval.is_question:
        return f"You asked:\n{asked}\nThe answer is: {', '.join(decision.answers)}"
    return (
        f"{_ALLOWED}\n{asked}" if decision.allow else f"You asked for:\n{asked}\n{decision.reason}"
    )
