"""Sending and patching messages, and the files in them."""

from collections.abc import AsyncIterator
from contextlib import aclosing

from connectors.base import Sent
from connectors.errors import Refused, UnknownCode
from connectors.lark import sdk
from connectors.lark.api import Api
from connectors.lark.failures import MessageGone, NoReply
from connectors.lark.payload import Json, required, serialise, string
from connectors.lark.recent import Recent
from connectors.lark.threads import Threads
from connectors.model import Address, Attachment

MAX_FILE_SIZE = 30 * 2**20
MAX_UNKNOWN = 3
"""How often in a row a thread may refuse with an unknown code before the chat is tried."""


class Messages:
    def __init__(self, api: Api, threads: Threads) -> None:
        self._api = api
        self._threads = threads
        self._unknown_refusals = Recent[int]()

    async def send(self, to: Address, kind: str, content: Json, *, uuid: str) -> Sent:
        """Send a message. For an hour, Lark answers a repeated `uuid` with the first message."""
        message = await self._deliver(to, kind, serialise(content), uuid)
        return Sent(id=required(message, "message_id"), chat=string(message, "chat_id") or to.chat)

    async def _deliver(self, to: Address, kind: str, content: str, uuid: str) -> Json:
        im = await sdk.load("api.im.v1")
        if to.thread and (sent := await self._reply(to.thread, kind, content, uuid)) is not None:
            return sent
        body = im.CreateMessageRequestBody.builder().msg_type(kind).content(content).uuid(uuid)
        request = im.CreateMessageRequest.builder().request_body(body.receive_id(to.chat).build())
        request.receive_id_type("open_id" if to.to_person else "chat_id")
        return await self._api.call(request.build())

    async def _reply(self, root: str, kind: str, content: str, uuid: str) -> Json | None:
        """Returns None if the thread takes no reply. The chat itself is then the nearest place."""
        im = await sdk.load("api.im.v1")
        body = im.ReplyMessageRequestBody.builder().msg_type(kind).content(content).uuid(uuid)
        request = im.ReplyMessageRequest.builder().message_id(root)
        request.request_body(body.reply_in_thread(True).build())
        try:
            sent = await self._api.call(request.build())
        except (MessageGone, NoReply):
            return None
        except UnknownCode:
            self._unknown_refusals.put(root, count := (self._unknown_refusals.get(root) or 0) + 1)
            if count < MAX_UNKNOWN:
                raise
            return None
        self._unknown_refusals.pop(root)
        self._threads.note(sent)
        return sent

    async def patch(self, message: str, card: Json) -> None:
        im = await sdk.load("api.im.v1")
        body = im.PatchMessageRequestBody.builder().content(serialise(card)).build()
        request = im.PatchMessageRequest.builder().message_id(message).request_body(body)
        await self._api.call(request.build())

    async def recall(self, message: str) -> None:
        im = await sdk.load("api.im.v1")
        await self._api.call(im.DeleteMessageRequest.builder().message_id(message).build())

    async def upload(self, to: Address, *, name: str, content: bytes, key: str) -> Sent:
        if not 0 < len(content) <= MAX_FILE_SIZE:
            raise Refused(f"Lark takes files of 1 byte to 30 MB; {name} has {len(content)} bytes.")
        im = await sdk.load("api.im.v1")
        body = im.CreateFileRequestBody.builder().file_type("stream").file_name(name).build()
        request = im.CreateFileRequest.builder().request_body(body).build()
        stored = await self._api.call(request, file=content)
        return await self.send(to, "file", {"file_key": required(stored, "file_key")}, uuid=key)

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        if not attachment.ref:
            raise Refused("Lark gives a bot no file from inside a forward. Send the file itself.")
        im = await sdk.load("api.im.v1")
        message, kind, key = attachment.ref.split("/", 2)
        request = im.GetMessageResourceRequest.builder().message_id(message).file_key(key)
        may_be_html = attachment.name.lower().endswith((".html", ".htm"))
        pieces = self._api.download(request.type(kind).build(), may_be_html=may_be_html)
        async with aclosing(pieces):
            async for piece in pieces:
                yield piece
