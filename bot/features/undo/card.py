"""The part of a finished card that lists the turn's files, and offers what to do with them."""

from bot.base.translations import Translator, one_line
from bot.core.failure_details import details_of
from bot.core.posts import mention
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions import lifecycle
from connectors.card import Button, Card, Quote
from storage import sessions, undos
from storage.tables import Turn

MAX_NAME = 70


def changes_of(tx: Transaction, turn: Turn, result: link.Result, i18n: Translator) -> Card:
    rows = undos.of_session(tx.db, turn.session_id)
    undo = next((row for row in rows if row.turn_id == turn.id and row.is_undone), None)
    notes = (i18n.note("undo.by", who=mention(undo.by)),) if undo else ()
    if not ((changes := result.changes) and changes.count):
        return Card(notes=notes)
    title, lines = _title(changes, i18n), [_line(file, i18n) for file in changes.files]
    if more := changes.count - len(lines):
        lines.append(i18n.plain("undo.more", count=more))
    buttons = _buttons(tx, turn, changes, i18n, is_undone=bool(undo))
    if result.failure and details_of(result.failure, i18n).strip():  # That takes the quote.
        return Card(notes=((one_line(f"{title}: {', '.join(lines)}"),), *notes), buttons=buttons)
    return Card(quote=Quote(title=title, body="\n".join(lines)), notes=notes, buttons=buttons)


def undo_button(turn_id: str, i18n: Translator, *, is_redo: bool) -> Button:
    if is_redo:
        return Button(label=i18n.plain("button.redo"), action=f"undo:{turn_id}:redo")
    return Button(label=i18n.plain("button.undo"), action=f"undo:{turn_id}")


def _buttons(
    tx: Transaction, turn: Turn, changes: link.TurnChanges, i18n: Translator, *, is_undone: bool
) -> tuple[Button, ...]:
    spec = lifecycle.checkout_of(sessions.of(tx.db, turn))
    if spec and spec.start:  # A review, a race or a merge decides what becomes of this checkout.
        return ()
    buttons = [Button(label=i18n.plain("button.diff"), action=f"diff:{turn.id}")]
    if changes.is_repository and not is_undone:
        buttons.append(Button(label=i18n.plain("button.pr"), action=f"commit_pr:{turn.id}"))
    return (*buttons, undo_button(turn.id, i18n, is_redo=is_undone))


def _title(changes: link.TurnChanges, i18n: Translator) -> str:
    files = i18n.plain("undo.one_file" if changes.count == 1 else "undo.files", count=changes.count)
    return f"{files}, +{changes.added} -{changes.removed}"


def _line(file: link.ChangedFile, i18n: Translator) -> str:
    name = file.name if len(file.name) <= MAX_NAME else f"…{file.name[1 - MAX_NAME :]}"
    counts = "+{} -{}".format(*file.lines) if file.lines else i18n.plain("undo.no_lines")
    kind = "" if file.kind == "changed" else f" ({i18n.plain(f'undo.{file.kind}')})"
    return f"{name}  {counts}{kind}"
