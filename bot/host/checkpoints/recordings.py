"""Tells a running turn's changes from those of people and of other sessions.

A change is the turn's if it happened while one of its tool calls ran, and that call could have made
it: an edit changes the files that it names, and a command may change any.
"""

import re
from collections.abc import Sequence

from msgspec import Struct, field

from bot.host.checkpoints import files
from bot.host.checkpoints.refs import Refs
from bot.host.checkpoints.store import Change, Checkpoint

MAX_COMMANDS = 20_000
"""Characters of the latest commands that are searched for a file's name."""


class Recording(Struct):
    checkpoint: Checkpoint
    refs: Refs
    """The repository's refs before the first call."""
    edited: set[bytes] = field(default_factory=set)
    """The files that the calls since the last pause name, and their folders."""
    commands: bytes | None = None
    """The commands since the last pause, if there was any."""
    paused_at: int | None = None
    """When its last call ended, in nanoseconds. None while one runs."""

    @property
    def is_settled(self) -> bool:
        """Whether a scan has already found all that its calls changed."""
        return self.commands is None and not self.edited

    def add_command(self, text: str) -> None:
        self.checkpoint.has_run_commands = True
        self.checkpoint.may_have_pushed |= bool(re.search(r"\bpush\b", text))
        said = text.encode(errors="replace")
        self.commands = b"%s\n%s" % ((self.commands or b"")[-MAX_COMMANDS:], said[:MAX_COMMANDS])

    def could_have_changed(self, name: bytes, at: int) -> bool:
        is_in_time = self.paused_at is None or at <= self.paused_at
        return is_in_time and (self.commands is not None or name in self.edited)

    def names(self, name: bytes) -> bool:
        return name in self.edited or name in (self.commands or b"").split()

    def take(self, name: bytes, change: Change) -> None:
        changes = self.checkpoint.changes
        if (earlier := changes.get(name)) and not files.is_same(earlier.after, change.after):
            is_shared = earlier.is_shared or not files.is_same(earlier.after, change.before)
            changes[name] = Change(earlier.before, change.after, is_shared)
        elif not earlier:
            changes[name] = change
        if files.is_same(changes[name].before, changes[name].after):
            del changes[name]

    def note_moved_in(self) -> None:
        """Find the files that a command may have moved from where no checkpoint covers them.

        Such a file is older than the turn, and an undo would put its content back nowhere.
        """
        checkpoint = self.checkpoint
        befores = [change.before for change in checkpoint.changes.values() if change.before]
        if checkpoint.uncovered or not all(entry.is_saved for entry in befores):
            kept = {"", *(entry.blob for entry in befores)}
            checkpoint.moved_in = {
                name
                for name, change in checkpoint.changes.items()
                if change.after and change.after.blob not in kept
                if change.after.modified_at < checkpoint.began_at - files.CLOCK_TICK
            }


def attribute(name: bytes, change: Change, at: int, recordings: Sequence[Recording]) -> None:
    """Give a change to the one turn that made it. If that is in doubt, none may undo it."""
    suspects = [recording for recording in recordings if recording.could_have_changed(name, at)]
    if len(suspects) > 1:
        suspects = [recording for recording in suspects if recording.names(name)]
    for recording in recordings:
        if len(suspects) == 1 and recording is suspects[0]:
            recording.take(name, change)
        elif change.is_of_file:
            recording.checkpoint.others.add(name)
