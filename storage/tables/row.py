from enum import StrEnum
from typing import Any

from sqlalchemy import Column, Enum
from sqlmodel import SQLModel


class Row(SQLModel):
    """The base of all tables. Rows are never validated, so no validator is built at the start."""

    model_config = SQLModel.model_config | {"defer_build": True}


def enum_column(enum: type[StrEnum]) -> Column[Any]:
    """Stores a member's value as text."""
    text = Enum(enum, native_enum=False, length=None, values_callable=lambda _: [*map(str, enum)])
    return Column(text, nullable=False)
