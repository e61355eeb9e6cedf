"""A bot's `authors`: the name and address under which a person's commits are made."""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, PlainValidator

from bot.config.fields import is_person_id

_AUTHOR = re.compile(r'\s*"?([^<>\n]*?[^<>"\s])"?\s*<\s*([^<>@\s]+@[^<>@\s]+)\s*>\s*')


class Author(NamedTuple):
    name: str
    email: str


def _read(written: object) -> Author:
    if not (isinstance(written, str) and (found := _AUTHOR.fullmatch(written))):
        raise ValueError("write a name and an address, such as Dana Lee <dana@example.com>")
    return Author(*found.groups())


def _person_id(key: str) -> str:
    if not is_person_id(key):
        raise ValueError("this is not a person's id; /whoami shows a person theirs")
    return key


Authors = dict[
    Annotated[str, AfterValidator(_person_id)],
    Annotated[Author, PlainValidator(_read, json_schema_input_type=str)],
]
