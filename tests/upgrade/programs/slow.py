"""A plugin whose calls have begun when the gateway is killed. They last until the upgrade."""

import time
from pathlib import Path

from bot import Plugin

plugin = Plugin()


def work(name):
    with Path("~/ran").expanduser().open("a") as log:
        log.write(f"slow.{name}\n")
    while not Path("~/upgraded").expanduser().exists():
        time.sleep(0.1)


@plugin.command(timeout=600)
def deploy(call):
    work("deploy")


@plugin.listener("^SLOW-1", timeout=600)
def listen(call, match):
    work("listen")


@plugin.before_turn(timeout=600)
def brief(turn):
    if "slow-hook" not in turn.prompt:
        return None
    work("brief")
    return "The plugin has briefed you."


@plugin.policy(timeout=600)
def judge(request):
    if "slow-policy" in request.body:
        work("judge")


@plugin.tool(timeout=600)
def look_up(turn):
    """Look something up."""
    work("look_up")
    return "The plugin has looked it up."


@plugin.job("daily at 12:01")
def timed():
    work("timed")


@plugin.job("daily at 3:00")
def manual():
    work("manual")
