"""Collects what people and their agents got done, and posts it as one digest.

plugins:
  standup:
    file: examples/standup.py
    settings: {chat: C01TEAM, when: weekdays at 9:30}
"""

import time
from collections import defaultdict
from dataclasses import dataclass

from bot import Call, Person, Place, Plugin, Refusal, Text, Turn, escape

MAX_NOTE = 300


@dataclass
class Settings:
    chat: str
    bot: str | None = None
    when: str = "weekdays at 9:30"


plugin = Plugin(Settings)


@plugin.command()
def standup(call: Call, note: Text) -> str:
    """Add a line to the next stand-up digest."""
    return remember(call.person, note)


@plugin.tool()
def standup_note(turn: Turn, note: str) -> str:
    """Add one sentence to the team's next stand-up digest, after you finish a piece of work."""
    return remember(turn.person, f"{note} (with {turn.agent})")


@plugin.job(plugin.settings.when)
def digest() -> None:
    keys, lines = plugin.store.keys("note:")[:300], defaultdict[str, list[str]](list)
    for key in keys:
        who, note = plugin.store.get(key)
        lines[who].append(f"- {escape(note)}")
    if lines:
        parts = (f"**{escape(who)}**\n\n" + "\n".join(line) for who, line in sorted(lines.items()))
        place = Place(plugin.settings.chat, bot=plugin.settings.bot)
        plugin.say(place, "\n\n".join(("Stand-up digest", *parts)))
    # Only now, and only these: a crash loses no note, and neither does one that comes meanwhile.
    for key in keys:
        plugin.store.pop(key)


def remember(person: Person, note: str) -> str:
    if len(note) > MAX_NOTE:
        raise Refusal(f"A note may have {MAX_NOTE} characters.")
    plugin.store.set(f"note:{time.time_ns()}:{person.id}", [person.name or person.id, note])
    return "Noted for the next digest."
