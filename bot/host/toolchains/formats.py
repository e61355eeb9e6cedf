"""Rewrites files of settings as one text that has only some of their keys.

Each function takes the files' texts, of which the last counts most.
"""

import configparser
import io
import re
import tomllib
from collections.abc import Callable
from typing import Any

import tomli_w

Keep = Callable[[str], bool]
"""Whether a key is copied. A nested key is given as its path, such as `net.retry`."""


def as_lines(texts: list[str], keep: Keep) -> str:
    """Lines of `key=value`, or of `key value`."""
    lines = (line.strip() for text in texts for line in text.splitlines())
    split = ((re.split(r"[\s=]", line)[0].strip("\"'"), line) for line in lines)
    return "".join(f"{line}\n" for line in {k: line for k, line in split if keep(k)}.values())


def as_ini(texts: list[str], keep: Keep) -> str:
    parser, written = configparser.RawConfigParser(strict=False), io.StringIO()
    for text in texts:
        parser.read_string(text)
    kept = configparser.RawConfigParser()
    for name in parser.sections():
        kept[name] = {k: v for k, v in parser.items(name) if keep(k.replace("_", "-"))}
    kept.write(written)
    return written.getvalue()


def as_toml(texts: list[str], keep: Keep) -> str:
    return tomli_w.dumps(_pruned(tomllib.loads(texts[-1]), keep) or {})


def as_yaml(texts: list[str], keep: Keep) -> str:
    from ruamel.yaml import YAML

    yaml, written = YAML(typ="safe"), io.StringIO()
    yaml.default_flow_style = False
    yaml.dump(_pruned(yaml.load(texts[-1]), keep) or {}, written)
    return written.getvalue()


def _pruned(value: Any, keep: Keep, key: str = "") -> Any:
    if isinstance(value, dict):
        parts = {k: _pruned(v, keep, f"{key}.{k}".lstrip(".")) for k, v in value.items()}
        return {name: part for name, part in parts.items() if part is not None} or None
    if isinstance(value, list):
        return [it for part in value if (it := _pruned(part, keep, key)) is not None] or None
    return value if keep(key) else None
