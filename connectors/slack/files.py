"""Files to and from Slack."""

import io
from collections.abc import AsyncIterator
from contextlib import suppress

import aiohttp
from yarl import URL

from connectors.base import Sent, Store
from connectors.errors import Gone, Refused
from connectors.model import Address, Attachment
from connectors.slack.api import Api
from connectors.slack.failures import from_status, network_failures
from connectors.slack.inbound import file_url, is_canvas

FILE_HOSTS = ("files.slack.com", "files-origin.slack.com", "files.slack-gov.com")
MAX_REDIRECTS = 5
CHUNK_SIZE = 64 * 1024
FILE = "file"
"""The `extra` of a `Sent` whose id is a file's. Slack does not say which message shares it."""

_UNCONFIRMED = "slack-uploads"
"""File ids by key, for uploads whose last step has not been answered."""


async def upload(
    api: Api, store: Store, to: Address, *, name: str, content: bytes, key: str
) -> Sent:
    if not content:
        raise Refused(f"{name} is empty, and Slack takes no empty files.")
    file = await store.get(_UNCONFIRMED, key)
    if not (file and await _is_shared(api, file)):
        channel = await api.channel(to)
        file = await _send_bytes(api, name, content)
        await store.put(_UNCONFIRMED, key, file)
        try:
            await api.call(
                api.client.files_completeUploadExternal(
                    files=[{"id": file, "title": name}], channel_id=channel, thread_ts=to.thread
                )
            )
        except (Refused, Gone):
            await store.delete(_UNCONFIRMED, key)
            raise
    await store.delete(_UNCONFIRMED, key)
    return Sent(id=str(file), chat=to.chat, extra=FILE)


async def delete(api: Api, file: str) -> None:
    """Delete a file, after the messages that share it, which would stay and say that it is gone."""
    shares = (await api.call(api.client.files_info(file=file)))["file"].get("shares") or {}
    for channel, messages in (share for kind in shares.values() for share in kind.items()):
        for message in messages:
            with suppress(Gone):
                await api.call(api.client.chat_delete(channel=channel, ts=message["ts"]))
    await api.call(api.client.files_delete(file=file))


async def download(api: Api, attachment: Attachment) -> AsyncIterator[bytes]:
    url, is_page = await _locate(api, attachment)
    with network_failures():
        async with await _follow(api, url) as response:
            # Slack's sign-in page is not on the file's own host.
            _check(response, attachment, expects_page=is_page and response.url.host == url.host)
            async for chunk in response.content.iter_chunked(CHUNK_SIZE):
                yield chunk


def may_see_token(url: URL, *, api_url: str) -> bool:
    origins = [URL(api_url), *(URL(f"https://{host}") for host in FILE_HOSTS)]
    return any((url.scheme, url.host, url.port) == (o.scheme, o.host, o.port) for o in origins)


async def _send_bytes(api: Api, name: str, content: bytes) -> str:
    slot = await api.call(api.client.files_getUploadURLExternal(filename=name, length=len(content)))
    with network_failures():
        async with api.session.post(slot["upload_url"], data=io.BytesIO(content)) as response:
            if not response.ok:
                raise from_status("an upload", response.status, response.headers)
    return str(slot["file_id"])


async def _is_shared(api: Api, file: str) -> bool:
    try:
        answer = await api.call(api.client.files_info(file=file))
    except (Refused, Gone):
        return False
    return bool(answer["file"].get("shares"))


async def _locate(api: Api, attachment: Attachment) -> tuple[URL, bool]:
    """Return a file's address, and whether Slack serves it as a web page."""
    address, file = attachment.ref, {}
    if "/" not in address:
        file = (await api.call(api.client.files_info(file=address)))["file"]
        if not (address := file_url(file)):
            kind = file.get("mode") or "unknown"
            raise Refused(f"Slack offers no download of {attachment.name} (its mode is {kind}).")
    url = _parse(address)
    if not may_see_token(url, api_url=api.settings.api_url):
        raise Refused(f"Slack holds only a link to {attachment.name}. Upload the file itself.")
    return url, is_canvas(file)


async def _follow(api: Api, url: URL) -> aiohttp.ClientResponse:
    """Follow redirects here, to decide at each one whether the token goes along."""
    bearer = {"Authorization": f"Bearer {api.settings.bot_token.get_secret_value()}"}
    for _ in range(MAX_REDIRECTS + 1):
        headers = bearer if may_see_token(url, api_url=api.settings.api_url) else {}
        response = await api.session.get(url, headers=headers, allow_redirects=False)
        if response.status // 100 != 3 or "Location" not in response.headers:
            return response
        response.release()
        target = url.join(_parse(response.headers["Location"]))
        if target.scheme not in ("https", url.scheme):
            raise Refused("Slack redirected the download to an address that is not HTTPS.")
        url = target
    raise Refused("Slack redirected the download too many times.")


def _parse(address: str) -> URL:
    try:
        return URL(address).with_user(None) if "://" in address else URL(address)
    except ValueError:
        raise Refused("Slack gave an address for the file that is not a URL.") from None


def _check(response: aiohttp.ClientResponse, attachment: Attachment, *, expects_page: bool) -> None:
    status = response.status
    if status in (404, 410):
        raise Gone(f"Slack no longer has {attachment.name}.")
    if status == 429 or status >= 500:
        raise from_status("a download", status, response.headers)
    if status != 200 or (not expects_page and _is_sign_in_page(response, attachment)):
        what = "a sign-in page" if status == 200 else f"HTTP {status}"
        raise Refused(
            f"Slack answered with {what} in place of {attachment.name}. "
            "Check that the app has the scope files:read."
        )


def _is_sign_in_page(response: aiohttp.ClientResponse, attachment: Attachment) -> bool:
    """Whether this is HTML that shows no sign of being a file that someone sent."""
    is_download = response.headers.get("Content-Disposition", "").startswith("attachment")
    has_the_size = attachment.size is not None and response.content_length == attachment.size
    return response.content_type == "text/html" and not (is_download or has_the_size)
