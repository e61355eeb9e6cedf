"""Reads short answers as people type and paste them."""

import re

_COURTESY = r"(?:[\s,，]+(?:please|thanks|thank you|谢谢))?[\s.!。！]*"
_YES = re.compile(
    rf"(?i)(?:y|ye[asp]?|yeah|yup|ok|okay|sure|accept|keep|true|是的?|好的?|可以|要){_COURTESY}"
)
_NO = re.compile(
    r"(?i)(?:no?|nope|nah|none|not now|not yet|skip|decline|false|-|否|不[要用]?|没有|无)"
    + _COURTESY
)


def yes_or_no(answer: str) -> bool | None:
    """None if the answer is neither."""
    return bool(_YES.fullmatch(answer)) or (False if _NO.fullmatch(answer) else None)


def unquoted(answer: str) -> str:
    """Drop the quotes or backticks around a whole answer."""
    found = re.fullmatch(r"""(["'`])((?:(?!\1).)*)\1|“([^“”]*)”""", answer := answer.strip())
    return (found[2] or found[3] or "").strip() if found else answer


def listed(answer: str) -> list[str]:
    """The items of a list whose items may have spaces, also as YAML or JSON would write it."""
    parts = re.split("[,，;；]", re.sub(r"^\[(.*)\]$", r"\1", answer))
    return [item for part in parts if (item := unquoted(part))]
