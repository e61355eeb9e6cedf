"""What a clone takes from its source: the remotes' branches, the tags, the base and a few settings.

It takes no other branch and no stash, and no object that only those lead to.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from bot.base.tasks import both
from bot.host.system import remotes
from bot.host.system.git import Git, without_credentials

MAX_REFS = 100_000
PLAIN_REFS = {"GIT_DEFAULT_REF_FORMAT": "files"}
"""The variables with which git makes a repository that a seed can be planted in."""
_SETTINGS = r"user\.(name|email)|filter\.lfs\.(clean|smudge)"


class Seed(Struct, frozen=True):
    start: str
    refs: dict[str, str]
    settings: dict[str, str]
    object_format: str
    objects: str
    """The source's folder of objects."""
    shallow: str
    """The commits at which a shallow source's history ends."""
    symbolic: dict[str, str] = {}
    """The refs that name another, as `origin/HEAD` does."""

    @property
    def tips(self) -> set[str]:
        return {self.start, *self.refs.values()}

    @property
    def is_partial(self) -> bool:
        """Whether the source fetches old files only when it needs them."""
        return any(key.endswith(".promisor") for key in self.settings)


async def read(source: Git, base: str) -> Seed:
    paths = "--show-object-format", "--git-path", "objects", "--git-path", "shallow"
    shape = f"--count={MAX_REFS}", "--format=%(refname) %(objectname) %(symref)"
    asking = both(
        source("rev-parse", *paths, f"{base}^{{commit}}", "--symbolic-full-name", base, "--"),
        source("for-each-ref", *shape, "refs/remotes/", "refs/tags/"),
    )
    (facts, listing), settings = await both(asking, _settings(source))
    object_format, objects, shallow, start, name, *_ = facts.split("\n")
    rows = [line.split(" ") for line in listing.split("\n") if line]
    refs = {ref: commit for ref, commit, target in rows if not target}
    symbolic = {ref: target for ref, _, target in rows if target in refs}
    refs |= {name: start} if name.startswith("refs/heads/") else {}
    ends = file.read_text() if (file := source.folder / shallow).exists() else ""
    return Seed(start, refs, settings, object_format, str(source.folder / objects), ends, symbolic)


def plant(seed: Seed, git_dir: Path) -> None:
    """Write all but the objects into a new repository. Git would start anew for each setting."""
    refs = "".join(f"{commit} {name}\n" for name, commit in seed.refs.items())
    config = (git_dir / "config").read_text() + as_config(seed.settings)
    files = {"HEAD": seed.start, "packed-refs": refs, "config": config, "shallow": seed.shallow}
    files |= {name: f"ref: {target}\n" for name, target in seed.symbolic.items()}
    for name, text in files.items():
        if text:
            (git_dir / name).parent.mkdir(parents=True, exist_ok=True)
            (git_dir / name).write_text(text, errors="surrogateescape")


async def settings_of(git: Git, pattern: str, *options: str) -> dict[str, str]:
    """The settings whose keys match, without the tokens in their addresses."""
    found = await git.ask("config", *options, "--null", "--get-regexp", pattern) or ""
    entries = (entry.partition("\n") for entry in found.split("\0")[:-1])
    return {key: without_login(value) if has_value else "true" for key, has_value, value in entries}


def as_config(settings: Mapping[str, str]) -> str:
    return "".join(map(_config_entry, settings.items()))


async def _settings(source: Git) -> dict[str, str]:
    remote = await remotes.main_of(source)
    partial = rf"remote\.{re.escape(remote)}\.(promisor|partialclonefilter)"
    settings, address = await both(
        settings_of(source, f"^({_SETTINGS}|{partial})$"), source.ask("remote", "get-url", remote)
    )
    if address:
        settings[f"remote.{remote}.url"] = _address(address, source.folder)
        settings[f"remote.{remote}.fetch"] = f"+refs/heads/*:refs/remotes/{remote}/*"
    return settings


def _config_entry(setting: tuple[str, str]) -> str:
    section, *subsection, key = setting[0].split(".")
    header = f"{section} {_quoted('.'.join(subsection))}" if subsection else section
    return f"[{header}]\n\t{key} = {_quoted(setting[1])}\n"


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'


def _address(origin: str, source: Path) -> str:
    return without_login(origin) if ":" in origin else str((source / origin).resolve())


def without_login(address: str) -> str:
    """A remote's address without any token. The user of an ssh address is no secret, and stays."""
    if re.match(r"(git\+)?ssh(\+git)?://[^/:@]*@", address):
        return address
    return "ext::" if address.startswith("ext::") else without_credentials(address)
