"""Keeps a sandbox's copy of a login in step with its user's file. Everything here blocks.

A refresh token works once, so one that is renewed on either side must reach the other. What comes
out of a sandbox is an agent's data: it can only replace a token that the user's file already has.
"""

import contextlib
import hashlib
import json
import os
import re
import secrets
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from bot.host.home.places import Place
from bot.host.system.symlinks import open_in, opened_folder, real

MAX_FILE = 2**20
LEDGER = "ledger.json"

_TOKEN = re.compile(r"[\w.~+/=:-]{1,16384}", re.ASCII)
"""No agent reads such a text as a command, or as a reference to a file or a variable."""
_ONE_AT_A_TIME = threading.Lock()

Json = dict[str, Any]
Accounts = dict[tuple[str, ...], Json]
"""The objects of a file that hold tokens, by the keys that lead to each."""


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class SharedLogin:
    place: Place
    name: str
    text: str
    """What the agent starts with."""
    fields: tuple[str, ...]


class Loan(msgspec.Struct, kw_only=True):
    """One copy of a login. It is kept on disk, for the next host to settle after a crash."""

    source: str
    home: str
    copy: str
    """The copy's path in `home`, where the agent may have planted links."""
    fields: tuple[str, ...]
    agreed: dict[str, str] = {}
    """For each account, a digest of the tokens that both sides last had."""

    def settle(self, template: str | None = None) -> None:
        """Bring new tokens out, or write `template` in with the user's. The user's side wins."""
        if (outside := _load(*_split(self.source))) is None:
            return  # The user has logged out, or a program is writing the file.
        inside = _accounts(_load(Path(self.home), Path(self.copy)) or {}, self.fields)
        lent = _accounts(given := json.loads(template or "{}"), self.fields)
        agreed, goes_out, goes_in = {**self.agreed}, False, False
        for keys, account in _accounts(outside, self.fields).items():
            if (name := json.dumps(keys)) not in agreed:
                continue
            own, theirs = self.tokens_of(account), self.tokens_of(inside.get(keys, {}))
            if _digest(own) == agreed[name] and theirs != own and _may_replace(own, theirs):
                account |= theirs
                goes_out = True
            elif _digest(own) != agreed[name]:
                goes_in = True
            lent.get(keys, {}).update(self.tokens_of(account))
            agreed[name] = _digest(self.tokens_of(account))
        if goes_out:
            _store(*_split(self.source), outside)
        if goes_in and template:
            _store(Path(self.home), Path(self.copy), given)
        self.agreed = agreed

    def tokens_of(self, account: Json) -> Json:
        return {name: account[name] for name in self.fields if account.get(name) is not None}


class Ledger:
    """The logins that one process has, on record in a folder of the host's."""

    def __init__(self, folder: Path, home: Path, logins: list[SharedLogin]) -> None:
        self._folder = folder
        self._loans = [(_lend(login, home), login.text) for login in logins]
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for loan, text in self._loans:  # An older copy must not be taken for a refreshed one.
            _store(home, Path(loan.copy), json.loads(text))
        self._save()

    def settle(self) -> None:
        with _ONE_AT_A_TIME:
            before = [loan.agreed for loan, _ in self._loans]
            for loan, text in self._loans:
                loan.settle(text)
            if before != [loan.agreed for loan, _ in self._loans]:
                self._save()

    def _save(self) -> None:
        _store(self._folder, Path(LEDGER), msgspec.to_builtins([it for it, _ in self._loans]))


def settle_left(folder: Path) -> None:
    """Bring out what a process refreshed before its host ended. It must have ended too."""
    with contextlib.suppress(FileNotFoundError), _ONE_AT_A_TIME:
        for loan in msgspec.json.decode((folder / LEDGER).read_bytes(), type=list[Loan]):
            loan.settle()


def _lend(login: SharedLogin, home: Path) -> Loan:
    place = login.place
    assert place.site.sandbox
    site = replace(place.site, sandbox=replace(place.site.sandbox, home=home))
    copy = replace(place, site=site).stored.relative_to(home) / login.name
    source = str(place.source / login.name)
    loan = Loan(source=source, home=str(home), copy=str(copy), fields=login.fields)
    for keys, account in _accounts(json.loads(login.text), login.fields).items():
        loan.agreed[json.dumps(keys)] = _digest(loan.tokens_of(account))
    return loan


def _accounts(document: Json, fields: tuple[str, ...]) -> Accounts:
    def walk(value: Json, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Json]]:
        if not value.keys().isdisjoint(fields):
            yield keys, value
        for key, inner in value.items():
            if isinstance(inner, dict) and len(keys) < 3:
                yield from walk(inner, (*keys, key))

    return dict(walk(document, ()))


def _may_replace(old: Json, new: Json) -> bool:
    """Whether `new` is a whole set of tokens. A program that is logged out leaves less."""

    def is_like(before: object, after: object) -> bool:
        if isinstance(before, str):
            return isinstance(after, str) and (after == before or bool(_TOKEN.fullmatch(after)))
        is_number = type(before) in (int, float) and type(after) in (int, float)
        return is_number and isinstance(after, int | float) and 0 < after < 2**63

    return old.keys() == new.keys() and all(is_like(old[name], new[name]) for name in old)


def _digest(tokens: Json) -> str:
    return hashlib.sha256(json.dumps(tokens, sort_keys=True).encode()).hexdigest()


def _split(source: str) -> tuple[Path, Path]:
    """The user's file may be a link, which must stay one."""
    path = real(source)
    return path.parent, Path(path.name)


def _load(top: Path, path: Path) -> Json | None:
    with (
        contextlib.suppress(OSError, ValueError, RecursionError),
        opened_folder(top, path.parent) as folder,
        open(path.name, "rb", opener=partial(open_in, folder)) as file,
    ):
        if isinstance(document := json.loads(file.read(MAX_FILE) or b""), dict):
            return document
    return None


def _store(top: Path, path: Path, document: object) -> None:
    draft = f".{path.name}.{secrets.token_hex(6)}"
    top.mkdir(mode=0o700, parents=True, exist_ok=True)
    with opened_folder(top, path.parent, create=True) as folder:
        try:
            with open(draft, "x", opener=partial(open_in, folder)) as file:
                os.fchmod(file.fileno(), 0o600)
                json.dump(document, file, indent=2)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
            os.fsync(folder)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)
