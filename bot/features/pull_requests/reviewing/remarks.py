"""Turns a verdict into a forge's review. A forge takes a remark only on a line of the diff."""

import re
from collections.abc import Collection, Mapping, Sequence

from bot.base.translations import Translator, code
from bot.features.flows.findings import Finding, Verdict
from bot.features.pull_requests.forges.model import Remark

_FILE = re.compile(r"^diff --git ", re.MULTILINE)
_NEW_NAME = re.compile(r"^\+\+\+ b/(.*?)\t?$", re.MULTILINE)
_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


def lines_in(patch: str) -> dict[str, list[range]]:
    """The lines that a patch shows of the new version of each file."""
    return {
        name[1]: [range(int(at), int(at) + int(count or 1)) for at, count in _HUNK.findall(part)]
        for part in _FILE.split(patch)
        if (name := _NEW_NAME.search(part.partition("\n@@ ")[0]))
    }


def place(findings: Sequence[Finding], patch: str) -> dict[int, str]:
    """The file of each finding that is on a line of the patch, by the finding's index."""
    lines = lines_in(patch)
    files = (_among(lines, finding.file) for finding in findings)
    return {
        index: file
        for index, file in enumerate(files)
        if any(findings[index].line in hunk for hunk in lines.get(file, ()))
    }


def write(
    i18n: Translator, verdict: Verdict, inline: Mapping[int, str], signature: str
) -> tuple[str, list[Remark]]:
    """A review's text, and its remarks. The findings that are not `inline` go into the text."""
    parts, remarks = [verdict.summary], []
    for index, finding in enumerate(verdict.findings):
        severity = f"**{i18n.plain(f'severity.{finding.severity}')}**"
        if index in inline:
            remarks.append(Remark(inline[index], finding.line, f"{severity} {finding.text}"))
        else:
            where = finding.file and code(finding.where)
            parts.append(" ".join(filter(None, (severity, where, finding.text))))
    return "\n\n".join((*parts, signature)), remarks


def _among(files: Collection[str], named: str) -> str:
    """Agents also name a file as `./name`, or by its whole path."""
    if not named.startswith("/"):
        return named.removeprefix("./")
    return max((file for file in files if named.endswith(f"/{file}")), key=len, default="")
