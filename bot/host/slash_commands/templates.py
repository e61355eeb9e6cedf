"""Reads the file of a slash command or a skill."""

import re
import shlex
import tomllib
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.link.command_folders import CommandFolder
from bot.link.messages import AgentCommand

MAX_BYTES = 200_000
MAX_ABOUT, MAX_HINT = 280, 80
NAME = re.compile(r"(?=.{1,64}\Z)\w[\w-]*(?:[:.][\w-]+)*")

_EFFORTS = "low", "medium", "high", "xhigh", "max"
_MODEL = re.compile(r"\w[\w.:/@\[\]-]{0,199}")
_QUOTED = re.compile(r"""(["'])(.*)\1(?: #.*)?""")
_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
# Agents accept headers that are not YAML, such as `argument-hint: [from] [to]`.
_FIELD = re.compile(r"^(\S.*?)(?::[ \t]*(?:[|>][-+]?$)?(.*(?:\n(?:[ \t-].*)?$)*))?$", re.MULTILINE)
_HARMLESS = {
    *("name", "description", "argument-hint", "arguments", "when_to_use", "user-invocable"),
    *("disable-model-invocation", "model", "effort", "license", "metadata"),
}
_SHELL = re.compile(r"```!\s*+(?s:(.*?))\n?```|(?<!\S)!`([^`]+)`")
_GEMINI_SHELL = re.compile(r"!\{((?:[^{}]|\{[^{}]*\})*)\}")
_BLANK = re.compile(r"\$(?:ARGUMENTS\[(\d{1,2})\]|(\d{1,2})\b|(ARGUMENTS|[a-z_]\w*))")


@dataclass(frozen=True, slots=True, kw_only=True)
class Template:
    folder: CommandFolder
    path: PurePosixPath
    """From the top of the repository."""
    names: tuple[str, ...]
    """The first is the one that people are shown."""
    fields: dict[str, str]
    body: str

    @property
    def is_offered(self) -> bool:
        return self.fields.get("user-invocable", "").lower() != "false"

    @property
    def may_grant(self) -> bool:
        """Whether its header may allow tools or add hooks. A field that is unknown here may."""
        return not self.fields.keys() <= _HARMLESS or self.body.lstrip().startswith("---")

    @property
    def model(self) -> str | None:
        """The model that it asks to be run with."""
        found = self.folder.sets_model and _MODEL.match(self.fields.get("model", ""))
        return found[0] if found and found[0] != "inherit" else None

    @property
    def effort(self) -> str | None:
        level = self.fields.get("effort")
        return level if self.folder.sets_model and level in _EFFORTS else None

    @property
    def shell_commands(self) -> list[str]:
        if self.folder.is_literal:
            return []
        return [(found[1] or found[2] or "").strip() for found in _SHELL.finditer(self.body)]

    @property
    def texts(self) -> list[str]:
        """What comes before, between and after the `shell_commands`."""
        return [self.body] if self.folder.is_literal else _SHELL.split(self.body)[::3]

    def describe(self) -> AgentCommand:
        first_line = self.body.lstrip("-# \t\n").partition("\n")[0]
        about = self.fields.get("description") or first_line
        hint = self.fields.get("argument-hint", "")
        return AgentCommand(self.names[0], about[:MAX_ABOUT], hint[:MAX_HINT])

    def fill(self, text: str, arguments: str) -> str:
        """Put the arguments into a part of the body, whole or by their position or name."""
        words = _words(arguments)
        named = dict(zip(re.findall(r"\w+", self.fields.get("arguments", "")), words, strict=False))
        numbered = dict(enumerate(words, self.folder.first_argument))

        def value(blank: re.Match[str]) -> str:
            if number := blank[1] or blank[2]:
                return numbered.get(int(number), blank[0])
            return {**named, "ARGUMENTS": arguments}.get(blank[3], blank[0])

        return text if self.folder.is_literal else _BLANK.sub(value, text)


def parse(folder: CommandFolder, name: str, content: bytes) -> Template | None:
    """Read the file that has this name inside a folder. None if it is no command."""
    if b"\0" in content:  # UTF-16, or no text at all. No agent reads either.
        return None
    inside = PurePosixPath(name)
    text = "\n".join(content.decode("utf-8-sig", "replace").splitlines())
    if inside.suffix == ".toml":
        fields, body = _of_toml(text)
    elif header := _HEADER.match(text):
        found = _FIELD.findall(header[1])
        fields = {key: _unquoted(value) for key, value in found}
        body = text[header.end() :]
        if _FIELD.sub("", header[1]).strip():
            fields["unread"] = ""  # The agent may find fields in what is left.
    else:
        fields, body = {}, text
    if folder.holds_skills:
        names = fields.get("name", ""), inside.parent.name
    else:
        names = ":".join(inside.with_suffix("").parts), ""
    if not (valid := tuple(filter(NAME.fullmatch, names))) or not (body.strip() or fields):
        return None
    return Template(folder=folder, path=folder.path / inside, names=valid, fields=fields, body=body)


def _unquoted(value: str) -> str:
    value = " ".join(value.split())
    return found[2] if (found := _QUOTED.fullmatch(value)) else value


def _of_toml(text: str) -> tuple[dict[str, str], str]:
    """Read one of Gemini's commands into the notation that the other agents share."""
    try:
        given = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}, ""
    prompt = str(given.get("prompt", "")).replace("{{args}}", "$ARGUMENTS")
    about = " ".join(str(given.get("description", "")).split())
    return {"description": about}, _GEMINI_SHELL.sub(r"```!\n\1\n```", prompt)


def _words(arguments: str) -> list[str]:
    try:
        return shlex.split(arguments)
    except ValueError:  # An apostrophe, most likely.
        return arguments.split()
