import json

import psutil
import pytest

from bot.testing.gateway import eventually


class Jobs:
    """Has the puppet start jobs. It answers a waking with all that it was told."""

    SLEEPER = "setsid sleep 600 & echo $! > pid; wait"

    def __init__(self, chat):
        self._chat = chat

    def order(self, tool, **arguments):
        return f"call {tool} {json.dumps(arguments)}"

    async def call(self, tool, by=None, **arguments):
        return await (by or self._chat.owner).ask(self.order(tool, **arguments))

    async def start(self, command, by=None):
        card = await self.call("start_job", by, command=command)
        assert "has started" in card, card.text
        return card

    async def sleeper(self, folder=None):
        """The detached process of the latest `SLEEPER`."""
        file = (folder or self._chat.workspace) / "pid"
        pid = await eventually(lambda: file.exists() and file.read_text().strip())
        file.unlink()
        return psutil.Process(int(pid))

    async def ended(self, process):
        def is_over():
            try:
                return process.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        await eventually(is_over)

    @property
    def wakings(self):
        return self._chat.having("not from a person")

    async def woken(self, text):
        def found():
            return next((shown.text for shown in self.wakings if text in shown.text), None)

        return await self._chat.stage.until(found)


@pytest.fixture
def jobs(chat):
    chat.use_puppet()
    chat.settings["agents"]["puppet"]["permissions"] = "auto"
    return Jobs(chat)
