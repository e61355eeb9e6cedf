"""The example connector, installed as a package of its own."""

import asyncio
import json
import time
import tomllib
from itertools import count
from pathlib import Path

import pytest

from bot.testing import ChatContract, Shown, Simulator, eventually

EXAMPLE = Path(__file__).parents[2] / "examples/folder_connector"
SH = {"sh": {"driver": "command", "command": ["sh"], "permissions": "auto"}}


@pytest.fixture
def folder(install_package, tmp_path):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())
    [package] = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    install_package(EXAMPLE / package, project["project"]["entry-points"])
    (folder := tmp_path / "chat").mkdir(mode=0o700)
    return folder


def write(folder, chat, **line):
    with (folder / f"{chat}.jsonl").open("a") as file:
        file.write(json.dumps({"sender": "user:ann", "at": time.time(), **line}) + "\n")


def said_by_bot(folder):
    for file in folder.glob("*.jsonl"):
        for text in file.read_bytes().split(b"\n")[:-1]:
            if (line := json.loads(text))["sender"] == "bot":
                yield {"chat": file.stem, **line}


async def answer(folder, text):
    def done():
        lines = (line for line in said_by_bot(folder) if line.get("text", "").startswith("Done"))
        return next((line for line in lines if text in line["text"]), None)

    return await eventually(done)


async def test_from_setup_to_a_turn_and_a_catch_up(folder, site, terminal, crewline):
    site.configure({"web": {"listen": "127.0.0.1:0"}, "agents": SH})
    screen = await terminal("--workspace", "")
    await screen.shows(r"4\. folder +a folder of files")
    await screen.answer(r"Platform \[", "4")
    await screen.answer("team", "n")
    await screen.answer("Folder for the chats", folder / "missing")
    await screen.shows("is not a folder that you can write to")
    await screen.answer("Folder for the chats", folder)
    await screen.answer("Owners", "ann")
    await screen.shows("Name each person by an id such as user:ann")
    await screen.answer("Owners", "user:ann")
    assert await screen.process.wait() == 0, screen.screen

    result = await crewline("doctor")
    assert result.exit_code == 0, result.output
    assert f"ok    folder: the settings work, as @bot in {folder}." in result.output

    write(folder, "user:ann", text="echo before the first start >> ran")
    await site.start()
    await site.printed("folder: connected")
    write(folder, "user:ann", text="echo live $((6 * 7)) | tee -a ran")
    assert (await answer(folder, "live 42"))["chat"] == "user:ann"

    await site.stop("gateway")
    write(folder, "user:ann", text="echo missed $((6 * 7)) | tee -a ran")
    write(folder, "general", text="@bot echo group $((6 * 7))", thread="earlier")
    await site.start()
    await answer(folder, "missed 42")
    in_group = await answer(folder, "group 42")
    assert (in_group["chat"], in_group["thread"]) == ("general", "earlier")
    assert (site.config.with_name("workspace") / "ran").read_text() == "live 42\nmissed 42\n"


async def test_the_doctor_reports_what_the_guide_finds(folder, site, crewline):
    site.configure({"agents": SH})
    setup = "setup", "--platform", "folder", "--owner", "user:ann"
    assert "use --folder" in (await crewline(*setup)).output
    assert (await crewline(*setup, "--folder", folder)).exit_code == 0
    folder.chmod(0o777)
    (folder / "general.jsonl").write_text("hello\n\n")
    result = await crewline("doctor")
    assert "warn  folder: The folder is open to other users." in result.output
    assert "warn  folder: The bot ignores 1 of the lines in general.jsonl" in result.output
    folder.rename(folder.with_name("moved"))
    result = await crewline("doctor")
    assert result.exit_code == 1
    assert "crewline setup --platform folder --name folder" in result.output


class FolderSimulator(Simulator):
    """People's side of the folder. It has no API, so it serves no routes."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self._ids, self._sent, self._actions = folder, count(), {}, {}

    async def __aenter__(self):
        self._watching = asyncio.create_task(self._watch())
        return self

    async def __aexit__(self, *error):
        self._watching.cancel()

    async def _watch(self):
        shown = {}
        while True:
            for line in said_by_bot(self._folder):
                message = shown.setdefault(line["id"], Shown(id=line["id"], chat=line["chat"]))
                message.text, message.buttons = line.get("text", ""), [*line.get("buttons", ())]
                for path in map(Path, line.get("files", ())):
                    message.files[path.name] = (self._folder / "files" / path).read_bytes()
                self._actions.setdefault(message.id, {}).update(line.get("buttons", ()))
            self.shown[:] = shown.values()
            self.changed()
            await asyncio.sleep(0.02)

    def settings(self):
        return {"platform": "folder", "folder": self._folder}

    def person(self, name):
        return f"user:{name}"

    def direct_chat(self, person):
        return person

    async def send(self, sender, chat, text, *, thread=None, mention=False, files=()):
        (self._folder / "files").mkdir(exist_ok=True)
        for name, content in files:
            (self._folder / "files" / name).write_bytes(content)
        line = {"sender": sender, "text": "@bot " * mention + text, "thread": thread}
        self._sent[message := str(next(self._ids))] = chat, line | {"files": [*dict(files)]}
        await self.redeliver(message)
        return message

    async def redeliver(self, message):
        chat, line = self._sent[message]
        write(self._folder, chat, id=message, **line)

    async def click(self, sender, message, label):
        action = self._actions[message.id][label]
        write(self._folder, message.chat, sender=sender, click=[message.id, action])

    routes = group = outsider = other_bot = add_bot = None


class TestContract(ChatContract):
    @pytest.fixture
    def chat_stage(self, folder):
        return FolderSimulator(folder)


class TestIdsWithAColon:
    @pytest.fixture
    def chat_stage(self, folder):
        return FolderSimulator(folder)

    async def test_they_are_people(self, chat):
        chat.settings["cards"]["mention_after"] = 0
        await chat.owner.send("true")
        await chat.sees("@owner Done")
        assert "guest" in await chat.owner.say("/grant user:bob")
        assert "/member add|remove" in await chat.owner.say("/member add group:S01ENG")


async def test_the_live_check_needs_only_the_contract(folder, site, crewline):
    bot = {"platform": "folder", "folder": folder, "owners": ["user:ann"]}
    site.configure({"agents": SH, "bots": {"folder": bot}})
    checking = asyncio.create_task(crewline("doctor", "--live"))
    [card] = await eventually(lambda: [line for line in said_by_bot(folder) if "buttons" in line])
    write(folder, "user:ann", click=[card["id"], card["buttons"]["Press me"]])
    [files] = (line["files"] for line in said_by_bot(folder) if "files" in line)
    write(folder, "user:ann", text="here", thread=card["id"], files=files)
    result = await checking
    assert result.exit_code == 0, result.output
    absent = [line.split()[1] for line in result.output.splitlines() if line.startswith("  n/a")]
    assert absent == ["reaction", "history", "clean-up"]
    assert "Working: 9. Failures: 0. Not tried: 0." in result.output
    assert "has ended" in [*said_by_bot(folder)][-1]["text"]
