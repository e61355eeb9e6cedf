"""Anthropic's streaming Messages API."""

import json
import secrets
from collections.abc import AsyncIterator, Iterator

from aiohttp import web

from bot.testing.model.script import INPUT_TOKENS, OUTPUT_TOKENS, Json, Refuse, Say, Script, Use


def routes(script: Script) -> list[web.RouteDef]:
    async def count(request: web.Request) -> web.Response:
        return web.json_response({"input_tokens": INPUT_TOKENS})

    async def messages(request: web.Request) -> web.StreamResponse:
        body = await request.json()
        reply = script.reply_to(body, list(_prompts(body["messages"])))
        if isinstance(reply, Refuse):
            error = {"type": "error", "error": reply.error(type="api_error")}
            return web.json_response(error, status=reply.status, headers=reply.headers)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        async for event in _events(reply, body["model"]):
            await response.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        return response

    return [web.post("/v1/messages", messages), web.post("/v1/messages/count_tokens", count)]


def _prompts(messages: list[Json]) -> Iterator[tuple[str, int]]:
    given = 0
    for message in reversed(messages):
        if message["role"] != "assistant":
            yield from ((block.get("text", ""), given) for block in reversed(_blocks(message)))
        elif any(block["type"] == "tool_use" for block in _blocks(message)):
            given += 1
        else:
            return


async def _events(reply: Say | Use, model: str) -> AsyncIterator[Json]:
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 0}
    unique = secrets.token_hex(8)
    message = {"id": f"msg_{unique}", "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    if isinstance(reply, Use):
        call = {"type": "tool_use", "id": f"toolu_{unique}", "name": reply.tool, "input": {}}
        yield {"type": "content_block_start", "index": 0, "content_block": call}
        yield _delta(type="input_json_delta", partial_json=json.dumps(reply.arguments))
    else:
        text = {"type": "text", "text": ""}
        yield {"type": "content_block_start", "index": 0, "content_block": text}
        yield _delta(type="text_delta", text=reply.text)
        if reply.hold:
            await reply.hold.wait()
            yield _delta(type="text_delta", text=reply.rest)
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if isinstance(reply, Use) else "end_turn"},
        "usage": {"output_tokens": OUTPUT_TOKENS},
    }
    yield {"type": "message_stop"}


def _delta(**delta: str) -> Json:
    return {"type": "content_block_delta", "index": 0, "delta": delta}


def _blocks(message: Json) -> list[Json]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
