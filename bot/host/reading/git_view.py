"""A stand-in for a repository: it has the objects, none of the settings, and only some refs.

So git finds no driver, filter, hook or pager to run, has no index of the checkout's to write, and
cannot name the stash, a reflog or another session's branch.
"""

import asyncio
import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from bot.host.permissions.read_scope import ReadScope
from bot.host.reading.places import Missing
from bot.host.system import remotes
from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.host.system.symlinks import real
from bot.link.repository import branch_of

NO_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_DIR": os.devnull,
    "GIT_OPTIONAL_LOCKS": "0",
    "HOME": os.devnull,
    "XDG_CONFIG_HOME": os.devnull,
}

_CONFIG = """\
[core]
repositoryFormatVersion = 1
quotePath = false
[extensions]
objectFormat = {format}
[gpg]
program = false
[gpg "ssh"]
program = false
[gpg "x509"]
program = false
"""
_KEPT = r"^core\.(autocrlf|eol|filemode|ignorecase|precomposeunicode|symlinks)$"
"""The settings without which files that nobody has changed would seem changed."""
_WHERE = (
    *("--show-object-format", "--show-toplevel", "--git-path", "objects", "--git-path", "index"),
    *("--git-path", "shallow", "--git-path", "info/exclude"),
    *("HEAD", "--symbolic-full-name", "HEAD"),
)


@dataclass(frozen=True, slots=True)
class GitView:
    git: Git
    """It runs at the top of the workspace."""
    prefix: Path
    """The workspace, from the top of the repository."""


async def create(folder: Path, scope: ReadScope, site: Site) -> GitView:
    """Make the view in an empty folder. Raises `Missing` if there is no history."""
    theirs, here = Git(site, {"GIT_NO_LAZY_FETCH": "1"}), real(site.folder)
    found = (await theirs.ask("rev-parse", *_WHERE) or "").split("\n")
    if len(found) != 8 or not here.is_relative_to(found[1]):
        raise Missing("The workspace is not a git repository, or has no commit.")
    object_format, top, objects, index, shallow, ignored, commit, head = found
    refs = await _visible_refs(theirs, head, is_guest=scope.is_guest)
    texts = {
        "HEAD": commit if head == "HEAD" else f"ref: {head}",
        "config": _CONFIG.format(format=object_format),
        "packed-refs": "".join(f"{target} {name}\n" for name, target in refs.items()),
    }
    copies = {"index": here / index, "shallow": here / shallow, "info/exclude": here / ignored}
    await asyncio.to_thread(_fill, folder, site.at_top(), texts, copies)
    kept = (await theirs.ask("config", "--get-regexp", _KEPT) or "").splitlines()
    options = tuple(word for line in kept for word in ("-c", line.replace(" ", "=", 1)))
    places = {"GIT_DIR": folder, "GIT_WORK_TREE": top, "GIT_OBJECT_DIRECTORY": here / objects}
    env = NO_SETTINGS | {name: str(path) for name, path in places.items()}
    site = replace(site, sandbox=site.sandbox and replace(site.sandbox, provided=(folder,)))
    return GitView(Git(site, env, options), here.relative_to(top))


async def _visible_refs(git: Git, head: str, *, is_guest: bool) -> dict[str, str]:
    """The ids by ref. A guest sees only the history of the checkout itself."""
    kinds = "refs/heads", "refs/remotes", "refs/tags"
    within = ["--merged=HEAD"] if is_guest else []
    listed = await git("for-each-ref", "--format=%(refname) %(objectname)", *within, *kinds)
    refs = dict(line.split(" ") for line in listed.split("\n") if line)
    sessions = f"refs/heads/{branch_of('')}"
    if head.startswith(sessions):  # As in a fresh clone, `main` is the remote's.
        remote = f"/remotes/{await remotes.main_of(git)}/"
        for name in refs.keys() - {head}:
            refs[name] = refs.get(name.replace("/heads/", remote, 1), refs[name])
    return {name: refs[name] for name in refs if name == head or not name.startswith(sessions)}


def _fill(folder: Path, site: Site, texts: dict[str, str], copies: dict[str, Path]) -> None:
    (folder / "refs").mkdir()
    (folder / "info").mkdir()
    for name, text in texts.items():
        (folder / name).write_bytes(os.fsencode(text))
    shared = {file.name: file for file in copies["index"].parent.glob("sharedindex.*")}
    for name, file in (copies | shared).items():
        # In a sandbox, the agent may have made it a link to a file of the host's.
        if file.is_file() and (not site.sandbox or site.relative(str(file))):
            shutil.copy2(file, folder / name)
