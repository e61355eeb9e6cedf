"""The `skills` lists: at the top of bot.yaml, of a bot, and of a workspace."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import BeforeValidator, Field, PlainValidator, ValidationInfo, WithJsonSchema

from bot.config.fields import from_config_folder, refuse_unknown

MAX_SOURCES = 20
"""In one list."""

_SCHEMES = "https", "http", "ssh", "git", "file"
_URL = re.compile(r"(?P<scheme>[A-Za-z+]+)://(?:(?P<login>[^/]*)@)?(?P<host>[^/]*)(?P<path>.*)")
_SCP_LIKE = re.compile(r"(?P<host>(?:[\w.-]+@)?\w[\w.-]+:)(?P<path>\S.*)")
_HOST = re.compile(r"(?:\w[\w.-]*|\[[\da-fA-F:.]+\])(?::\d+)?")
_TREE_PAGE = re.compile(r"(https?://[^/]+/[^/]+/[^#]+?)(?:/-)?/tree/([^/#]+)/?([^#]*)")
_REF = re.compile(r"(?!.*\.\.)\w[\w./+@-]*")
_TOKEN = re.compile(r"(?=.*[\dA-Z]).{20,}")
_KEYS = {
    **dict.fromkeys(("git", "url", "repo", "repository"), "git"),
    **dict.fromkeys(("ref", "tag", "branch", "commit", "rev"), "ref"),
    "path": "path",
}
_ENTRY_SCHEMA = {
    "type": ["string", "object"],
    "properties": {key: {"type": ["string", "number"]} for key in _KEYS},
    "additionalProperties": False,
}


@dataclass(frozen=True, slots=True)
class FolderSource:
    path: Path
    """Absolute, with its links still in it: whoever reads it decides which of them to follow."""
    label: str = field(compare=False)


@dataclass(frozen=True, slots=True)
class GitSource:
    name: str
    """The repository as it was written, without credentials."""
    ref: str
    path: str
    url: str = field(compare=False, repr=False)
    """What git is given. It has no login, but may have a query."""
    username: str = field(default="", compare=False, repr=False)
    password: str = field(default="", compare=False, repr=False)

    @property
    def label(self) -> str:
        return f"{self.name}#{self.ref}:{self.path}".removesuffix(":")

    @property
    def id(self) -> str:
        """What its pin is stored under. A new token leaves it as it is."""
        return hashlib.sha256(self.label.encode()).hexdigest()[:16]

    @property
    def secret(self) -> str:
        """Its password, or a token that stands in the user's place."""
        return self.password or (self.username if _TOKEN.fullmatch(self.username) else "")

    def credentials(self) -> list[str]:
        return [self.secret, self.url.partition("?")[2]]


SkillSource = FolderSource | GitSource


def _source(given: Any, info: ValidationInfo) -> SkillSource:
    if isinstance(given, dict):
        refuse_unknown(given, _KEYS)
        keys = {_KEYS[key]: value for key, value in given.items() if value is not None}
        if len(keys) < len(given) or not all(isinstance(value, str) for value in keys.values()):
            raise ValueError("give each of `git`, `ref` and `path` at most once, with one value")
        if "git" in keys:
            return _git(keys["git"].strip(), info, keys.get("ref", ""), keys.get("path", ""))
        if "ref" in keys:
            raise ValueError("`ref` needs a repository; add `git: URL`")
        given = keys.get("path")
    if not (isinstance(given, str) and (given := given.strip())):
        raise ValueError("write a folder, or a git URL with a ref, such as URL#v1")
    if _is_repository(given, info):
        return _git(given, info)
    path = from_config_folder(Path(given), info)
    return FolderSource(path.parent if path.name.lower() == "skill.md" else path, given)


def _is_repository(written: str, info: ValidationInfo) -> bool:
    """A checkout that is written without a ref is an ordinary folder."""
    if "://" in written or written.rstrip("/").endswith(".git"):
        return True
    if _exists(written, info):
        return False
    location, ref = _split_ref(written)
    is_local = any(_exists(f"{location}/{sign}", info) for sign in ("HEAD", ".git"))
    has_ref = ref and ("#" in written or location.endswith(".git") or is_local)
    return bool(has_ref or _SCP_LIKE.fullmatch(written))


def _exists(written: str, info: ValidationInfo) -> bool:
    return os.access(from_config_folder(Path(written), info), os.F_OK)


def _split_ref(written: str) -> tuple[str, str]:
    """Split `URL#ref` or `URL@ref`. An `@` before the URL's path belongs to its login."""
    found = _URL.fullmatch(written) or _SCP_LIKE.fullmatch(written)
    start = found.start("path") if found else 0
    for mark in (r"#", r"(?<=\.git)/?@", r"(?<=[^/])@(?!.*\.git$)"):
        if at := re.compile(mark).search(written, start):
            return written[: at.start()], written[at.end() :]
    return written, ""


def _git(written: str, info: ValidationInfo, ref: str = "", path: str = "") -> GitSource:
    """No error repeats what was written, which may hold a password."""
    if not ref and (page := _TREE_PAGE.fullmatch(written)):
        written, ref, path = page[1], page[2], path or page[3]
    elif not ref:
        written, ending = _split_ref(written)
        ref, _, inside = ending.partition(":")
        path = path or inside
    elif "#" in written.rpartition("/")[2]:
        raise ValueError("this has two refs; keep either `ref` or the one after #")
    if not ref:
        raise ValueError("a git source needs a ref; write URL#REF, with a tag, branch or commit")
    if not _REF.fullmatch(ref):
        raise ValueError("the ref must be the name of a tag or a branch, or a commit")
    if ".." in (parts := PurePosixPath(path.strip("/")).parts):
        raise ValueError("`path` must be a folder inside the repository")
    path = "/".join(parts)
    if url := _URL.fullmatch(written):
        return _remote(url, ref, path)
    local = from_config_folder(Path(written), info)
    is_remote = _SCP_LIKE.fullmatch(written) and not _exists(written, info)
    if is_remote and "@" in written.partition(":")[2]:
        raise ValueError("a URL with a login must start with https://")
    return GitSource(written, ref, path, url=written if is_remote else str(local))


def _remote(url: re.Match[str], ref: str, path: str) -> GitSource:
    scheme = url["scheme"].lower().removeprefix("git+")
    if scheme not in _SCHEMES:
        raise ValueError("a git URL starts with https://, ssh://, file:// or USER@HOST:")
    if scheme != "file" and not _HOST.fullmatch(url["host"]):
        raise ValueError("the URL's host is not valid; in a password, write / as %2F")
    username, _, password = (url["login"] or "").partition(":")
    account = f"{username}@" if username and scheme == "ssh" else ""
    plain = f"{scheme}://{account}{url['host']}{url['path'].rstrip('/')}"
    login = ("", "") if account else (unquote(username), unquote(password))
    return GitSource(plain.partition("?")[0], ref, path, plain, *login)


_Entry = Annotated[SkillSource, PlainValidator(_source), WithJsonSchema(_ENTRY_SCHEMA)]
SkillSources = Annotated[
    tuple[_Entry, ...],
    Field(max_length=MAX_SOURCES),
    BeforeValidator(lambda given: [given] if isinstance(given, str | dict) else given),
]
