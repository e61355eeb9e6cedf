"""`crewline blame`: a line's receipt, from the checkout that it is run in and from the database.

It needs no gateway. Whoever can run it can read the database, so it hides no chat from them.
"""

import asyncio
import tempfile
from contextlib import aclosing
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import typer

from bot.base import state
from bot.base.translations import Translator
from bot.cli import control_client
from bot.cli.configuration import fail
from bot.config.bots import load_platform
from bot.config.model import WEB, Config
from bot.core import visibility
from bot.core.http.server import HttpServer
from bot.core.places import Place
from bot.features.receipts import attribution, locations, receipt
from bot.features.receipts.attribution import Absence, Origins
from bot.features.receipts.locations import Location
from bot.features.receipts.receipt import Receipt
from bot.features.receipts.wording import Wording
from bot.host.receipts import tracing
from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.link.messages import Failed
from bot.link.paths import HostPaths
from bot.link.receipts import Untraced
from connectors.base import Context
from connectors.network import Network
from storage import overview
from storage.errors import StorageError


def explain(config: Config, location: str) -> None:
    if not (where := locations.parse(location)):
        fail("Name a file and a line, as in: crewline blame src/app.py:12", status=2)
    if overview.is_absent(database := config.database or state.database(config.state_dir)):
        fail(f"There is no database at {database}. Name the bot's file with --config.", status=1)
    try:
        with tempfile.TemporaryDirectory() as records:
            answer = asyncio.run(_answer(config, database, where, Path(records) / "git"))
    except Failed as error:
        fail(_printable(error.failure.output or str(error)), status=1)
    except StorageError as error:
        fail(f"Crewline {error}. After an upgrade, start the bot once first.", status=1)
    typer.echo(_printable(answer))


async def _answer(config: Config, database: Path | str, where: Location, records: Path) -> str:
    words = Wording(
        i18n=Translator("en"), local=config.local, mask=config.mask.text, is_for_operator=True
    )
    git, file = await _repository_of(where.file, records)
    if isinstance(shown := await tracing.in_checkout(git, file, where.line), Untraced):
        fail(_printable(words.untraced(where, shown)), status=1)
    with overview.reading(database) as db:
        squash = attribution.squash_of(db, shown)
    original = await tracing.before_squash(git, squash) if squash else None
    is_sessions = git.folder.parent == HostPaths(config.state_dir).worktrees.resolve()
    origins = Origins(shown, original, session=git.folder.name if is_sessions else None)
    with overview.reading(database) as db:
        found: Receipt | Absence = receipt.find(db, origins)
    if isinstance(found, str):
        return words.without_receipt(where, origins, found)
    return words.receipt(where, origins, found, await _link_to(config, found.place))


async def _repository_of(name: str, records: Path) -> tuple[Git, str]:
    """Git at the top of the file's own repository, which may be a submodule, and its path there."""
    file = Path(name).resolve()  # noqa: ASYNC240
    folder = next(parent for parent in (*file.parents, Path("/")) if parent.is_dir())
    top = Path(await Git(Site(folder, records))("rev-parse", "--show-toplevel"))
    return Git(Site(top, records)).without_hooks(), str(file.relative_to(top))


async def _link_to(config: Config, place: Place) -> str | None:
    """Ask the platform. The connector does not listen, so it takes no event from a gateway."""
    if not (section := config.all_bots.get(place.bot)):
        return None
    web: Any = config.web and config.web.settings
    server = HttpServer(web.address, web.public_url, _NoStore()) if web else None
    context = Context(
        bot=place.bot, network=Network(config.environ), store=_NoStore(), server=server
    )
    page = _web_page(config, *web.address) if place.bot == WEB else None
    async with aclosing(load_platform(section.platform).connect(section.settings, context)) as it:
        return await visibility.link_through(it, place, page=page)


def _web_page(config: Config, host: str, port: int) -> str | None:
    """The web chat's address. Only a running gateway knows a port that was picked for it."""
    running = control_client.describe(config.state_dir)
    if running and (web := running.bots.get(WEB)) and web.link:
        return urljoin(web.link, "/").removesuffix("/")
    return f"http://{f'[{host}]' if ':' in host else host}:{port}" if port else None


class _NoStore:
    """For a connector that must leave the database as it is."""

    async def put(self, collection: str, key: str, value: Any) -> None:
        pass

    async def get(self, collection: str, key: str) -> Any | None:
        return None

    async def delete(self, collection: str, key: str) -> None:
        pass

    async def page(self, collection: str, *, limit: int, before: str | None = None) -> list[Any]:
        return []


def _printable(text: str) -> str:
    """Replace control characters, so that text from outside cannot drive the terminal."""
    return "".join(char if char.isprintable() or char in "\n\t\u3000" else "?" for char in text)
