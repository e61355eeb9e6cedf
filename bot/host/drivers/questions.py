"""Asks a person the questions of an agent's `AskUserQuestion` tool, one after another."""

from bot.host.drivers.lines import Json
from bot.host.turns.turn import Turn

UNANSWERED = "Nobody answered."


async def answers(turn: Turn, questions: list[Json], *, multiple_key: str) -> Json | None:
    """By question, or None once one goes unanswered. `multiple_key` allows several choices."""
    found = {}
    for each in questions:
        options = each.get("options", ())
        meanings = (f"{o['label']}: {o['description']}" for o in options if o.get("description"))
        text, labels = "\n".join((each["question"], *meanings)), [o["label"] for o in options]
        chosen = await turn.question(text, labels, is_multiple=bool(each.get(multiple_key)))
        if not chosen:
            return None
        found[each["question"]] = ", ".join(chosen)
    return found
