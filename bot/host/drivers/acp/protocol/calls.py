"""An agent's tool calls, in words for the person who reads the card."""

import asyncio
import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.host.drivers.acp.protocol.edits import FileEdit, to_edit
from bot.host.drivers.base import Json, Request, Site, Turn

MAX_TITLE = 200


@dataclass(slots=True)
class AcpCall:
    """What is known of a tool call, which the agent describes a few fields at a time."""

    fields: Json = field(default_factory=dict)
    first_title: str = ""
    has_started: asyncio.Event = field(default_factory=asyncio.Event)

    def update(self, fields: Json) -> None:
        self.fields |= {key: value for key, value in fields.items() if value is not None}
        self.first_title = self.first_title or self.title
        if self.fields.get("status", "pending") != "pending":
            self.has_started.set()

    def updated(self, fields: Json) -> "AcpCall":
        copy = AcpCall(dict(self.fields), self.first_title)
        copy.update(fields)
        return copy

    @property
    def title(self) -> str:
        return str(self.fields.get("title", ""))

    @property
    def name(self) -> str:
        return str(self.fields.get("name") or self.first_title or self.fields.get("kind", "tool"))

    @property
    def arguments(self) -> Json:
        given = self.fields.get("rawInput")
        return given if isinstance(given, dict) else {}

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (text_of(item) for item in self._content("content"))))

    @property
    def output(self) -> str:
        raw = self.fields.get("rawOutput") or ""
        return self.text or (raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False))

    @property
    def changes(self) -> list[FileEdit]:
        found = self._content("diff")
        return [FileEdit(d["path"], d.get("oldText") or None, d["newText"]) for d in found]

    @property
    def paths(self) -> list[str]:
        located = (place["path"] for place in self.fields.get("locations", ()))
        return list(dict.fromkeys((*located, *(change.path for change in self.changes))))

    def _content(self, kind: str) -> list[Json]:
        return [item for item in self.fields.get("content", ()) if item.get("type") == kind]


def text_of(holder: Json) -> str:
    match holder:
        case {"content": {"text": str(text)}}:
            return text
    return ""


def step_title(call: AcpCall, site: Site) -> str:
    title = call.title.replace(f"{site.folder}/", "")
    if call.fields.get("kind") in ("read", "edit") and " " not in title and call.paths:
        path = call.paths[0].removeprefix(f"{site.folder}/")
        return title if path in title else f"{title} {path}"
    return title


async def request_for(turn: Turn, call: AcpCall, tool: str) -> Request:
    match call.fields.get("kind"), call.arguments:
        case "execute", {"command": str() | list() as command}:
            line = command if isinstance(command, str) else shlex.join(command)
            return to_run(line, call.arguments.get("cwd"), turn.site, tool=tool)
        case "edit", _ if call.paths:
            details = _details(call)
            return await to_edit(turn, call.paths, call.changes, tool=tool, otherwise=details)
    return to_use(tool, call)


def to_run(command: str, folder: str | None, site: Site, *, tool: str) -> Request:
    command = site.with_folder(command, folder)
    return Request(
        kind="run", subjects=(command,), title="Run", body=command, language="bash", tool=tool
    )


def to_read(paths: Sequence[str], site: Site, *, tool: str, is_filtered: bool = False) -> Request:
    shown = "\n".join(site.shown(path) for path in paths)
    return Request(
        kind="read",
        subjects=tuple(paths),
        title="Read",
        body=shown,
        is_filtered=is_filtered,
        tool=tool,
    )


def to_use(tool: str, call: AcpCall) -> Request:
    body, language = _details(call), "json" if call.arguments else ""
    return Request(
        kind="tool", subjects=(tool,), title=tool[:MAX_TITLE], body=body, language=language
    )


def _details(call: AcpCall) -> str:
    if given := call.fields.get("rawInput"):
        return json.dumps(given, indent=2, ensure_ascii=False)
    return f"{call.title}\n{call.text}".strip()
