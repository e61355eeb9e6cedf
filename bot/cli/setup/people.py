"""Reads lists of owners and members as people type and paste them."""

import re
from collections.abc import Collection

from bot.cli.setup.answers import yes_or_no
from connectors.guide import Guide, SetupError

_NOBODY = "", "nobody", "no one", "me", "just me", "only me"
_EMAIL = r"[^@\s:]+@[^@\s]+"
_NAME = r"""(?:"[^"]*"\s*|(?<![^\s,;])(?:[^\W\d_]|[.'-])+\s*)+"""
"""What a mail program writes before an address."""
_REWRITES = (
    (r"(?i)\bmailto:", ""),
    (r"\|[^>]*>", ">"),  # The label of a copied mention.
    (rf"{_NAME}<({_EMAIL})>", r" \1"),
    (r"<(?:[@#]|!subteam\^)", "<"),
    (r"(?i)\b(chat|channel|group)\s*[:：]\s*", lambda found: f"{found[1].lower()}:"),
    (r"\bchannel:", "chat:"),
)
_BETWEEN = re.compile(r"""(?:[\s,;，；、&<>\[\]"“”`]|(?<!\S)and(?!\S))+""")


def read_owners(answer: str, guide: Guide) -> list[str]:
    people = [_person(word, guide) for word in _words(answer)]
    if not all(people):
        raise SetupError(f"Name each person by {guide.person_hint}.")
    return list(dict.fromkeys(filter(None, people)))


def read_members(answer: str, guide: Guide, *, present: Collection[str] = ()) -> list[str]:
    """Return the entries of `members`. Those that are `present` are right as they are."""
    if answer.strip(" .").lower() in _NOBODY or yes_or_no(answer) is False:
        return []
    entries = []
    for number, word in enumerate(_words(answer), 1):
        entry = word if word in present else _person(word, guide) or _listed(word, guide)
        if not entry:
            # It is not repeated, since it may be a token that was pasted in the wrong place.
            why = "is a name, which cannot be looked up" if word[0] in "@#" else "is not understood"
            raise SetupError(f"Entry {number} {why}.\nName each person by {member_hint(guide)}.")
        entries.append(entry)
    return list(dict.fromkeys(entries))


def member_hint(guide: Guide) -> str:
    if not guide.has_directory:
        return guide.person_hint
    many = "To let in everyone in a channel or a group chat, write chat:ID"
    many += ". For a user group, write group:ID" if guide.group_pattern else ""
    return f"an e-mail address, or {guide.person_hint}.\n{many}"


def _words(answer: str) -> list[str]:
    for pattern, replacement in _REWRITES:
        answer = re.sub(pattern, replacement, answer)
    return [word for part in _BETWEEN.split(answer) if (word := part.strip("'").rstrip(".。"))]


def _person(word: str, guide: Guide) -> str | None:
    spellings = word, word.removeprefix("@")
    return next((id_ for id_ in spellings if re.fullmatch(guide.person_pattern, id_)), None)


def _listed(word: str, guide: Guide) -> str | None:
    """The entry for an address, a chat or a user group, which the platform's directory resolves."""
    if not guide.has_directory:
        return None
    if re.fullmatch(_EMAIL, word):
        return word
    kind, _, name = word.partition(":")
    is_link = kind in ("http", "https")
    candidates = re.split(r"[/?=]", name) if is_link else [name or word.removeprefix("#")]
    for known, pattern in {"chat": guide.chat_pattern, "group": guide.group_pattern}.items():
        if found := [id_ for id_ in candidates if pattern and re.fullmatch(pattern, id_)]:
            return f"{known}:{found[0]}"
    has_groups = guide.group_pattern or not guide.chat_pattern
    is_kind = kind == "chat" or (kind == "group" and has_groups)
    return word if is_kind and re.match(r"[^@#]", name) else None
