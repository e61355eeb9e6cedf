import asyncio
import contextlib
import os
import pty
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.async_api import async_playwright, expect
from typer.testing import CliRunner

from bot.cli.commands import app
from bot.cli.setup.platforms import guides
from bot.config.bots import load_platform
from bot.features.retention import sweep as sweeping
from bot.gateway.configuration import load
from bot.testing import parts
from bot.testing.agents import rig_for
from bot.testing.gateway import Gateway, eventually
from bot.testing.machine import Machine
from bot.testing.parts import chromium, missing, require_bubblewrap
from bot.testing.platform import PATIENCE
from bot.testing.servers import Postgres, free_port
from storage import retention

TOOLS = Path(__file__).parents[1] / ".tools"
SLOW_STARTERS = "opencode", "gemini", "kimi"
"""On a busy machine one start takes 15 s, and a move into the sandbox takes three starts."""
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP *.test 127.0.0.1",
    "--no-first-run",
]


def installed(program):
    """The checkout's own copy of an agent, never one that the machine has."""
    if not (path := TOOLS / "node_modules/.bin" / program).exists():
        missing(program, "install Node.js 22 or later and run `make tools`")
    return path


@pytest.fixture
def chat(chat, monkeypatch):
    """Most scenarios hold one session's turn while another runs, and look into the one folder.

    So an agent has no sandbox unless the test says so. `sandbox: None` leaves it to the default.
    """
    chat.settings["workspaces"]["work"] |= {"worktrees": False, "exclusive": False}
    configure = chat.gateway.configure

    def configure_unconfined(settings):
        agents = settings.get("agents") or {}
        agents = {name: {"sandbox": False, **(agents[name] or {})} for name in agents}
        configure({**settings, "agents": agents})

    monkeypatch.setattr(chat.gateway, "configure", configure_unconfined)
    return chat


@pytest.fixture(autouse=True)
def no_wait_for_forwards(monkeypatch):
    """A simulated person's comment and forwards come together, so waiting would only cost time."""
    monkeypatch.setattr("connectors.telegram.parts.COMMENT_SECONDS", 0.001)


@pytest.fixture
def default_folders(chat):
    """Leaves `worktrees` and `exclusive` out again. Returns the workspace's section."""
    section = chat.settings["workspaces"]["work"]
    del section["exclusive"]
    if not section["worktrees"]:
        del section["worktrees"]
    return section


@pytest.fixture
def bubblewrap():
    return require_bubblewrap()


@pytest.fixture
def confined(chat):
    """Puts the chat's one agent in the sandbox, and returns its section."""
    require_bubblewrap()
    [section] = chat.settings["agents"].values()
    section["sandbox"] = True
    return section


@pytest.fixture
def claude_path():
    return installed("claude")


@pytest.fixture
def use_agent(chat, model, monkeypatch):
    """Adds a real agent to the chat, pointed at the scripted model. Returns its rig."""

    def use(name):
        rig = rig_for(name)
        if name in SLOW_STARTERS:
            for module in ("platform", "gateway"):
                monkeypatch.setattr(f"bot.testing.{module}.PATIENCE", 3 * PATIENCE)
        chat.gateway.environ["PATH"] = f"{TOOLS}/node/bin:/usr/bin:/bin"
        chat.settings["agents"].pop("sh", None)
        chat.settings["agents"][name] = rig.section(installed(name), chat.gateway.home, model)
        return rig

    return use


@pytest.fixture
def claude(chat, use_agent):
    """Makes Claude Code the chat's agent, and returns its section."""
    use_agent("claude")
    return chat.settings["agents"]["claude"]


@pytest.fixture
def asking(chat):
    """Makes the chat's `sh` agent ask before it runs."""
    chat.settings["agents"]["sh"]["permissions"] = "ask"


@pytest.fixture
def git(chat):
    identity = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
    (chat.gateway.home / ".gitconfig").write_text(identity)

    def run(folder, *arguments):
        folder.mkdir(parents=True, exist_ok=True)
        options = {"cwd": folder, "env": chat.gateway.environ, "text": True}
        return subprocess.check_output(["git", *arguments], **options).strip()

    return run


@pytest.fixture
def git_lfs(chat, git):
    if not (program := shutil.which("git-lfs")):
        missing("Git LFS", "install it (apt-get install git-lfs)")
    chat.gateway.environ["PATH"] += f":{Path(program).parent}"
    git(chat.gateway.home, "lfs", "install", "--skip-repo")


@pytest.fixture
def origin(git, workspace, tmp_path):
    """The repository that the workspace is a clone of."""
    origin = tmp_path / "origin"
    git(origin, "init", "-q")
    (origin / "readme").write_text("old\n")
    (origin / ".gitignore").write_text("local.env\nbuilt\n")
    git(origin, "add", ".")
    git(origin, "commit", "-qm", "First")
    git(workspace, "clone", "-q", origin, ".")
    return origin


class Latch:
    """A shell command that waits until the test lets it go on."""

    wait = "until [ -e go ]; do sleep 0.02; done"

    def __init__(self, workspace):
        self._file = workspace / "go"

    def open(self):
        self._file.touch()


@pytest.fixture
def latch(workspace):
    return Latch(workspace)


@pytest.fixture
def pass_time(monkeypatch):
    """Moves the wall clock alone, for the gateway and the platform, as a sleep does."""

    def move(seconds):
        before, before_ns = time.time, time.time_ns
        monkeypatch.setattr(time, "time", lambda: before() + seconds)
        monkeypatch.setattr(time, "time_ns", lambda: before_ns() + seconds * 10**9)

    return move


@pytest.fixture
def sweep_after(chat, monkeypatch, pass_time, caplog):
    """Comes back so many days later, and waits for a whole sweep."""
    sweep, swept = sweeping._sweep, asyncio.Event()

    async def watched(gateway, now):
        await eventually(lambda: any(host.boot for host in gateway.hosts))
        await sweep(gateway, now)
        swept.set()

    async def come_back(days):
        await chat.gateway.stop("gateway")
        pass_time(days * 86400)
        swept.clear()
        monkeypatch.setattr(sweeping, "FIRST_AFTER", 0)
        await chat.start()
        await eventually(lambda: swept.is_set() or "Sweeping broke" in caplog.text)
        assert swept.is_set()

    monkeypatch.setattr(sweeping, "_sweep", watched)
    monkeypatch.setattr(sweeping, "PAUSE", 0)
    monkeypatch.setattr(retention, "BATCH", 2)
    return come_back


@pytest.fixture
async def open_page():
    """Opens a URL in a new browser. Any script error, breach of policy or outside request fails."""
    faults = []

    async def open_page(url, **options):
        context = await browser.new_context(**{"locale": "en-US", **options})
        site = urlsplit(url).netloc
        context.on("request", lambda r: site in r.url or faults.append(r.url))
        page = await context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        await page.goto(url)
        return page

    executable = chromium()
    expect.set_options(timeout=PATIENCE * 1000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=executable, args=QUIET_CHROMIUM)
        yield open_page
        await browser.close()
    assert faults == []


@pytest.fixture
def sql(chat):
    def run(statement, *values):
        with closing(sqlite3.connect(chat.gateway.state_dir / "crewline.db")) as db, db:
            return db.execute(statement, values).fetchall()

    return run


@pytest.fixture
def stored(chat):
    return chat.gateway.select


@pytest.fixture(scope="session")
def postgres():
    with Postgres(parts.postgres()) as server:
        yield server


@pytest.fixture
async def machine(chat, tmp_path):
    """Gives the chat a link in place of its local host. Returns a way to add machines to it."""
    folder = Path(parts.nats_server()).parent
    chat.gateway.environ["PATH"] += f":{folder}"
    chat.settings |= {"link": f"nats://127.0.0.1:{free_port()}", "local_host": False}
    machines = []

    async def add(name, *people, join=True):
        if not chat.is_started:
            await chat.start()
        machines.append(new := Machine(tmp_path / name, name))
        await new.enrol(chat.gateway, *people)
        new.workspace = tmp_path / name / "work"
        new.workspace.mkdir()
        new.settings["workspaces"] = {"work": new.workspace}
        if join:
            await new.join()
            await new.until_known(chat.gateway)
        return new

    yield add
    for machine in machines:
        await machine.aclose()


@pytest.fixture
async def site(tmp_path):
    """A folder with no bot.yaml yet, and the gateway that would run from it."""
    gateway = Gateway(tmp_path / "site")
    yield gateway
    await gateway.aclose()


@pytest.fixture
def crewline(site):
    """Runs a command with no terminal, in a thread so that the simulators keep serving."""

    async def run(*arguments, **variables):
        env = {**dict.fromkeys(os.environ), **site.environ, **variables}
        argv = [*map(str, arguments), "--config", str(site.config)]
        return await asyncio.to_thread(
            CliRunner().invoke, app, argv, env=env, catch_exceptions=False
        )

    return run


class Terminal:
    def __init__(self, process, descriptor):
        self.process, self._descriptor = process, descriptor
        self._data, self._seen = b"", 0

    @property
    def screen(self):
        return re.sub(r"\x1b\[[\d;]*m|\r", "", self._data.decode(errors="replace"))

    def read(self):
        with contextlib.suppress(OSError):
            self._data += os.read(self._descriptor, 2**16)

    async def shows(self, pattern):
        try:
            found = await eventually(lambda: re.compile(pattern).search(self.screen, self._seen))
        except TimeoutError:
            raise AssertionError(f"{pattern} never showed:\n{self.screen}") from None
        self._seen = found.end()
        return found[0].strip()

    async def answer(self, question, text=""):
        await self.shows(rf"{question}.*: ")
        os.write(self._descriptor, f"{text}\n".encode())

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        os.write(self._descriptor, b"\n")  # Python misses a signal that comes just before a read.


@pytest.fixture
async def terminal(site):
    """Starts `crewline setup` on a pseudo-terminal."""
    loop, (ours, theirs), started = asyncio.get_running_loop(), pty.openpty(), []

    # A test run in the background ignores SIGINT, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    async def start(*arguments):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", "setup", "--config", site.config, *arguments),
            env={**site.environ, "COLUMNS": "120"},
            cwd=site.home,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
        started.append(process)
        loop.add_reader(ours, (terminal := Terminal(process, ours)).read)
        return terminal

    yield start
    for process in started:
        if process.returncode is None:
            process.kill()
        await process.wait()
    loop.remove_reader(ours)
    os.close(ours)
    os.close(theirs)


@pytest.fixture
def first_answer(site):
    """Starts the bot that setup has written, pairs with it if need be, and has it run a turn."""

    async def run(simulator, person):
        site.config.write_text(site.config.read_text().replace(":8765", ":0"))
        await site.start()
        chat = simulator.direct_chat(person)
        await site.printed(f"{simulator.platform}: connected")
        if not load(site.config, site.environ).bots[simulator.platform].owners:
            code = (await site.printed("!pair")).split()[-1]
            await simulator.send(person, chat, f"!pair {code}")
            await simulator.until(lambda: simulator.shown)
        await simulator.send(person, chat, "echo $((6 * 7))th")
        cards = await simulator.until(lambda: [m for m in simulator.shown if "Allow" in m.buttons])
        await simulator.click(person, cards[0], "Allow")
        return await simulator.until(lambda: [m for m in simulator.shown if "42th" in m.text])

    return run


@pytest.fixture
def install_package(site, tmp_path, monkeypatch):
    """Lays a module or a package out as `pip install --target` does, with no build and no index."""

    def install(source, entry_points):
        (info := tmp_path / "packages" / f"{source.stem}-1.dist-info").mkdir(parents=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, info.with_name(source.name))
        (info / "METADATA").write_text(f"Name: {source.stem}\nVersion: 1\n")
        with (info / "entry_points.txt").open("w") as file:
            for group, names in entry_points.items():
                print(f"[{group}]", *map(" = ".join, names.items()), sep="\n", file=file)
        monkeypatch.syspath_prepend(info.parent)
        site.environ["PYTHONPATH"] = str(info.parent)
        guides.cache_clear()

    yield install
    guides.cache_clear()
    load_platform.cache_clear()


def pytest_addoption(parser):
    parser.addoption("--elsewhere", action="store_true", help="treat every scenario as so marked")


def pytest_configure(config):
    text = "elsewhere: on Slack, also run it with PostgreSQL and with its host behind NATS"
    config.addinivalue_line("markers", text)


def pytest_generate_tests(metafunc):
    is_marked = metafunc.definition.get_closest_marker("elsewhere")
    is_local = "chat" in metafunc.fixturenames and "machine" not in metafunc.fixturenames
    if is_local and (is_marked or metafunc.config.getoption("elsewhere")):
        metafunc.parametrize(
            "where",
            ["here", pytest.param("elsewhere", marks=pytest.mark.occasional)],
            indirect=True,
        )


def pytest_collection_modifyitems(items):
    def is_surplus(item):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        return given.get("where") == "elsewhere" and given["chat_platform"] != "slack"

    items[:] = [item for item in items if not is_surplus(item)]


@pytest.fixture(autouse=True)
def where(request):
    if getattr(request, "param", "here") == "here":
        return
    chat, add = request.getfixturevalue("chat"), request.getfixturevalue("machine")
    chat.settings["database"] = request.getfixturevalue("postgres").new_database()
    start, joined = chat.start, []

    async def start_and_join(**how):
        await start(**how)
        if not joined:
            joined.append(other := await add("other", join=False))
            workspaces = chat.settings["workspaces"].items()
            other.settings["workspaces"] = {
                name: workspace["path"] for name, workspace in workspaces
            }
            other.environ = chat.gateway.environ
            await other.join()
            await other.until_known(chat.gateway)

    chat.start = start_and_join
