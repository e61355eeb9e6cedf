"""A plugin's end of its connection to the gateway."""

import itertools
import socket
import threading
from concurrent.futures import Future
from typing import Any, ClassVar

import msgspec

from bot.base.codec import decode, encode
from bot.features.plugins import wire


class Channel:
    present: ClassVar["Channel | None"] = None
    """This process's channel. None when something else imports the plugin's file."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self._lines = line.makefile("rb")
        self._decoder = msgspec.json.Decoder(wire.ToPlugin)
        self._sending = threading.Lock()
        self._ids = itertools.count()
        self._waits: dict[int, Future[wire.Answer]] = {}
        self.is_loaded = False
        self.order = decode(self._lines.readline(), wire.Load)

    def send(self, record: wire.FromPlugin) -> None:
        data = encode(record) + b"\n"
        with self._sending:
            self._line.sendall(data)

    def next_call(self) -> wire.Invoke | None:
        """Wait for the next call, delivering answers meanwhile. None when the gateway is gone."""
        while (line := self._lines.readline()).endswith(b"\n"):
            match record := self._decoder.decode(line):
                case wire.Answer():
                    self._waits.pop(record.id).set_result(record)
                case wire.Invoke():
                    return record
        return None

    @classmethod
    def ask(cls, need: wire.Need) -> Any:
        """Ask the gateway for something, and block until it has committed that."""
        if not ((channel := cls.present) and channel.is_loaded):
            raise RuntimeError("the store and say() work once the bot has loaded the plugin")
        number, answered = next(channel._ids), Future[wire.Answer]()
        channel._waits[number] = answered
        channel.send(wire.Ask(number, need))
        if (answer := answered.result()).error:
            raise ValueError(answer.error)
        return answer.value
