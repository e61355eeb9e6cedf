"""A pull request's title, body and branch, as pure functions of the change."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.base.translations import Translator, one_line
from bot.features.pull_requests.posting import inert
from bot.link.publishing import Outlined
from connectors.markdown import fenced

MAX_TITLE = 200
MAX_BODY = 20_000
MAX_SLUG = 48
"""Bytes of the title in a branch's name."""
MAX_COMMITS, MAX_FILES = 30, 3

_HEADING = re.compile(r"^#{1,6}[ \t](.+)$", re.MULTILINE)
_SECTION = re.compile(r"^(?=#{1,6}[ \t])", re.MULTILINE)
_ABOUT = re.compile(r"summary|descri|what|change|overview|[概摘描简说改变]", re.IGNORECASE)
_TICKED = re.compile(r"^([ \t>]*(?:[-*+]|\d+[.)])[ \t]+)\[[xX]\](.*)$", re.MULTILINE)
_ANSWER = re.compile(r"<title>(.+?)</title>\s*<body>(.+)</body>", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Description:
    title: str
    body: str


def branch_for(title: str, session: str) -> str:
    """A readable name that only this session has. It keeps the letters of every script."""
    text = re.sub("['’\u0300-\u036f]", "", unicodedata.normalize("NFKD", title))
    slug = "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).lower()))
    if len(slug.encode()) > MAX_SLUG:
        start = slug.encode()[: MAX_SLUG + 1].decode(errors="ignore")
        slug = start[: start.rfind("-")] if "-" in start[len(start) // 2 :] else start[:-1]
    return f"crewline/{slug or 'change'}-{session[:8]}"


def title_of(outline: Outlined, asked: str, i18n: Translator) -> str:
    """The first commit's subject, or else what was `asked`, or else the files' names."""
    if subject := next(filter(None, map(_subject, outline.messages)), asked):
        return one_line(subject, MAX_TITLE)
    names = [PurePosixPath(file).name for file in outline.files]
    key = "opening.title_with_more" if len(names) > MAX_FILES else "opening.title"
    return one_line(i18n.plain(key, files=", ".join(names[:MAX_FILES])), MAX_TITLE)


def body_of(outline: Outlined) -> str:
    """The commits and the stat, in the repository's template."""
    listed = [f"- {_subject(message)}" for message in outline.messages[:MAX_COMMITS]]
    commits = outline.messages[0] if len(listed) == 1 else "\n".join(listed)
    stat = fenced(outline.stat) if outline.stat else ""
    return in_template(f"{inert(commits[:MAX_BODY])}\n\n{stat}".strip(), outline.template)


def in_template(text: str, template: str) -> str:
    """Put a text under the template's heading for it, or add the sections that it has left out."""
    template = template.replace("\r\n", "\n").strip()
    lines = {_words(line) for line in text.splitlines()} - {""}
    sections = [part.strip() for part in _SECTION.split(template) if part.strip()]
    missing = [part for part in sections if not _is_answered(part, lines)]
    if len(missing) < len(sections):
        return "\n\n".join((text, *(part for part in missing if _HEADING.match(part))))
    at = next((found.end() for found in _HEADING.finditer(template) if _ABOUT.search(found[1])), 0)
    return "\n\n".join(filter(None, (template[:at], text, template[at:].strip())))


def parse(answer: str, template: str) -> Description | None:
    """Read what an agent wrote. It saw only the diff, so it cannot vouch for a checklist."""
    found = _ANSWER.search(answer[: 2 * MAX_BODY])
    if not (found and found[1].strip() and found[2].strip()):
        return None

    def untick(box: re.Match[str]) -> str:
        return box[0] if box[0] in template else f"{box[1]}[ ]{box[2]}"

    body = inert(_TICKED.sub(untick, found[2].strip()[:MAX_BODY]))
    return Description(one_line(found[1], MAX_TITLE), in_template(body, template))


def _is_answered(section: str, lines: set[str]) -> bool:
    """Whether a text with these lines has a section's heading, or without one any of its lines."""
    marks = section.splitlines()[: 1 if _HEADING.match(section) else None]
    return any(_words(mark) in lines for mark in marks)


def _subject(message: str) -> str:
    return message.strip().partition("\n")[0]


def _words(line: str) -> str:
    return " ".join(re.findall(r"\w{2,}", line.casefold()))
