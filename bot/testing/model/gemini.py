"""Google's streaming Gemini API."""

import json
from collections.abc import AsyncIterator, Iterator

from aiohttp import web

from bot.testing.model.script import INPUT_TOKENS, OUTPUT_TOKENS, Json, Refuse, Say, Script, Use


def routes(script: Script) -> list[web.RouteDef]:
    async def count(request: web.Request) -> web.Response:
        return web.json_response({"totalTokens": INPUT_TOKENS})

    async def aside(request: web.Request) -> web.Response:
        """The CLI's own questions, such as who speaks next, want JSON and can do without it."""
        return web.json_response(_last({"text": "{}"}))

    async def generate(request: web.Request) -> web.StreamResponse:
        body = {**await request.json(), "model": request.match_info["model"]}
        reply = script.reply_to(body, list(_prompts(body["contents"])))
        if isinstance(reply, Refuse):
            error = {"error": reply.error(code=reply.status)}
            return web.json_response(error, status=reply.status, headers=reply.headers)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        async for chunk in _chunks(reply):
            await response.write(f"data: {json.dumps(chunk)}\n\n".encode())
        return response

    methods = {"countTokens": count, "generateContent": aside, "streamGenerateContent": generate}
    return [
        web.post(f"/v1beta/models/{{model}}:{name}", method) for name, method in methods.items()
    ]


def _prompts(contents: list[Json]) -> Iterator[tuple[str, int]]:
    given = 0
    for content in reversed(contents):
        if content["role"] != "model":
            yield from ((part.get("text", ""), given) for part in reversed(content["parts"]))
        elif any("functionCall" in part for part in content["parts"]):
            given += 1
        else:
            return


async def _chunks(reply: Say | Use) -> AsyncIterator[Json]:
    if isinstance(reply, Use):
        yield _last({"functionCall": {"name": reply.tool, "args": reply.arguments}})
    elif reply.hold:
        yield {"candidates": [_candidate({"text": reply.text})]}
        await reply.hold.wait()
        yield _last({"text": reply.rest})
    else:
        yield _last({"text": reply.text})


def _candidate(part: Json) -> Json:
    return {"index": 0, "content": {"role": "model", "parts": [part]}}


def _last(part: Json) -> Json:
    usage = {
        "promptTokenCount": INPUT_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    return {"candidates": [{**_candidate(part), "finishReason": "STOP"}], "usageMetadata": usage}
