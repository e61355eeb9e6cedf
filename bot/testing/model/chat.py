"""OpenAI's streaming Chat Completions API."""

import json
import secrets
from collections.abc import AsyncIterator, Iterator

from aiohttp import web

from bot.testing.model.script import INPUT_TOKENS, OUTPUT_TOKENS, Json, Refuse, Say, Script, Use


def routes(script: Script) -> list[web.RouteDef]:
    async def completions(request: web.Request) -> web.StreamResponse:
        body = await request.json()
        reply = script.reply_to(body, list(_prompts(body["messages"])))
        if isinstance(reply, Refuse):
            error = {"error": reply.error()}
            return web.json_response(error, status=reply.status, headers=reply.headers)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        head = {"id": secrets.token_hex(8), "object": "chat.completion.chunk", "created": 0}
        async for chunk in _chunks(reply):
            event = json.dumps({**head, "model": body["model"], **chunk})
            await response.write(f"data: {event}\n\n".encode())
        await response.write(b"data: [DONE]\n\n")
        return response

    return [web.post("/v1/chat/completions", completions)]


def _prompts(messages: list[Json]) -> Iterator[tuple[str, int]]:
    given = 0
    for message in reversed(messages):
        match message:
            case {"role": "user", "content": str(text)}:
                yield text, given
            case {"role": "user", "content": list(parts)}:
                yield from ((part.get("text", ""), given) for part in reversed(parts))
            case {"role": "assistant", "tool_calls": [_, *_]}:
                given += 1
            case {"role": "assistant"}:
                return


async def _chunks(reply: Say | Use) -> AsyncIterator[Json]:
    if isinstance(reply, Use):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{secrets.token_hex(8)}", "type": "function"}
        yield _choice({"role": "assistant", "tool_calls": [{**call, "function": function}]})
    else:
        yield _choice({"role": "assistant", "content": reply.text})
        if reply.hold:
            await reply.hold.wait()
            yield _choice({"content": reply.rest})
    usage = {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    yield {**_choice({}, "tool_calls" if isinstance(reply, Use) else "stop"), "usage": usage}


def _choice(delta: Json, finish_reason: str | None = None) -> Json:
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}
