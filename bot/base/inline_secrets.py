"""Masks the secrets that people write out in scripts, instructions and settings."""

import re

from bot.base.secret_forms import STAND_IN, masked

_NAMES = "token", "secret", "passw", "key", "auth", "bearer", "basic", "://"
_VALUE = r"(?P<value>[a-z\d][\w+/=!.~-]{7,511}+)"
_QUOTE = r"""\\?["']"""
_WRITTEN_OUT = re.compile(
    r"(?:token|secret|passw(?:or)?d|auth|authorization"
    r"|(?:(?<=[_-])|(?<=api)|(?<=access)|(?<=secret)|(?<=private))key)"
    rf"""(?:{_QUOTE})?\]?(?P<sign>[ \t]*[=:][ \t]*|,\s*(?=\\?["'])| )(?P<quote>{_QUOTE})?{_VALUE}"""
    r"""(?=\\?["'`]|[\s;&,}]|\\n|\Z)""",
    re.ASCII,
)
_AFTER_SCHEME = re.compile(rf"(?:bearer |basic |://(?=[\w-]{{16,}}@)){_VALUE}", re.ASCII)
_OPTION = re.compile(r"--[\w-]*\Z")
_SHELL_VARIABLE = re.compile(r"[A-Z_]+=")
_WORDS = re.compile(r"[A-Za-z_.]+")
_NUMBER = re.compile(r"[\d_.e+-]+")
_RANDOM = re.compile(r"\d[^\d.]+\d|\d{6}|\d.*-|-.*\d")
_EXAMPLE = re.compile(
    r"your|xxx|placeholder|\.\.\.|^x-|^[a-z]*_[a-z_]*(token|key|secret|password)$|/.*\.\w{2,4}$",
    re.IGNORECASE,
)


def without_secrets(text: str, *, is_settings: bool = False) -> str:
    """Mask the well-known forms of keys, and the values that a name marks as secret.

    Plain words count as a secret only in settings. In code and in prose they rarely are one.
    """
    text = masked(text)
    lowered = text.encode("ascii", "replace").decode().lower()  # It keeps every position.
    starts = (found.start() for name in _NAMES for found in re.finditer(name, lowered))
    pieces, done = [], 0
    for start in sorted(starts):
        found = _WRITTEN_OUT.match(lowered, start) or _AFTER_SCHEME.match(lowered, start)
        if found and start >= done and _is_secret(text, found, is_settings=is_settings):
            pieces.append(text[done : found.start("value")] + STAND_IN)
            done = found.end("value")
    return "".join((*pieces, text[done:]))


def _is_secret(text: str, found: re.Match[str], *, is_settings: bool) -> bool:
    value, start = text[found.start("value") : found.end("value")], found.start()
    if _EXAMPLE.search(value):
        return False
    is_random, is_words = bool(_RANDOM.search(value)), bool(_WORDS.fullmatch(value))
    if found.re is _AFTER_SCHEME:
        return is_random or (found[0].startswith("bearer") and not is_words)
    if not found["quote"] and _NUMBER.fullmatch(value):
        return False
    if found["sign"][0] in " ," and "=" not in found["sign"]:
        return not is_words and bool(_OPTION.search(text, max(start - 32, 0), start))
    is_plain_key = found[0].startswith("key") and not re.search(
        r"(?i)(api|access|secret|private).?\Z", text[max(start - 8, 0) : start]
    )
    if is_plain_key or found[0].startswith("auth"):  # Such as `sort_key`, or `auth: api-token`.
        return is_random and len(value) >= 20
    if is_settings or _SHELL_VARIABLE.fullmatch(text, start, found.end("sign")):
        return not (is_words and ("." in value or value.isupper()))
    return not is_words if found["quote"] else is_random
