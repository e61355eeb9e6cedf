"""Asks a person the questions of an agent's own tool for that, one after another."""

from bot.host.drivers.base import Json, Turn

UNANSWERED = "Nobody answered."


async def ask(turn: Turn, question: Json, *, is_multiple: bool = False) -> tuple[str, ...]:
    """Put one question, with the meanings of its options. Returns what was chosen or typed."""
    options = question.get("options") or ()
    meanings = (f"{o['label']}: {o['description']}" for o in options if o.get("description"))
    text, labels = "\n".join((question["question"], *meanings)), [o["label"] for o in options]
    return await turn.question(text, labels, is_multiple=is_multiple)


async def answers(turn: Turn, questions: list[Json], *, multiple_key: str) -> Json | None:
    """Return the answers by question, or None as soon as one goes unanswered."""
    found = {}
    for question in questions:
        if not (chosen := await ask(turn, question, is_multiple=bool(question.get(multiple_key)))):
            return None
        found[question["question"]] = ", ".join(chosen)
    return found
