"""Tells a secret from a plain setting, by its name and by its form."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from urllib.parse import unquote

from bot.base import secret_forms

_SECRET_NAME = re.compile(
    r"secret|passw|passphrase|credential|apikey|cookie|webhook|kubeconfig|aws_profile|env_file"
    r"|authori[sz]ation|token(?![a-z])"
    r"|(?<![a-z])(keys?|pass|pwd|pw|pat|auth|oauth|creds?|dsn|bearer|jwt|sig|login)(?![a-z])"
)
_SURE_NAME = re.compile(
    r"(secrets?|passw(or)?d|passphrase|credentials?|apikey|cookies?|webhook|kubeconfig|aws_profile"
    r"|env_file|authori[sz]ation|token|[a-z]_key|(?<![a-z])(pass|pwd|pw|pat|creds?|dsn|bearer|jwt))"
    r"(_(file|path|json|id|url|\d+))?$"
)
_OTHER_KEY = re.compile(r"(project|space|team|issue|sort|primary|partition|cache|public|hot)_key")
_PLAIN_NAME = re.compile(
    r"^(python[a-z]*|lc_.*|xdg_.*|(node|java)_opt.*)$"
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
_PASSPHRASE = re.compile(r"[\w!?#%+-]{12,}")
_AFTER_SCHEME = re.compile(r"[A-Za-z]+ (\S+)")
"""As in `Bearer TOKEN`."""
_BASE64 = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/]{32,}=*")


def surely_has_secret(arguments: Sequence[str], variables: Mapping[str, str]) -> bool:
    """Whether a name or a well-known form leaves no doubt that a command is given a secret."""
    for text in (*arguments, *variables.values()):
        is_in_url = any(_RANDOM.search(url[2]) for url in _URL.finditer(_PINNED.sub("", text)))
        if is_in_url or _has_known_form(text):
            return True
    return any(_is_sure(*setting) for setting in _settings(arguments, variables))


def may_have_secret(arguments: Sequence[str], variables: Mapping[str, str]) -> bool:
    """Whether anything that a command is given could be a secret."""
    return (
        any(map(_holds_secret, arguments))
        or any(_is_named_secret(*setting) for setting in _settings(arguments, variables))
        or any(is_secret(*it) or _is_borderline(*it) for it in variables.items())
    )


def is_secret(name: str, value: str) -> bool:
    """Whether a variable is a secret. One that looks like nothing else is taken for one."""
    if _is_named_secret(name, value) or _holds_secret(value):
        return True
    is_place = value.startswith(("/", "~/", "./")) or "://" in value
    is_words = _PLAIN_WORDS.fullmatch(value.lstrip("-*.[{\"' "))
    return bool(value) and not (is_place or is_words or _PLAIN_NAME.search(_snake_case(name)))


def secrets_of(
    arguments: Sequence[str], named: Mapping[str, str], variables: Mapping[str, str]
) -> tuple[str, ...]:
    """The secrets in a server's arguments or URL, and in its `named` environment or headers.

    `variables` were expanded in those. A plain setting, such as a site's address, is no secret.
    """
    found = [value for name, value in named.items() if is_secret(name, value)]
    for name, value in variables.items():
        is_whole_url = "://" in value and value in arguments
        if is_secret(name, value) or _is_borderline(name, value.replace(" ", "-")) or is_whole_url:
            found.append(value)
    found += (v for name, v in _settings(arguments, named) if _is_named_secret(name, v))
    found += filter(_holds_secret, arguments)
    found += secret_forms.secrets_among({"": " ".join((*arguments, *named.values()))})
    found += (it[0] for text in arguments if "://" in text for it in _RANDOM.finditer(text))
    found += [login[1] for it in found if (login := _AFTER_SCHEME.fullmatch(it))]
    found += [*map(unquote, found)]
    return tuple(sorted({it for it in found if it and not _is_path(it)}))


def _is_path(text: str) -> bool:
    return text.startswith(("/", "~/", "./")) and not _BASE64.fullmatch(text)


def _holds_secret(text: str) -> bool:
    """Whether a text has a password in a URL, a named secret, or what looks like a key."""
    if _has_known_form(text):
        return True
    if any(_is_named_secret(*found.groups()) for found in _ASSIGNMENT.finditer(text)):
        return True
    return not text.startswith(("/", "~/")) and bool(_RANDOM.search(_PINNED.sub("", text)))


def _has_known_form(text: str) -> bool:
    has_password = any(":" in url[1] for url in _URL.finditer(text) if url[1])
    return has_password or secret_forms.masked(text) != text


def _is_sure(name: str, value: str) -> bool:
    is_clear = _SURE_NAME.search(_OTHER_KEY.sub("", _snake_case(name))) or _RANDOM.search(value)
    return bool(is_clear) and _is_named_secret(name, value)


def _is_borderline(name: str, value: str) -> bool:
    """Whether what reads as plain words or as a path could also be a password or a key."""
    is_alike = _PASSPHRASE.fullmatch(value) or _BASE64.fullmatch(value)
    return bool(is_alike) and not _PLAIN_NAME.search(_snake_case(name))


def _settings(arguments: Sequence[str], variables: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each name with its value: of the variables, of the options, and inside any of them."""
    yield from variables.items()
    for text in (*arguments, *variables.values()):
        yield from _ASSIGNMENT.findall(text)
    words = (word for argument in arguments for word in argument.split())  # As in `sh -c`.
    for flag, value in pairwise(words):
        if re.fullmatch(r"-(?!-no-)[^=]+", flag) and not value.startswith("-"):
            yield flag, value


def _is_named_secret(name: str, value: str) -> bool:
    is_folder = name == "PWD"
    return bool(_SECRET_NAME.search(_snake_case(name))) and not (
        is_folder or _SWITCH.fullmatch(value)
    )


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()
