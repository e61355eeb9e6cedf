"""JSON for records that are sent or stored."""

import json
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


def encode(record: Any) -> bytes:
    try:
        return msgspec.json.encode(record, enc_hook=_plain)
    except UnicodeEncodeError:
        # Half of a surrogate pair is legal in the JSON that platforms and agents send.
        text = json.dumps(msgspec.to_builtins(record, enc_hook=_plain), ensure_ascii=False)
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def decode(data: bytes, shape: type[T]) -> T:
    return msgspec.json.decode(data, type=shape)


def _plain(value: object) -> str:
    if not isinstance(value, str):
        raise NotImplementedError(f"cannot encode {type(value)}")
    return str(value)  # A subclass of str, as a str.
