"""A plugin that `/clog` leaves no room in, so that its other calls wait without having begun."""

import time
from dataclasses import dataclass
from pathlib import Path

from bot import Button, Place, Plugin, Reply, Text


@dataclass
class Settings:
    chat: str


plugin = Plugin(Settings)


@plugin.command(timeout=600)
def clog(call):
    while not Path("~/upgraded").expanduser().exists():
        time.sleep(0.1)


@plugin.command()
def task(call, what: Text):
    plugin.store.set(call.id, what)
    return Reply(f"Offered: {what}", buttons=[Button("Take it", take, call.id)], key=call.id)


@plugin.button()
def take(call, task_id):
    return Reply(f"Taken: {plugin.store.pop(task_id)}", key=task_id)


@plugin.listener(r"^BUG-(\d+)")
def link_bug(call, match):
    return f"That is bug {match[1]}."


@plugin.after_turn()
def remark(turn):
    return f"The plugin saw: {turn.answer}" if "remarkable" in turn.prompt else None


@plugin.job("daily at 12:01")
def timed():
    plugin.say(Place(plugin.settings.chat), "The timed job has run.")


@plugin.job("daily at 3:00")
def manual():
    plugin.say(Place(plugin.settings.chat), "The manual job has run.")


@plugin.job("daily at 12:10")
def later():
    plugin.say(Place(plugin.settings.chat), "The later job has run.")
