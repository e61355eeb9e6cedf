"""This platform's own keys in a bot's section of bot.yaml."""

import os
from pathlib import Path

from pydantic import BaseModel, field_validator


class Settings(BaseModel):
    folder: Path

    @field_validator("folder")
    @classmethod
    def _is_absolute(cls, folder: Path) -> Path:
        folder = Path(os.path.expanduser(folder))  # noqa: PTH111 (Path's raises for an unknown user)
        if not folder.is_absolute():
            raise ValueError("write a path that starts with / or ~/")
        return folder
