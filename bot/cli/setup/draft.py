"""bot.yaml and .env as they will be. Neither is touched until both are known to be right."""

import codecs
import io
import os
import re
import signal
import stat
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from dotenv.parser import parse_stream
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError

from bot.base import disk
from bot.cli.setup.platforms import guides
from bot.config.model import Config
from bot.config.source import ConfigError
from bot.config.variables import names_in, with_env_file
from bot.gateway.configuration import load


class Draft:
    def __init__(self, path: Path, environ: Mapping[str, str]) -> None:
        self.path, self.env_path = path, path.with_name(".env")
        self.secrets: dict[str, str] = {}
        """The variables to set in .env."""
        self.environ = environ
        self._env_text = _read(self.env_path) or ""
        text = _read(path)
        if text is None:
            text = (files("bot.config") / "starter.yaml").read_text("utf-8")
        self._yaml = YAML()
        self._yaml.preserve_quotes, self._yaml.width = True, 4096
        self._yaml.indent(mapping=2, sequence=4, offset=2)
        try:
            document = self._yaml.load(text)
        except YAMLError:
            document = False
        if not isinstance(document, CommentedMap | None):
            load(path, environ)  # It has better words for what is wrong.
            raise ConfigError(f"{path}: setup cannot edit this file; change it by hand")
        # A file of comments alone has no key to hang them on.
        self._preamble = "" if document is not None else text.rstrip("\n") + "\n"
        self.document: Any = CommentedMap() if document is None else document
        self._original, self._unedited = text, self._dump()

    def section(self, *keys: str) -> Any:
        """The section at these keys, made if it is missing or empty."""
        found = self.document
        for key in keys:
            if found.get(key) is None:
                found[key] = CommentedMap()
            found = found[key]
        return found

    @property
    def saved(self) -> dict[str, str]:
        """What .env will hold."""
        text = self._env()
        names = {binding.key for binding in parse_stream(io.StringIO(text))}
        others = {name: value for name, value in self.environ.items() if name not in names}
        found = with_env_file(others, text, self.env_path, lambda *_: None)  # `load` complains.
        return {name: value for name, value in found.items() if name in names}

    def load(self, *, unchecked: Callable[[str], bool] = lambda _: False) -> Config:
        """Load the draft. The credentials of the `unchecked` bots may still be wrong."""
        environ = {
            **self.environ,
            **self.secrets,
            **dict(_placeholders(self.document.get("bots"), unchecked)),
        }
        with tempfile.TemporaryDirectory() as scratch:
            # Beside the real one if that can be, since relative paths start at its folder.
            folder = self.path.parent if self.path.parent.is_dir() else Path(scratch)
            with _staged(folder, self._text(), mode=0o600) as copy:
                try:
                    return load(copy, environ)
                except ConfigError as error:
                    raise ConfigError(str(error).replace(str(copy), str(self.path))) from None

    def save(self) -> None:
        self.load()
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        mode = stat.S_IMODE(self.path.stat().st_mode) if self.path.exists() else 0o644
        contents = [(self.env_path.resolve(), self._env(), 0o600)] if self.secrets else []
        contents.append((self.path.resolve(), self._text(), mode))
        with ExitStack() as stack:
            copies = {
                path: stack.enter_context(_staged(path.parent, text, mode=mode))
                for path, text, mode in contents
            }
            if threading.current_thread() is threading.main_thread():
                # From here on, Ctrl-C would leave one file changed without the other.
                handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
                stack.callback(signal.signal, signal.SIGINT, handler)
            for path, copy in copies.items():
                copy.replace(path)

    def _text(self) -> str:
        """Return the original text while nothing has changed, so an error names the true line."""
        text = self._dump()
        return self._original if text == self._unedited else text

    def _dump(self) -> str:
        text = io.StringIO()
        self._yaml.dump(self.document, text)
        return self._preamble + text.getvalue()

    def _env(self) -> str:
        lines = {name: _assignment(name, value) for name, value in self.secrets.items()}
        text, new = "", dict(lines)
        for binding in parse_stream(io.StringIO(self._env_text)):
            old = binding.original.string
            if binding.key in lines:
                new.pop(binding.key, None)
                lead = re.match(r"\s*(export\s+)?", old)
                old = (lead[0] if lead else "") + lines[binding.key]
            text += old
        return text + ("\n" if text and not text.endswith("\n") else "") + "".join(new.values())


def variables_in(value: object) -> set[str]:
    return set(names_in(str(value)))


def _placeholders(bots: object, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """Yield a made-up value for each variable that holds a credential of a wanted bot."""
    for name, bot in bots.items() if isinstance(bots, dict) else ():
        if isinstance(bot, dict) and is_wanted(str(name)):
            guide = guides().get(str(bot.get("platform")).lower())
            for key, credential in guide.credentials.items() if guide else ():
                for variable in variables_in(bot.get(key)):
                    yield variable, credential.placeholder


def on_one_line(items: Iterable[str]) -> CommentedSeq:
    sequence = CommentedSeq(items)
    sequence.fa.set_flow_style()
    return sequence


def _assignment(name: str, value: str) -> str:
    if not re.fullmatch(r"[\w.-]+", value):
        value = "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return f"{name}={value}\n"


def _read(path: Path) -> str | None:
    try:
        data = path.read_bytes()
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16" if is_wide else "utf-8-sig").replace("\r\n", "\n")
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: this is not UTF-8; save the file as UTF-8") from None


@contextmanager
def _staged(folder: Path, text: str, *, mode: int) -> Iterator[Path]:
    descriptor, name = tempfile.mkstemp(dir=folder, prefix=".crewline-")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            os.fchmod(descriptor, mode)
            file.write(text)
        disk.sync(Path(name))
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
