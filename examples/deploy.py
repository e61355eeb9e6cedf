"""`/deploy TARGET [VERSION]` runs a program once two people have approved.

plugins:
  deploy:
    file: examples/deploy.py
    settings: {command: [./deploy.sh], targets: [staging, production]}
"""

import re
import subprocess
import time
from dataclasses import dataclass
from typing import Any

from bot import Button, Call, Person, Plugin, Refusal, Reply, escape


@dataclass
class Settings:
    command: list[str]
    """It gets the target and the version as two more arguments."""
    targets: list[str]
    valid_minutes: float = 60


plugin = Plugin(Settings)


@plugin.command()
def deploy(call: Call, target: str, version: str = "main") -> Reply:
    """Deploy a version, once two people have approved."""
    if target not in plugin.settings.targets:
        raise Refusal(f"Deploy to one of: {', '.join(plugin.settings.targets)}")
    if not re.fullmatch(r"\w[\w./-]{0,99}", version):
        raise Refusal("A version is a branch, a tag or a commit.")
    forget_expired()
    until = time.time() + 60 * plugin.settings.valid_minutes
    request = {"target": target, "version": version, "until": until, "approvers": []}
    plugin.store.set(call.id, request)
    return Reply(
        f"Deploy {subject(request)}? Two people must approve.",
        note=("Asked by ", call.person),
        buttons=(
            Button("Approve", approve, call.id, style="primary"),
            Button("Cancel", cancel, call.id, style="danger"),
        ),
        key=call.id,
    )


@plugin.button(timeout=30 * 60)
def approve(call: Call, key: str) -> Reply:
    def add_approver(request: Any) -> Any:
        if not request or request["until"] < time.time():
            raise Refusal("That request is over.")
        if call.person.id in request["approvers"]:
            raise Refusal("You have approved already. It takes someone else.")
        return {**request, "approvers": [*request["approvers"], call.person.id]}

    request = plugin.store.update(key, add_approver)
    if len(request["approvers"]) < 2:
        return Reply(note=(call.person, " has approved. One more person must."))
    # Of all who approve or cancel at the same moment, only one gets the request.
    if not plugin.store.pop(key):
        raise Refusal("That request is over.")
    first, second = (Person(id=approver) for approver in request["approvers"][:2])
    note = "Approved by ", first, " and ", second
    plugin.say(call.place, Reply(f"Deploying {subject(request)}…", note=note, key=key))
    status = subprocess.call([*plugin.settings.command, request["target"], request["version"]])
    ending = (
        f"failed with the status {status}; the bot's log has its output" if status else "is done"
    )
    return Reply(f"The deployment of {subject(request)} {ending}.", note=note, key=key)


@plugin.button()
def cancel(call: Call, key: str) -> Reply:
    if not (request := plugin.store.pop(key)):
        raise Refusal("That request is over.")
    return Reply(f"Not deployed: {subject(request)}.", note=("Cancelled by ", call.person), key=key)


def subject(request: dict[str, Any]) -> str:
    return f"**{escape(request['version'])}** to **{escape(request['target'])}**"


def forget_expired() -> None:
    for key in plugin.store.keys():  # noqa: SIM118
        if plugin.store.get(key, {"until": 0})["until"] < time.time():
            plugin.store.pop(key)
