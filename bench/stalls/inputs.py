"""The hard inputs, by kind. Each is as large as docs/limits.md allows."""

import asyncio
import json
import random
import sys
from collections.abc import AsyncIterator, Callable

import aiohttp

from bench.rows import poll
from bench.stalls.scene import HOOK_TOKEN, Scene
from bench.stalls.texts import UNITS, filled
from bot.host.tools.registry import MAX_FILE
from bot.host.turns.answer_buffer import MAX_ANSWER
from bot.link.messages import MAX_PREVIEW
from bot.sessions.card import MAX_ANSWER_IN_CHAT

MIB = 2**20
TURNS = 100_000
PAGES = "overview sessions sessions?q=nowhere usage usage.csv audit audit.json events undelivered"

Inputs = Callable[[Scene], AsyncIterator[str]]
"""Makes the gateway deal with one input after another, and yields the name of each when done."""


async def answers(it: Scene) -> AsyncIterator[str]:
    await it.say("/agent sh")
    for name, unit in UNITS.items():
        await _answer(it, filled(unit, MAX_ANSWER_IN_CHAT - 1000))
        yield name
    await _load(it, *await _transcripts(it))
    yield "their transcript in the console"


async def previews(it: Scene) -> AsyncIterator[str]:
    await it.say("/agent sh")
    for name, unit in UNITS.items():
        (it.workspace / "answer").write_text(filled(unit, MAX_PREVIEW))
        await it.say("for _ in 1 2 3 4 5 6 7 8; do cat answer; sleep 0.3; done")
        yield name


async def longest_answers(it: Scene) -> AsyncIterator[str]:
    await it.say("/agent sh")
    for name in ("a list", "backticks", "Chinese", "near-secrets", "control characters"):
        await _answer(it, UNITS[name] * (MAX_ANSWER // len(UNITS[name])))
        yield name
    await _load(it, *await _transcripts(it))
    yield "their transcript in the console"


async def messages(it: Scene) -> AsyncIterator[str]:
    await it.say("/agent puppet")
    for name in ("a list", "brackets", "tags", "one word", "Chinese", "near-secrets"):
        await it.say(filled(UNITS[name], 199_000))
        yield name
    await it.say("Read it.", [("large.bin", random.randbytes(50 * MIB))])
    yield "a file of 50 MB"


async def files(it: Scene) -> AsyncIterator[str]:
    await it.say("/agent puppet")
    near_secrets = filled(UNITS["near-secrets"], MAX_FILE).encode()
    for name, content in (("noise", random.randbytes(MAX_FILE)), ("near-secrets", near_secrets)):
        (it.workspace / name).write_bytes(content)
        await it.say(f"call send_file {json.dumps({'path': name})}")
        (it.workspace / name).unlink()
        yield f"20 MB of {name}"


async def diffs(it: Scene) -> AsyncIterator[str]:
    await it.say("/agent sh")
    await it.say(
        "git init -q; git -c user.name=a -c user.email=a@example.com commit --allow-empty -m a"
    )
    (it.workspace / "changed").write_text(filled(UNITS["near-secrets"] + "\n", 12 * MIB))
    await it.say("/diff")
    yield "in the chat"
    await _load(it, *[f"{path}/diff" for path in await _transcripts(it)][:1])
    (it.workspace / "changed").unlink()
    yield "in the console"


async def approvals(it: Scene) -> AsyncIterator[str]:
    await it.say("/agent puppet")
    for name in ("backticks", "near-secrets"):
        await it.say(f"run touch '{filled(UNITS[name], 199_000)}'")
        await it.say("/stop")
        yield name


async def webhooks(it: Scene) -> AsyncIterator[str]:
    origin, headers = it.link.partition("/#")[0], {"Authorization": f"Bearer {HOOK_TOKEN}"}
    payloads = {"a text": "<" * (MIB - 2), "lists": [[]] * (MIB // 4 - 1)}
    async with aiohttp.ClientSession(origin, headers=headers, raise_for_status=True) as http:
        for name, payload in payloads.items():
            shown = len(it.stage.shown)
            await http.post("/hooks/hard", json=payload)
            await it.until_quiet(shown)
            yield name


async def upkeep(it: Scene) -> AsyncIterator[str]:
    await _load(it, *(f"/api/{page}" for page in PAGES.split()), "/metrics")
    yield "the console's pages and exports"
    backup = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", "backup", "--config", it.gateway.config),
        env=it.gateway.environ,
        stdout=asyncio.subprocess.DEVNULL,
    )
    assert await backup.wait() == 0
    yield "a backup"
    await poll(lambda: not it.gateway.select(f"1 FROM turns WHERE seq < {TURNS // 2} LIMIT 1"))
    yield "the retention sweep"


async def _answer(it: Scene, text: str) -> None:
    (it.workspace / "answer").write_text(text)
    await it.say("cat answer")


async def _transcripts(it: Scene) -> list[str]:
    (page,) = await _load(it, "/api/sessions?state=open")
    return [f"/api/sessions/{session['id']}" for session in json.loads(page)["sessions"]]


async def _load(it: Scene, *paths: str) -> list[bytes]:
    origin, token = it.link.split("/#token=")
    headers = {"Authorization": f"Bearer {token}"}
    async with aiohttp.ClientSession(origin, headers=headers, raise_for_status=True) as http:
        return [await (await http.get(path)).read() for path in paths]
