"""A feature that is not configured costs no import, and a host loads all of its code at once.

If a module is not listed here, import it in its feature's `parts`, or where it is first needed.
List it only if every bot needs it, and see what it costs with `make bench ARGS=basics`.
"""

import json
import signal
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

import bot.host
from bot.testing.gateway import eventually


def only(package, modules):
    return [package, *(f"{package}.{module}" for module in modules.split())]


def whole(packages, under=""):
    return [f"{under}{package}{tail}" for package in packages.split() for tail in ("", ".*")]


IDLE = [
    *whole("aiohttp dotenv msgspec psutil pydantic ruamel slack_bolt slack_sdk"),
    *whole("sqlalchemy sqlmodel tenacity typer"),
    # What those depend on.
    *whole("aiohappyeyeballs aiosignal attr frozenlist idna multidict propcache yarl"),
    *whole("annotated_doc annotated_types pydantic_core shellingham typing_*"),
    "cython_runtime",
    *only("bot", "features"),
    *whole("base config core gateway link router sessions", under="bot."),
    *only("bot.cli", "configuration operate options run"),
    # Only what the drivers declare.
    *only("bot.host", "drivers"),
    *only("bot.host.drivers", "declaration acp acp.traits claude codex command *.options"),
    # The features that work without a key in bot.yaml.
    *whole("agent_tools backups catch_up chat_commands flows monitoring", under="bot.features."),
    *whole("agent_controls network reactions receipts retention", under="bot.features."),
    *whole("home_page pull_requests schedules teams thread_status undo", under="bot.features."),
    *whole("history_search memory usage_limits waiting workflows", under="bot.features."),
    # Of the others, the commands, and what `crewline ask` needs.
    *only("bot.features.cluster", "feature commands moves"),
    *only("bot.features.command_menu", "feature"),
    *only("bot.features.console", "feature commands"),
    *only("bot.features.feedback", "feature commands"),
    *only("bot.features.live_check", "feature answers messages"),
    *only("bot.features.plugins", "feature"),
    *only("bot.features.skills", "feature commands"),
    *only("bot.features.triggers", "feature api_* launch payloads turn_reports"),
    *whole("connectors storage"),
]
AFTER_A_TURN = [*IDLE, *whole("markdown_it mdurl")]
# The parts of those packages that such a bot does not use.
UNUSED = [
    *whole("bot.base.time_phrases bot.core.http bot.link.bus"),
    *whole("guide lark slack.guide telegram web", under="connectors."),
    *whole("console migrations postgres*", under="storage."),
    *whole("http github gitlab gitea", under="bot.features.pull_requests.forges."),
]
TABLES = only(
    "storage.tables",
    """alerts askers catch_up chats console facts flows ids names network_grants people row
    pull_requests schedules teams traffic triggers turns undos usage_limits waits""",
)

LISTING_GATEWAY = """
import json, pathlib, signal, sys

def write_listing(*_):
    (draft := pathlib.Path("draft")).write_text(json.dumps([*sys.modules.keys() - before]))
    draft.rename("modules")

before = {*sys.modules}
signal.signal(signal.SIGWINCH, write_listing)
from bot.cli import main
main()
"""


def unexpected(modules, allowed):
    def is_among(name, patterns):
        return any(fnmatchcase(name, pattern) for pattern in patterns)

    def is_expected(name):
        if name.startswith("_") or name.partition(".")[0] in sys.stdlib_module_names:
            return True
        if name.startswith("storage.tables"):
            return name in TABLES
        return is_among(name, allowed) and not is_among(name, UNUSED)

    return " ".join(sorted(name for name in modules if not is_expected(name)))


@pytest.mark.platforms("slack")
async def test_a_plain_slack_bot_loads_only_what_it_uses(chat):
    listing = chat.gateway.config.with_name("modules")

    async def modules():
        listing.unlink(missing_ok=True)
        chat.gateway.process.send_signal(signal.SIGWINCH)
        await eventually(listing.exists)
        loaded = json.loads(listing.read_text())
        assert "bot.gateway.app" in loaded
        return loaded

    await chat.start()  # The first start of all needs Alembic.
    await chat.gateway.stop()
    run = "run", "--config", chat.gateway.config
    await chat.start(argv=[sys.executable, "-c", LISTING_GATEWAY, *run])
    assert not unexpected(await modules(), IDLE)
    assert "hello" in await chat.owner.ask("echo hello")
    assert not unexpected(await modules(), AFTER_A_TURN)


def test_a_host_starts_with_all_of_its_code_and_no_large_library():
    """Were a module loaded later, an upgrade in between would mix two versions."""
    code = "import sys, bot.host.server as s; s.LoadedCode(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    folder = Path(bot.host.__file__).parent
    ours = {
        ".".join(("bot.host", *file.relative_to(folder).with_suffix("").parts))
        for file in folder.rglob("[!_]*.py")
    }
    assert ours - loaded == set()
    allowed = whole("bot.base bot.host bot.link msgspec psutil tenacity tomli_w typing_*")
    assert not unexpected(loaded, ["bot", *allowed])
