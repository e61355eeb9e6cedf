"""OpenAI's streaming Responses API.

A tool in a namespace is named `namespace.tool`. A call whose only argument is `input` goes to a
custom tool, which takes free text.
"""

import json
import secrets
from collections.abc import AsyncIterator, Iterator

from aiohttp import web

from bot.testing.model.script import INPUT_TOKENS, OUTPUT_TOKENS, Json, Refuse, Say, Script, Use

USAGE: Json = {
    "input_tokens": INPUT_TOKENS,
    "output_tokens": OUTPUT_TOKENS,
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
}


def routes(script: Script) -> list[web.RouteDef]:
    async def responses(request: web.Request) -> web.StreamResponse:
        body = await request.json()
        reply = script.reply_to(body, list(_prompts(body["input"])))
        if isinstance(reply, Refuse):
            is_spent = reply.status == 429 and "usage limit" in reply.message.lower()
            error = {"error": reply.error(type="usage_limit_reached" if is_spent else "api_error")}
            return web.json_response(error, status=reply.status, headers=reply.headers)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        async for event in _events(reply):
            await response.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        return response

    return [web.post("/v1/responses", responses)]


def _prompts(items: list[Json]) -> Iterator[tuple[str, int]]:
    given = 0
    for item in reversed(items):
        match item:
            case {"role": "user", "content": list(parts)}:
                yield from ((part.get("text", ""), given) for part in reversed(parts))
            case {"type": "agent_message", "content": list(parts)}:
                yield from ((part.get("encrypted_content", ""), given) for part in parts)
            case {"type": "function_call" | "custom_tool_call"}:
                given += 1
            case {"role": "assistant"}:
                return


async def _events(reply: Say | Use) -> AsyncIterator[Json]:
    unique = secrets.token_hex(8)
    response = {"id": f"resp_{unique}"}
    yield {"type": "response.created", "response": response}
    if isinstance(reply, Use):
        item = {"call_id": f"call_{unique}", **_call(reply)}
    else:
        item = {"type": "message", "id": f"msg_{unique}", "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}
        delta = {"type": "response.output_text.delta", "item_id": item["id"], "output_index": 0}
        text = reply.text
        yield {**delta, "delta": text}
        if reply.hold:
            await reply.hold.wait()
            text += reply.rest
            yield {**delta, "delta": reply.rest}
        item["content"] = [{"type": "output_text", "text": text}]
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {**response, "usage": USAGE}}


def _call(use: Use) -> Json:
    namespace, _, name = use.tool.rpartition(".")
    call = {"name": name, **({"namespace": namespace} if namespace else {})}
    if use.arguments.keys() == {"input"}:
        return {"type": "custom_tool_call", **call, **use.arguments}
    return {"type": "function_call", **call, "arguments": json.dumps(use.arguments)}
