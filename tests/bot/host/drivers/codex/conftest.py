"""The real Codex under the driver alone. Every frame that a test sends it must fit its schema."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from bot.host.drivers.base import Launch
from bot.host.drivers.declaration import drivers
from bot.host.drivers.jsonrpc import RpcConnection
from bot.host.system.site import Site
from bot.host.tools.access import ToolAccess
from bot.host.turns.turn import Turn
from bot.link import messages as link
from bot.testing.agents import rig_for
from bot.testing.parts import missing
from bot.testing.platform import PATIENCE

TOOLS = Path(__file__).parents[5] / ".tools"
PROGRAM = TOOLS / "node_modules/.bin/codex"
PATH = f"{TOOLS}/node/bin:/usr/bin:/bin"

REWRITE = """
import os, sys
_, old, new, *argv = sys.argv
os.execvp(argv[0], [word.replace(old, new) for word in argv])
"""
RESPONSES = {
    "decision": "CommandExecutionRequestApprovalResponse FileChangeRequestApprovalResponse",
    "action": "McpServerElicitationRequestResponse",
    "answers": "ToolRequestUserInputResponse",
    "permissions": "PermissionsRequestApprovalResponse",
}


class Codex:
    def __init__(self, folder, model):
        self.home, self.workspace, self.sent = folder / "home", folder / "work", folder / "sent"
        self.home.mkdir()
        self.workspace.mkdir()
        self.config = self.home / ".codex/config.toml"
        self.site = Site(self.workspace, folder)
        self.env = rig_for("codex").section(PROGRAM, self.home, model)["env"]
        self.env |= {"HOME": str(self.home), "PATH": PATH}
        self.runner = None
        self.access = ToolAccess()
        self.events = []
        self._asked = asyncio.Queue()

    async def launch(self, *, is_aside=False, mode="ask", deny=(), rewrite=None, **agent):
        """The next turn runs in a new process. `rewrite` replaces a text in its arguments."""
        await self.close()
        tapped = ("sh", "-c", 'tee -a "$0" | "$@"', str(self.sent), str(PROGRAM))
        if rewrite:
            tapped = (sys.executable, "-c", REWRITE, *rewrite, *tapped)
        self.agent = link.AgentSpec("codex", tapped, self.env, {}, **agent)
        self.mode = "read" if is_aside else mode
        self.deny = deny
        self.tools = None if is_aside else await self.access.open_for(self._turn(""))
        launch = Launch(
            agent=self.agent,
            site=self.site,
            permissions=self.mode,
            is_aside=is_aside,
            deny=deny,
            tools=self.tools,
        )
        driver = drivers()["codex"]
        self.runner = driver.runner(launch, driver.options())

    def configure(self, top="", end=""):
        """Add to the user's config.toml. A key given in `top` replaces the one that is there."""
        keys = {line.split()[0] for line in top.splitlines()}
        kept = (
            line for line in self.config.read_text().split("\n") if line.split(" ")[0] not in keys
        )
        self.config.write_text("\n".join((top, *kept, end)))

    def begin(self, prompt, **start):
        self.turn = self._turn(prompt, **start)
        self._work = asyncio.create_task(self._run(self.turn))

    async def decide(self, allow=True, answers=(), reason=""):
        """Wait for the next request or question, answer it, and return it."""
        asked = await asyncio.wait_for(self._asked.get(), PATIENCE)
        self.turn.decide(link.Decide("", asked.approval, allow, reason, answers=answers))
        return asked

    async def result(self):
        try:
            await asyncio.wait_for(self._work, PATIENCE)
        except link.Failed as error:
            return self.turn.result(error.failure)
        return self.turn.result(None)

    async def run(self, prompt, **start):
        self.begin(prompt, **start)
        return await self.result()

    async def stop(self):
        self.turn.end("stopped")
        await self.runner.interrupt()
        return await self.result()

    async def only_hook(self):
        """The user's, as Codex lists it."""
        process = await self.site.start([str(PROGRAM), "app-server"], self.env)
        peer = RpcConnection(process, on_notification=lambda *_: None, on_request=None)
        await peer.call("initialize", {"clientInfo": {"name": "test", "version": "1"}})
        listed = await peer.call("hooks/list", {})
        await peer.close()
        return listed["data"][0]["hooks"][0]

    def completed_turns(self):
        records = (self.home / ".codex/sessions").rglob("*.jsonl")
        return sum(record.read_text().count('"task_complete"') for record in records)

    async def close(self):
        if self.runner:
            await self.runner.close()

    def _turn(self, prompt, **start):
        workspace = link.WorkspaceSpec(str(self.workspace))
        start.setdefault("rules", link.Rules(deny=self.deny))
        start = link.Start("", "", "", prompt, self.agent, workspace, self.mode, **start)
        turn = Turn(start, self._report)
        turn.site = self.site
        return turn

    async def _run(self, turn):
        await self.access.open_for(turn)
        await self.runner.run(turn)

    async def _report(self, event):
        self.events.append(event)
        if isinstance(event, link.Asked):
            self._asked.put_nowait(event)


@pytest.fixture(scope="session")
def check_frame(tmp_path_factory):
    if not PROGRAM.exists():
        missing("codex", "install Node.js 22 or later and run `make tools`")
    folder = tmp_path_factory.mktemp("schema")
    argv = [PROGRAM, "app-server", "generate-json-schema", "--experimental", "--out", folder]
    subprocess.run(argv, env={"PATH": PATH, "HOME": str(folder)}, check=True, capture_output=True)

    def check(frame):
        if "method" in frame:
            names, value = "ClientRequest" if "id" in frame else "ClientNotification", frame
        else:
            value = frame["result"]
            names = RESPONSES[next(iter(value))]
        for name in names.split():
            schema = json.loads((folder / f"{name}.json").read_text())
            # Codex ignores a key that it does not know, so its schema lets a misspelling pass.
            for title, shape in schema.get("definitions", {}).items():
                if title.endswith("Params") and "properties" in shape:
                    shape["additionalProperties"] = False
            Draft7Validator(schema).validate(value)

    return check


@pytest.fixture
async def codex(check_frame, tmp_path, model):
    rig = Codex(tmp_path, model)
    await rig.launch()
    yield rig
    await rig.close()
    await rig.access.close()
    for line in rig.sent.read_text().splitlines():
        check_frame(json.loads(line))
