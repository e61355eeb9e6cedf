"""The keys that say where an automated turn runs."""

from typing import Annotated

from pydantic import ConfigDict

from bot.config.fields import AnyCase, Section
from bot.link.messages import Permissions


class Destination(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    bot: str | None = None
    """May be left out where there is one bot beside the web chat."""
    chat: str
    agent: str | None = None
    workspace: str | None = None
    permissions: Annotated[Permissions, AnyCase] | None = None
