"""The loopback ports inside a sandbox on which the host listens. They are its only way out."""

import asyncio
import contextlib
import os
import socket
import tempfile
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from bot.host.system import socket_maker
from bot.host.system.mirrors import Mirror
from bot.link.messages import Failed

HOSTS = Path("/etc/hosts")
MAX_CONNECTIONS = 256
"""Of one sandbox to one port. Further ones wait for their turn."""

Address = tuple[str, int]
Handler = Callable[[socket.socket], Coroutine[Any, Any, None]]
"""Takes over a connection, and sees to it that it is closed."""


@dataclass(frozen=True, slots=True)
class Ports:
    handlers: Mapping[Address, Handler]
    env: Mapping[str, str]
    """The variables that tell programs of them."""
    hosts: Mapping[str, str]
    """The loopback address to which each of these names resolves inside."""

    @contextlib.contextmanager
    def hosts_file(self) -> Iterator[int]:
        """A descriptor of the machine's hosts file with those names put first. Blocks briefly."""
        ours = "".join(f"{address} {name}\n" for name, address in self.hosts.items())
        with tempfile.TemporaryFile(buffering=0) as file:
            os.pwrite(file.fileno(), ours.encode() + HOSTS.read_bytes(), 0)
            yield file.fileno()


class Network(Protocol):
    async def ports(self, env: Mapping[str, str], mirrors: Sequence[Mirror]) -> Ports:
        """What a program that is about to start with these variables and mirrors can connect to."""


class Listeners:
    """The ports of one sandbox. Bubblewrap is to write its `--info-fd` to `descriptor`."""

    def __init__(self, handlers: Mapping[Address, Handler]) -> None:
        self._handlers = handlers
        self._channel, self._makers_end = socket.socketpair()
        self._sockets: list[socket.socket] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self.descriptor = self._channel.fileno()

    async def __aenter__(self) -> Self:
        """Start the socket maker, which then loads while bubblewrap builds the sandbox."""
        families = (str(_family(host).value) for host, _ in self._handlers)
        with self._makers_end:
            self._maker = await asyncio.create_subprocess_exec(
                *socket_maker.COMMAND,
                *families,
                stdin=self._makers_end.fileno(),
                stderr=asyncio.subprocess.PIPE,
            )
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._channel.close()
        if failure:
            self.close()
            with contextlib.suppress(ProcessLookupError):
                self._maker.kill()
            await self._maker.wait()

    async def listen(self) -> None:
        """Begin to serve, once the sandbox is built. Raises `OSError` or `Failed`."""
        _, errors = await self._maker.communicate()
        if (status := await self._maker.wait()) < 0:
            raise Failed("crash", str(status))
        if status:
            raise OSError(f"Cannot enter its network: {errors.decode(errors='replace')[-300:]}")
        self._channel.setblocking(False)
        for address, handler in self._handlers.items():
            for descriptor in socket.recv_fds(self._channel, 1, 1)[1]:
                self._sockets.append(listener := socket.socket(fileno=descriptor))
                listener.set_inheritable(False)
                listener.setblocking(False)
                try:
                    listener.bind(address)
                except OSError:
                    if listener.family == socket.AF_INET6:  # It is switched off.
                        continue
                    raise
                listener.listen(socket.SOMAXCONN)
                self._run(self._accept(listener, handler))

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        for listener in self._sockets:
            asyncio.get_running_loop().remove_reader(listener)
            listener.close()
        self._sockets.clear()

    async def _accept(self, listener: socket.socket, handler: Handler) -> None:
        connections: list[socket.socket] = []
        while True:
            connections = [connection for connection in connections if connection.fileno() >= 0]
            if len(connections) < MAX_CONNECTIONS:
                with contextlib.suppress(OSError):  # The host may be out of descriptors.
                    connection, _ = await asyncio.get_running_loop().sock_accept(listener)
                    connections.append(connection)
                    self._run(handler(connection))
                    await asyncio.sleep(0)
                    continue
            await asyncio.sleep(0.05)

    def _run(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET
