"""How a secret is recognised: by a variable's name, by its place in a value, or by its form."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

STAND_IN = "[secret]"
WINDOW = 2**13
"""Characters that are searched in one call, since no other thread runs during a call."""

_SECRET_NAME = re.compile(
    r"(KEY|TOKEN)(_|$)|(^|_)(PASS|AUTH|SALT|PAT)$|_PWD$|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL",
    re.IGNORECASE,
)
_DEFAULTS = {"password", "postgres", "changeme", "localhost", "development", "production"}
"""Ordinary words that stand in for a secret on a developer's machine."""
_RANDOM = re.compile(r"(?=[A-Za-z]{0,64}\d)(?=\d{0,64}[A-Za-z])[A-Za-z0-9]{16}")
_IN_VALUE = re.compile(
    r"://[^\s/:@]*:(\S+)@|(?:password|pwd|secret|token|key|sig)=([^\s;&]+)|://(\w{16,})@",
    re.IGNORECASE,
)

# No form takes a character that means something to a shell, so none can hide a command.
_KEY_STARTS = (
    *("sk-", "sk_live_", "sk_test_", "rk_live_", "whsec_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_"),
    *("github_pat_", "glpat-", "xoxb-", "xoxp-", "xoxa-", "xoxe-", "xapp-", "AIza", "GOCSPX-"),
    *("ya29.", "npm_", "pypi-", "hf_", "dop_v1_", "shpat_", "gsk_", "xai-"),
)
_AWS_STARTS = "AKIA", "ASIA"
_START = "|".join(map(re.escape, _KEY_STARTS))
_PEM_LINE = r"(?:(?:\s|\\n)+[-+]?(?:[A-Za-z0-9+/]{40,}=*|[A-Za-z0-9+/]+=+))"
_PEM_END = r"(?:\s|\\n)+[-+]?[A-Za-z0-9+/]*(?=(?:\s|\\n)+[-+]?-----END)"
_PLACEHOLDER = r"(?:password|pass|pwd|secret|x+|\*+)@"
_FORMS = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:whsec_|ya29\.)[\w+/.-]{20,}[\w+/]=*"
    rf"|(?:{_START})(?=[a-z_-]{{0,64}}[A-Z0-9])[\w-]{{20,}}"
    rf"|(?:{'|'.join(_AWS_STARTS)})[A-Z0-9]{{16}}\b"
    r"|(?<![_-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})"
    rf"|(?P<login>://[\w.%+-]*:)(?!(?i:{_PLACEHOLDER}))[\w.%+~=!*^,-]+(?=@)"
    r"|(?P<hook>hooks\.slack\.com/services/)[\w/]{20,}"
    rf"|(?P<pem>PRIVATE KEY-----){_PEM_LINE}+(?:{_PEM_END})?",
    re.ASCII,
)
_HINTS = *_KEY_STARTS, *_AWS_STARTS, ".eyJ", "@", "hooks.slack.com/", "PRIVATE KEY-----"
_OPENINGS = *_KEY_STARTS, *_AWS_STARTS, "eyJ", "://", "hooks.slack.com/", "PRIVATE KEY-----"
_OPENING = re.compile("|".join(map(re.escape, _OPENINGS)))
_LONGEST_OPENING = max(map(len, _OPENINGS))
_UNFINISHED = re.compile(
    rf"(?<![\w-])(?:{_START}|AKIA|ASIA|eyJ)[\w.-]*\Z|(?P<login>://[\w.%+-]*:)[^\s/@]+\Z", re.ASCII
)
_REST_OF_PEM = re.compile(r"\A[A-Za-z0-9+/]*(?:\s+[A-Za-z0-9+/]{60,76}(?=\s)){2,}(?:\s+\S+=)?")


def secrets_among(environ: Mapping[str, str]) -> list[str]:
    """Find the values with secret-sounding names, except paths, and passwords in any value."""
    named = [v for name, v in environ.items() if _SECRET_NAME.search(name) and not _is_path(v)]
    return [*named, *(password for value in environ.values() for password in _passwords_in(value))]


def secrets_of_dotenv(values: Mapping[str, str]) -> list[str]:
    """Find the secrets of a .env file, where any value that looks random counts as one."""
    tokens = (v for v in values.values() if _RANDOM.search(v) and not _is_path(v))
    return [
        secret for secret in (*secrets_among(values), *tokens) if secret.lower() not in _DEFAULTS
    ]


def may_hold_one(text: str) -> bool:
    """Whether the text may hold a secret. This check is much quicker than `masked`."""
    return any(hint in text for hint in _HINTS)


def masked(text: str) -> str:
    """Mask well-known forms of keys, and passwords in URLs."""
    if len(text) <= WINDOW and not may_hold_one(text):
        return text
    windows, done = [], 0
    for start in range(0, len(text), WINDOW):
        pieces = []
        for opening in _OPENING.finditer(text, start, start + WINDOW + _LONGEST_OPENING):
            if opening.start() >= done and (form := _FORMS.match(text, opening.start())):
                kept = form["login"] or form["hook"] or form["pem"] or ""
                pieces.append(text[done : form.start()] + kept + STAND_IN)
                done = form.end()
        windows.append("".join(pieces))
    return "".join((*windows, text[done:]))


def without_cut_ones(text: str, *, is_start_cut: bool) -> str:
    """Mask keys at the edges of an excerpt, where they are cut too short to be recognised."""
    text = _REST_OF_PEM.sub(STAND_IN, text) if is_start_cut else text
    return text[:-500] + _UNFINISHED.sub(r"\g<login>", text[-500:])


def _is_path(value: str) -> bool:
    return value.startswith(("/", "~")) and ("." in value or not _RANDOM.search(value))


def _passwords_in(value: str) -> Iterator[str]:
    for found in _IN_VALUE.finditer(value):
        password = found[1] or found[2] or found[3]
        yield from {password, unquote(password)}
