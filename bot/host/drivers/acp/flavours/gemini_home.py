"""A home for Gemini that has the session's skills, and is otherwise its user's. It all blocks.

Gemini takes skills only from its home and from the workspace. So it gets a home of links, in which
`.gemini` leads to the user's own folder, and `.agents/skills` has our skills beside theirs.
"""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from bot.host.drivers.acp.traits import GEMINI_FOLDER
from bot.host.drivers.base import Launch
from bot.host.system import mounts
from bot.host.system.skill_set import SkillSet

_SHARED, _SKILLS = ".agents", "skills"


def build(launch: Launch, skills: SkillSet, shown: Iterable[Path]) -> Path:
    """Make the home. `shown` are the files that the user's settings name, in a sandbox."""
    own, sandbox = launch.locate(GEMINI_FOLDER).inside, launch.site.sandbox
    theirs = own.parent
    if sandbox:  # It is not to learn even the names of the rest.
        seen = (it for it in (*shown, *mounts.named(sandbox.mounts)) if theirs in it.parents)
        entries = {theirs / path.relative_to(theirs).parts[0] for path in seen}
    else:
        own.mkdir(parents=True, exist_ok=True)  # It could not make that through a link.
        entries = {*theirs.iterdir()}
    home = skills.home_for("gemini", theirs, sandbox and sorted(entries))
    _link(
        home / _SHARED / _SKILLS, [*skills.folder.iterdir(), *theirs.glob(f"{_SHARED}/{_SKILLS}/*")]
    )
    _link(home / _SHARED, theirs.glob(f"{_SHARED}/*"))
    _link(home, [own, *entries])
    return home


def _link(folder: Path, targets: Iterable[Path]) -> None:
    """Link each target from a folder, unless its name is taken there."""
    folder.mkdir(parents=True, exist_ok=True)
    for target in targets:
        with contextlib.suppress(FileExistsError):
            (folder / target.name).symlink_to(target)
