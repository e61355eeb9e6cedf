"""An agent's `network` key."""

from typing import Annotated

from pydantic import AfterValidator, Field

from bot.config.fields import OneOrMany
from bot.link.destinations import ALL, Destination

MAX_ENTRIES = 1000
MAX_LOOPBACK = 50


def _entry(text: str) -> str:
    if text.strip().lower() == ALL:
        return ALL
    try:
        destination = Destination.parse(text)
    except ValueError:
        raise ValueError(
            "write one name, wildcard or address in each entry, such as example.com, "
            '"*.example.com" or "127.0.0.1:5432", or write all'
        ) from None
    if destination.address and destination.address.is_unspecified:
        raise ValueError('write the address to connect to, such as "127.0.0.1:5432"')
    if destination.is_loopback and not destination.port:
        raise ValueError(f'name the port too, such as "{destination._replace(port=5432)}"')
    return str(destination)


def _has_few_loopback_ports(entries: tuple[str, ...]) -> tuple[str, ...]:
    if sum(Destination.parse(entry).is_loopback for entry in entries) > MAX_LOOPBACK:
        raise ValueError(f"list at most {MAX_LOOPBACK} loopback ports")
    return entries


NetworkList = Annotated[
    tuple[Annotated[str, AfterValidator(_entry)], ...],
    Field(max_length=MAX_ENTRIES),
    OneOrMany,
    AfterValidator(_has_few_loopback_ports),
]
