"""What Claude's editing tools will make of a file, worked out before they run."""

import json

from bot.host.drivers import diffs
from bot.host.drivers.base import Json
from bot.host.drivers.diffs import Snapshot

_BOM = "\ufeff"
_MIXED = "\\ This file mixes CRLF and LF line ends, and the edit may also even them out."


class Inexact(Exception):
    """The outcome cannot be shown beforehand. The text tells the model what to do instead."""


def diff(tool: str, arguments: Json, path: str, before: Snapshot) -> str:
    if tool == "NotebookEdit":
        return _of_cell(arguments, path, before)
    if tool == "Write":
        mark = _BOM if before.text.startswith(_BOM) else ""
        return diffs.compare(path, before, mark + arguments["content"].removeprefix(mark))
    old, new = arguments["old_string"], arguments["new_string"]
    is_everywhere = bool(arguments.get("replace_all"))
    if not old:
        return diffs.compare(path, before, new)
    if before.withheld:
        where = "wherever it fits" if is_everywhere else "once"
        return f"\\ {before.withheld} This change is made {where}:\n{diffs.unified(path, old, new)}"
    # Claude matches with LF alone, and then gives a CRLF file its line ends back.
    plain, returns = before.text.replace("\r\n", "\n"), before.text.count("\r\n")
    new = new.replace("\r\n", "\n") if returns else new
    body = diffs.unified(path, plain, _replaced(plain, old, new, is_everywhere))
    return f"{_MIXED}\n{body}" if 0 < returns < plain.count("\n") else body


def _replaced(text: str, old: str, new: str, is_everywhere: bool) -> str:
    if old not in text:
        # It would settle for a near match, such as other quotation marks, and adapt the new text.
        raise Inexact("old_string must match the file character for character. Read it again.")
    if not new and not old.endswith("\n") and f"{old}\n" in text:
        old += "\n"
    return text.replace(old, new, -1 if is_everywhere else 1)


def _of_cell(arguments: Json, path: str, before: Snapshot) -> str:
    mode, cell = arguments.get("edit_mode") or "replace", arguments.get("cell_id")
    new = "" if mode == "delete" else arguments["new_source"]
    kind = f" as {arguments['cell_type']}" if arguments.get("cell_type") else ""
    if mode == "insert":
        where = f"after cell {cell}" if cell else "at the top"
        return f"\\ Inserts a cell{kind} {where}.\n{diffs.unified(path, '', new)}"
    old = _source(before.text, cell)
    action = f"Deletes cell {cell}." if mode == "delete" else f"Replaces cell {cell}{kind}."
    unknown = " What it holds now cannot be shown." if old is None else ""
    return f"\\ {action}{unknown}\n{diffs.unified(path, old or '', new)}"


def _source(notebook: str, name: str | None) -> str | None:
    """The text of a notebook's cell, which is named by its id or else by `cell-N`."""
    try:
        cells = json.loads(notebook)["cells"]
        named = {f"cell-{number}": cell for number, cell in enumerate(cells)}
        named |= {cell["id"]: cell for cell in reversed(cells) if "id" in cell}
        return "".join(named[name or ""]["source"])
    except (ValueError, LookupError, TypeError):
        return None
