"""Slack's own markup: `<...>` for links and mentions, and three entities."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from connectors.model import Person

_MARKUP = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    text: str
    mentions_bot: bool
    mentions: tuple[Person, ...]


def read(source: str, *, bot: str, channels: Mapping[str, str] | None = None) -> Reading:
    """What someone typed, as Markdown, without the mentions of the user `bot`."""
    source, summons = _summons(bot).subn("", source) if mentions(source, bot) else (source, 0)
    people: dict[str, Person] = {}

    def replace(markup: re.Match[str]) -> str:
        target, label = markup[1], markup[2] or ""
        match target[0], target[1:]:
            case "@", user:
                return people.setdefault(user, Person(id=user, name=label)).handle
            case "#", channel:
                return f"#{label or (channels or {}).get(channel) or channel}"
            case "!", "here" | "channel" | "everyone" as everyone:
                return f"@{everyone}"
            case "!", special:
                return label or f"@{special.rpartition('^')[2]}"
        return _link(target, label)

    text = _unescape(_MARKUP.sub(replace, source)).strip()
    return Reading(text=text, mentions_bot=summons > 0, mentions=tuple(people.values()))


def mentions(source: str, user: str) -> bool:
    return f"<@{user}>" in source or f"<@{user}|" in source


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _summons(bot: str) -> re.Pattern[str]:
    """Matches a mention of the bot, together with any formatting that holds nothing else."""
    mention = rf"<@{re.escape(bot)}(?:\|[^<>]*)?>"
    styled = rf"(?<!\S)[*_~`]{{1,8}}{mention}[*_~`]{{1,8}}(?!\S)"
    line = rf"^(?:>|&gt;|[-•]|1\.) (?:{styled}|{mention}) *$\n?"
    fenced = rf"^```\n{mention}\s*```$\n?"
    return re.compile(rf"{fenced}|{line}|(?:{styled}|{mention})[ \xa0]?", re.MULTILINE)


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _link(url: str, label: str) -> str:
    # Slack links whatever looks like an address, even `setup.py`. Give back what was typed.
    if label in ("", url, re.sub("^[a-z]+:(//)?", "", url)):
        return label or url
    return f"[{label}]({url})"
