"""An agent's form, put to people as one question for each field."""

from typing import Any

from bot.host.drivers.base import Json, Turn


async def fill(turn: Turn, form: Json) -> Json:
    if form.get("mode", "form") != "form":
        return {"action": "decline"}
    message = str(form.get("message", ""))
    fields: Json = form["requestedSchema"].get("properties") or {}
    if not fields:
        is_agreed = await turn.question(message, ("Yes", "No")) == ("Yes",)
        return {"action": "accept", "content": {}} if is_agreed else {"action": "decline"}
    content = {}
    for name, shape in fields.items():
        choices = _choices(shape)
        heading = shape.get("title", name) if len(fields) > 1 else None
        lines = (message, heading, shape.get("description"), *_meanings(shape))
        text, is_multiple = "\n".join(filter(None, lines)), shape.get("type") == "array"
        if not (chosen := await turn.question(text, list(choices), is_multiple=is_multiple)):
            return {"action": "cancel"}
        try:
            values = [choices[said] if said in choices else _typed(said, shape) for said in chosen]
        except ValueError:
            return {"action": "decline"}
        content[name] = values if is_multiple else values[0]
    return {"action": "accept", "content": content}


def _options(shape: Json) -> list[Json]:
    shape = shape.get("items", shape)
    plain = [{"const": value} for value in shape.get("enum") or ()]
    return shape.get("oneOf") or shape.get("anyOf") or plain


def _label(option: Json) -> str:
    return str(option.get("title") or option["const"])


def _choices(shape: Json) -> dict[str, Any]:
    if shape.get("type") == "boolean":
        return {"Yes": True, "No": False}
    return {_label(option): option["const"] for option in _options(shape)}


def _meanings(shape: Json) -> list[str]:
    return [f"{_label(o)}: {o['description']}" for o in _options(shape) if o.get("description")]


def _typed(words: str, shape: Json) -> Any:
    match shape.get("type"):
        case "integer":
            return int(words)
        case "number":
            return float(words)
        case "boolean":
            raise ValueError(words)
    return words
