"""What `crewline setup` asks for this platform, and what `crewline doctor` checks."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence

from bot.connector import (
    Account,
    Caution,
    Guide,
    Network,
    Refused,
    SetupContext,
    SetupError,
    SetupResult,
)

from .chats import BOT, PERSON, Chats
from .settings import Settings


def obtain(context: SetupContext) -> SetupResult:
    def read(folder: str) -> SetupResult:
        if not folder:
            raise SetupError("Name the folder for the chats. In a script, use --folder.")
        return context.verify({"folder": folder})

    context.dialog.say("Each chat is a file in a folder. Make one that only you can write to.")
    given, known = context.options["folder"], context.keys.get("folder", "")
    question = "Folder for the chats"
    return context.dialog.ask(question, read, given=known if given else None, default=known)


async def identify(settings: Settings, network: Network) -> Account:
    if not os.access(f"{settings.folder}/.", os.R_OK | os.W_OK | os.X_OK):
        raise Refused(f"{settings.folder} is not a folder that you can write to.")
    return Account(name=f"@{BOT} in {settings.folder}")


async def inspect(
    settings: Settings, network: Network, owners: Sequence[str]
) -> AsyncIterator[Caution]:
    if settings.folder.stat().st_mode & 0o77:
        yield Caution(
            "The folder is open to other users. Whoever can write in it can speak as an owner.",
            f"Run: chmod 700 {settings.folder}",
        )
    chats = Chats(settings.folder)
    for chat in await asyncio.to_thread(chats.sizes):
        if count := (await asyncio.to_thread(chats.read, chat)).unreadable:
            yield Caution(
                f"The bot ignores {count} of the lines in {chat}.jsonl, which it cannot read.",
                'Write lines such as {"sender": "user:ann", "at": 1767225600, "text": "Hello"}',
            )


GUIDE = Guide(
    title="a folder of files",
    options={"folder": "The folder that holds the chats."},
    person_pattern=PERSON,
    person_hint="an id such as user:ann",
    obtain=obtain,
    identify=identify,
    inspect=inspect,
)
