"""Tells a secret from a plain setting, by its name and by its form.

Both mistakes cost something. A secret that is missed can be read in the sandbox, and a server
that is wrongly thought to have one acts outside it.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from bot.base import secret_forms
from bot.host.bridges.declarations import StdioServer

_SECRET_NAME = re.compile(
    r"secret|passw|passphrase|credential|apikey|cookie|webhook|kubeconfig|aws_profile|env_file"
    r"|authori[sz]ation|token(?![a-z])"
    r"|(?<![a-z])(keys?|pass|pwd|pw|pat|auth|oauth|creds?|dsn|bearer|jwt|sig|login)(?![a-z])"
)
_PLAIN_NAME = re.compile(
    r"^(python|node_|lc_|xdg_|uv_|java_)"
    r"|(?<![a-z])(lang|tz|term|debug|log|version|model|region|host|user|username|logname)$"
)
_SWITCH = re.compile(r"|true|false|yes|no|on|off|none|[01]", re.IGNORECASE)
_URL = re.compile(r"://(?:([^/@\s]*)@)?(\S*)")
_ASSIGNMENT = re.compile(r"""([\w-]+)["']?(?:=|: ?)["']?(?=([^\s&;,"']+))""")
_RANDOM = re.compile(
    r"(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{20,}|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE
)
_PINNED = re.compile(r"(@sha256:|[@#])[\da-f]{40,64}\b")
_PLAIN_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|\d{1,7})(?:[^A-Za-z\d]+|$))+")


def needs_secret(server: StdioServer) -> bool:
    """Whether a declaration, with its references expanded, holds a secret or points to one."""
    return any(is_secret(*setting) for setting in server.env.items()) or _has_secret(server.args)


def is_secret(name: str, value: str) -> bool:
    """Whether a variable is a secret. One that looks like nothing else is taken for one."""
    if _is_named_secret(name, value) or holds_secret(value):
        return True
    is_place = value.startswith(("/", "~/", "./")) or "://" in value
    is_words = _PLAIN_WORDS.fullmatch(value.lstrip("-*.[{\"' "))
    return bool(value) and not (is_place or is_words or _PLAIN_NAME.search(_snake_case(name)))


def holds_secret(text: str) -> bool:
    """Whether a text has a password in a URL, a named secret, or what looks like a key."""
    if secret_forms.masked(text) != text:
        return True
    if any(":" in url[1] for url in _URL.finditer(text) if url[1]):
        return True
    if any(_is_named_secret(*found.groups()) for found in _ASSIGNMENT.finditer(text)):
        return True
    return not text.startswith(("/", "~/")) and bool(_RANDOM.search(_PINNED.sub("", text)))


def _has_secret(arguments: Sequence[str]) -> bool:
    words = [word for argument in arguments for word in argument.split()]  # As in `sh -c`.
    return any(map(holds_secret, arguments)) or any(
        flag.startswith("-")
        and not flag.startswith("--no-")
        and not value.startswith("-")
        and "=" not in flag
        and _is_named_secret(flag, value)
        for flag, value in pairwise(words)
    )


def _is_named_secret(name: str, value: str) -> bool:
    is_folder = name == "PWD"
    return bool(_SECRET_NAME.search(_snake_case(name))) and not (
        is_folder or _SWITCH.fullmatch(value)
    )


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()
