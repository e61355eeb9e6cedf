"""Reads the documents that a message links to, if everyone in its chat may read them too.

The bot may have been given documents that the asker was not, and all of the chat sees the answer.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, replace

from connectors.errors import ConnectorError, Gone, Refused
from connectors.lark import document_access, sdk
from connectors.lark.api import Api
from connectors.lark.document_links import Link, links_in
from connectors.lark.payload import part, string
from connectors.model import Attachment, Message, Quoted

log = logging.getLogger(__name__)

MAX_DOCUMENTS = 3
MAX_CHARACTERS = 15_000
"""How much of a document is quoted. The whole of a longer one comes as a file."""
DEADLINE = 8.0
REF = "document/"
"""Starts the `Attachment.ref` of such a file."""

_CONTENT = "GET /open-apis/docs/v1/content"
_WIKI = "GET /open-apis/wiki/v2/spaces/get_node"
_SHARING = (
    "GET /open-apis/drive/v1/permissions/:token/members",
    "GET /open-apis/drive/v2/permissions/:token/public",
)
_NO_ACCESS = (
    "it must be shared with the bot's app, and with the sender by name, through a group or by a"
    " link that is open to the organisation. It may also be deleted, or larger than 10 MB"
)
_NOT_FOR_ALL = (
    "not everyone in this chat is known to have access to it. The sender can share it with this"
    " group, or ask in a direct message"
)
_OTHER_KIND = "only documents are read, and not sheets, bases, slides or the old kind of document"


class _Unread(Exception):
    """Says why, and holds nothing of the document."""


@dataclass(frozen=True, slots=True)
class _Document:
    token: str
    title: str
    text: str


class Documents:
    def __init__(self, api: Api) -> None:
        self._api = api

    def mark(self, message: Message) -> Message:
        """Add the documents that a message links to to what is `unfetched`."""
        links = [link for link in links_in(message.text) if self._is_entitled(link)]
        if not links or message.sender.is_bot:
            return message
        unfetched = " ".join([*message.unfetched.split(), *map(str, links)])
        return replace(message, unfetched=unfetched, only_links=not message.unfetched)

    async def add(self, message: Message, links: Sequence[Link]) -> Message:
        """Quote each document, or say why it was not read."""
        links = [link for link in dict.fromkeys(links) if self._is_entitled(link)]
        if not links or message.sender.is_bot:
            return message
        for name in ("drive.v1", "drive.v2", "docs.v1", "wiki.v2"):  # Outside the deadline.
            await sdk.load(f"api.{name}")
        chosen, quoted, files = links[:MAX_DOCUMENTS], list[Quoted](), list[Attachment]()
        results = await asyncio.gather(*(self._try(link, message) for link in chosen))
        for link, result in zip(chosen, results, strict=True):
            if isinstance(result, _Document):
                text, attached = _excerpt(result)
                author = f"the linked document {link}" + f": {result.title}" * bool(result.title)
                quoted.append(Quoted(author=author, text=text))
                files += attached
            elif self._is_entitled(link):
                quoted.append(_remark(f"The linked document {link} was not read: {result}."))
        if (surplus := len(links) - len(chosen)) and quoted:
            quoted.append(_remark(f"{surplus} more not read: {MAX_DOCUMENTS} documents at most."))
        return replace(
            message, quoted=(*message.quoted, *quoted), attachments=(*message.attachments, *files)
        )

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        yield (await self._content(attachment.ref.removeprefix(REF))).encode(errors="replace")

    def _is_entitled(self, link: Link) -> bool:
        lacks = self._api.is_not_entitled_to
        is_barred = lacks(_CONTENT) or all(map(lacks, _SHARING))
        return not (is_barred or (link.kind == "wiki" and lacks(_WIKI)))

    async def _try(self, link: Link, message: Message) -> _Document | str:
        try:
            async with asyncio.timeout(DEADLINE):
                return await self._read(link, message)
        except _Unread as reason:
            return str(reason)
        except (Refused, Gone):
            return _NO_ACCESS
        except (ConnectorError, TimeoutError) as error:
            log.warning("A linked document could not be read: %r", error)
            return "Lark did not give it just now. Sending the link again may work"

    async def _read(self, link: Link, message: Message) -> _Document:
        if message.sender.is_external:
            raise _Unread("documents are not read for people from another organisation")
        token = await self._token_of(link)
        sharing = await document_access.sharing_of(self._api, token)
        match await document_access.who_may_read(self._api, sharing, message):
            case "everyone":
                return _Document(token, sharing.title, await self._content(token))
            case "sender":
                raise _Unread(_NOT_FOR_ALL)
        raise _Unread(_NO_ACCESS)

    async def _token_of(self, link: Link) -> str:
        kind, token = link.kind, link.token
        if kind == "wiki":
            wiki = await sdk.load("api.wiki.v2")
            request = wiki.GetNodeSpaceRequest.builder().token(token).build()
            node = part(await self._api.call_if_entitled(request), "node")
            kind, token = string(node, "obj_type"), string(node, "obj_token")
        if kind != "docx" or not token:
            raise _Unread(_OTHER_KIND)
        return token

    async def _content(self, token: str) -> str:
        docs = await sdk.load("api.docs.v1")
        request = docs.GetContentRequest.builder().doc_token(token).doc_type("docx")
        answer = await self._api.call_if_entitled(request.content_type("markdown").build())
        return string(answer, "content")


def _excerpt(document: _Document) -> tuple[str, list[Attachment]]:
    if len(document.text) <= MAX_CHARACTERS:
        return document.text or "[The document is empty.]", []
    file = Attachment(name=f"{document.token}.md", ref=REF + document.token, is_quoted=True)
    remark = (
        f"[These are the first {MAX_CHARACTERS:,} of {len(document.text):,} characters."
        f" The whole document is in the file {file.name}.]"
    )
    return f"{remark}\n{document.text[:MAX_CHARACTERS]}", [file]


def _remark(text: str) -> Quoted:
    return Quoted(author="the bot", text=f"[{text}]")
