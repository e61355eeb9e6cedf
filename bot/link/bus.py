"""One connection to NATS, in the account of one host.

It never reconnects: its user starts anew, and so knows that it may have missed something.

| Subject  | Carries                     | By                                               |
|----------|-----------------------------|--------------------------------------------------|
| commands | all that the gateway says   | core NATS; they are stored in the database       |
| reports  | events, responses, hellos   | JetStream, where they wait for a gateway to lead |
| news     | progress and signs of life  | core NATS                                        |
"""

import asyncio
import contextlib
import io
import logging
import secrets
import ssl
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
import nats.errors
import nkeys
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import api
from nats.js.errors import NotFoundError

from bot.base.codec import encode
from bot.base.deadlines import within
from bot.base.tls import client_context
from bot.link.frames import ObjectReference

log = logging.getLogger(__name__)

Subject = Literal["commands", "reports", "news"]

DEADLINE = 20.0
PING_EVERY = 5
MAX_MESSAGE = 2**18
MAX_OBJECT = 2**26
_STREAM = api.StreamConfig(name="reports", subjects=["reports"], max_bytes=2**26, max_age=7 * 86400)
_BUCKET = api.ObjectStoreConfig(bucket="parcels", max_bytes=2**28, ttl=3600)


FAULTS = nats.errors.Error, OSError


class BusError(Exception):
    pass


class Rejected(BusError):
    """NATS has refused the connection, and trying again will not help."""


class UnknownCredential(Rejected):
    """The credential was never valid here, or is revoked."""


@dataclass(frozen=True, slots=True)
class Address:
    url: str
    credential: str = field(repr=False)
    """The seed of a user's NKey."""
    ca: str = ""
    """Certificates, as PEM, that are trusted instead of the system's."""


def new_credential() -> str:
    return str(nkeys.encode_seed(secrets.token_bytes(32), nkeys.PREFIX_BYTE_USER).decode())


def public_key(credential: str) -> str:
    """The public key of a credential. Raises `ValueError` for what is no credential."""
    try:
        return str(nkeys.from_seed(bytearray(credential.encode())).public_key.decode())
    except Exception:
        raise ValueError("this is not a credential from `crewline host add`") from None


@contextlib.contextmanager
def _cancellable() -> Iterator[None]:
    """Raise a cancellation that nats-py swallowed, or the task would outlive its gateway."""
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    try:
        yield
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError


class Bus:
    def __init__(self, client: Client, cut: Callable[[Exception], None]) -> None:
        self.cut = cut
        """Ends the connection, for this cause."""
        self.ended = asyncio.Event()
        self._client = client
        self._jet = client.jetstream(timeout=DEADLINE)
        self._inbox: asyncio.Queue[Msg] = asyncio.Queue(256)
        self._fetched: list[str] = []
        self._last_report = 0

    async def prepare(self) -> None:
        """Make the stream and the object store, unless the other end has made them."""
        with _cancellable():
            try:
                await self._jet.stream_info("reports")
                self._objects = await self._jet.object_store("parcels")
            except NotFoundError:
                await self._jet.add_stream(_STREAM)
                self._objects = await self._jet.create_object_store("parcels", _BUCKET)

    async def listen(self, subject: Subject) -> None:
        with _cancellable():
            if subject == "reports":
                await self._jet.subscribe(subject, cb=self._inbox.put, ordered_consumer=True)
            else:
                await self._client.subscribe(subject, cb=self._inbox.put)

    async def require_no_other_relay(self) -> None:
        """Refuse a second machine with this credential: each would interrupt the other's turns."""

        async def answer(question: Msg) -> None:
            await question.respond(b"")

        with _cancellable(), contextlib.suppress(nats.errors.NoRespondersError, TimeoutError):
            await self._client.request("anyone", timeout=1)
            raise Rejected("this host has joined already; give each machine a file of its own")
        await self._client.subscribe("anyone", cb=answer)

    async def send(self, subject: Subject, frame: object) -> None:
        # nats-py would wait out the deadline for a receipt that a closed connection cannot bring.
        await together(self._publish(subject, frame), self._fail_at_end())

    async def _fail_at_end(self) -> None:
        await self.ended.wait()
        raise ConnectionError("the connection has ended")

    async def _publish(self, subject: Subject, frame: object) -> None:
        with _cancellable():
            if len(data := encode(frame)) > MAX_MESSAGE:
                await self._objects.put(name := secrets.token_hex(12), data)
                data = encode(ObjectReference(name))
            if subject == "reports":
                await self._jet.publish(subject, data)
            else:
                await self._client.publish(subject, data)

    async def receive(self, shape: Any) -> list[Any]:
        """Return all that has arrived, in order. None stands for a frame that cannot be read."""
        messages, frames = [await self._inbox.get()], []
        while not self._inbox.empty():
            messages.append(self._inbox.get_nowait())
        for message in messages:
            if message.subject == "reports":
                self._last_report = message.metadata.sequence.stream
            try:
                frame = msgspec.json.decode(message.data, type=shape | ObjectReference)
                if isinstance(frame, ObjectReference):
                    frame = msgspec.json.decode(await self._fetch(frame.name), type=shape)
            except Exception as error:  # Whatever the other end has made of it.
                if isinstance(error, FAULTS) and not isinstance(error, NotFoundError):
                    raise
                log.warning("A frame of the link cannot be read: %r", error)
                frame = None
            frames.append(frame)
        return frames

    async def forget_received(self) -> None:
        """Delete what was received. Until then, the next listener gets the same reports again."""
        with _cancellable():
            if last := self._last_report:
                self._last_report = 0
                await self._jet.purge_stream("reports", seq=last + 1)
            while self._fetched:
                with contextlib.suppress(NotFoundError):
                    await self._objects.delete(self._fetched.pop())

    async def _fetch(self, name: str) -> bytes:
        with _cancellable():
            if ((await self._objects.get_info(name)).size or 0) > MAX_OBJECT:
                raise ValueError("it is too large")
            await self._objects.get(name, writeinto=(content := io.BytesIO()))
            self._fetched.append(name)
            return content.getvalue()


@contextlib.asynccontextmanager
async def connect(address: Address) -> AsyncIterator[Bus]:
    """Connect for the block, which a lost connection cancels. Any failure is a `BusError`."""
    client, faults, end = Client(), list[Exception](), asyncio.timeout(None)

    def cut(cause: Exception) -> None:
        faults.append(cause)
        with contextlib.suppress(RuntimeError):  # The block has ended already.
            end.reschedule(0)

    async def on_error(error: Exception) -> None:
        if isinstance(error, nats.errors.SlowConsumerError):  # It has dropped a message.
            cut(error)
        faults[:] = [error]

    async def on_close() -> None:
        cut(client.last_error or ConnectionError("the connection was closed"))

    bus = Bus(client, cut)
    try:
        with _explained(address, faults):
            async with end:
                with _cancellable():
                    await client.connect(
                        address.url,
                        nkeys_seed_str=address.credential,
                        tls=_tls(address),
                        allow_reconnect=False,
                        max_reconnect_attempts=1,
                        reconnect_time_wait=0,
                        connect_timeout=PING_EVERY,
                        ping_interval=PING_EVERY,
                        max_outstanding_pings=3,
                        error_cb=on_error,
                        closed_cb=on_close,
                    )
                await bus.prepare()
                yield bus
    finally:
        bus.ended.set()
        with _cancellable(), contextlib.suppress(Exception):
            await within(1, client.close())


async def together(*loops: Coroutine[Any, Any, None]) -> None:
    """Run loops until the first one ends. Its error is raised as it is, not in a group."""
    tasks = list(map(asyncio.create_task, loops))
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _tls(address: Address) -> ssl.SSLContext | None:
    is_wanted = address.ca or address.url.startswith("tls:")
    return client_context(only=address.ca) if is_wanted else None


@contextlib.contextmanager
def _explained(address: Address, faults: list[Exception]) -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        is_vague = isinstance(error, nats.errors.NoServersError | TimeoutError)
        cause = faults[-1] if faults and is_vague else error
        said, where = str(cause).removeprefix("nats: ") or "no answer", f"NATS at {address.url}"
        if "authorization" in said.lower():
            raise UnknownCredential(f"{where} does not know this credential") from error
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise Rejected(f"the certificate of {where} is not trusted: {said}") from error
        if isinstance(cause, nats.errors.SecureConnWantedError):
            raise Rejected(f"{where} offers no TLS") from error
        if isinstance(cause, nats.js.errors.ServiceUnavailableError):
            said = "JetStream is not enabled for this account"
        raise BusError(f"{where}: {said}") from error
