"""Settings that one program's git has on top of the user's and the repository's."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

# Some agents keep a variable with KEY in its name from their commands, and git refuses to run
# with only a part of GIT_CONFIG_COUNT, GIT_CONFIG_KEY_0 and GIT_CONFIG_VALUE_0.
_VARIABLE = "GIT_CONFIG_PARAMETERS"
_OUTRANKING = "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"
"""These would overrule any settings, so whoever writes the settings puts them there instead."""


@dataclass(frozen=True, slots=True)
class GitOverlay:
    folder: Path

    @property
    def settings(self) -> Path:
        return self.folder / "gitconfig"

    @property
    def programs(self) -> Path:
        """A folder that comes first on the PATH."""
        return self.folder / "bin"

    def added_to(self, env: Mapping[str, str]) -> dict[str, str]:
        kept = {name: value for name, value in env.items() if name not in _OUTRANKING}
        return kept | {_VARIABLE: f"{self._parameter} {env.get(_VARIABLE, '')}".rstrip()}

    @property
    def removal(self) -> str:
        """A shell's command that takes the settings out of its environment again."""
        rest = f"${{{_VARIABLE}#{shlex.quote(self._parameter)}}}"
        return f'{_VARIABLE}={rest}; {_VARIABLE}=${{{_VARIABLE}#" "}}'

    @property
    def addition(self) -> str:
        """A shell's command that puts the settings into its environment."""
        others = f'"${{{_VARIABLE}:+ ${_VARIABLE}}}"'
        return f"{_VARIABLE}={shlex.quote(self._parameter)}{others}; export {_VARIABLE}"

    @property
    def _parameter(self) -> str:
        return "'include.path=" + str(self.settings).replace("'", r"'\''") + "'"
