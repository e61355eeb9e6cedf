"""The only options that git's reading commands may be given. None may be abbreviated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bot.host.reading.places import Unsupported

_COMMITS = (
    *(r"-n?\d+", r"--(max-count|skip)=\d+"),
    "--(since|after|until|before|author|committer|grep)=.+",
    *("--(all|branches|tags|remotes|merges|no-merges|first-parent|reverse|no-walk)", "-m"),
    *("--(all-match|invert-grep|regexp-ignore-case|extended-regexp|fixed-strings)", "-[iEF]"),
    *("--(topo-order|date-order|author-date-order|full-history|ancestry-path|root)",),
    *("--(left-right|left-only|right-only|cherry-pick|cherry-mark|simplify-by-decoration)",),
)
_HEADERS = (
    *("--(oneline|parents|source|abbrev-commit|no-abbrev-commit|relative-date|no-decorate)",),
    *("--(format|pretty|date)=.*", "--pretty", "--decorate(=(short|full|auto|no))?"),
    *("--(no-notes|use-mailmap|no-show-signature)",),
)
_CHANGES = "-[SG].+", "--pickaxe-(all|regex)", "--diff-filter=[A-Za-z]+"
_DIFFS = (
    *(r"-M(\d+%?)?", r"--find-renames(=\d+%?)?", "--no-renames"),
    *("-[wb]", "--ignore-(all-space|space-change|blank-lines)"),
    *("-[pu]", r"-U\d+", r"--unified=\d+", "-W", r"--stat(=[\d,]+)?", r"--dirstat(=[\w,]+)?"),
    *("--(patch|function-context|numstat|shortstat|summary|compact-summary|raw|patch-with-stat)",),
    *("--name-(only|status)", "--word-diff(=(plain|porcelain))?", "--(minimal|patience|histogram)"),
)
_LOOKS = (
    *("-s", "--no-patch", "--no-color", r"--color=(never|auto)", r"--abbrev=\d+", "--no-prefix"),
    *("--no-ext-diff", "--no-textconv"),
)
_BLAME = (
    *("-L.+", "-[wlsefnptb]", r"-M\d*", "--date=.+", r"--abbrev=\d+", "--since=.+"),
    *("--(porcelain|line-porcelain|show-email|show-name|show-number|first-parent|root)",),
)
_GREP_FLAGS = "[nilwEFPvchHIopW]"
_GREP = (
    *(rf"-{_GREP_FLAGS}+", rf"-{_GREP_FLAGS}*([ABCm]\d+|e.+)", r"-\d+", "--color=(never|auto)"),
    "--(line-number|ignore-case|word-regexp|invert-match|count|files-with-matches|name-only)",
    "--(extended-regexp|fixed-strings|perl-regexp|only-matching|show-function|function-context)",
    "--(and|or|not|all-match|heading|break|no-color|cached)",
    r"--((after-|before-)?context|max-count)=\d+",
)
_STATUS = (
    *("-[sb]+", "--(short|branch|long|ignored|no-renames)", "--porcelain(=v?1)?"),
    *("-u(no|normal|all)?", "--untracked-files(=(no|normal|all))?"),
)
_TAKES_COMMIT = "--(contains|no-contains|merged|no-merged|points-at)"
_REFS = (
    *("-l|--list|--no-color", f"{_TAKES_COMMIT}=.+"),
    "--(sort|format)=(?!.*raw).+",  # `%(raw)` would print a file that a tag points to.
)
_REV_PARSE = r"-q|--short(=\d+)?", "--(abbrev-ref|verify|quiet|show-toplevel|is-inside-work-tree)"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.DOTALL)


_ALLOWED = {
    "log": _any_of(*_COMMITS, *_HEADERS, *_CHANGES, *_DIFFS, *_LOOKS, "-L.+|--follow|--graph"),
    "show": _any_of(r"-n?\d+", "-m|--first-parent", *_HEADERS, *_CHANGES, *_DIFFS, *_LOOKS),
    "diff": _any_of("--(cached|staged|merge-base|exit-code|quiet)", *_CHANGES, *_DIFFS, *_LOOKS),
    "blame": _any_of(*_BLAME),
    "grep": _any_of(*_GREP),
    "status": _any_of(*_STATUS),
    "ls-files": _any_of("-[cdmo]+|--(cached|deleted|modified|others|exclude-standard|full-name)"),
    "ls-tree": _any_of("-[drt]+|--name-only"),
    "branch": _any_of(*_REFS, "-[arv]+|--(all|remotes|verbose|show-current)"),
    "tag": _any_of(*_REFS, r"-n\d*"),
    "shortlog": _any_of("-[sne]+|--(summary|numbered|email)", *_COMMITS),
    "rev-list": _any_of("--count", *_COMMITS),
    "rev-parse": _any_of(*_REV_PARSE),
    "merge-base": _any_of("--(all|is-ancestor)"),
    "describe": _any_of(r"--(tags|always|long|contains|exact-match|abbrev=\d+)"),
}
NAMES = tuple(_ALLOWED)

_LONG_VALUED = "--(max-count|skip|since|after|until|before|author|committer|grep|date)"
_VALUED = dict.fromkeys(NAMES, _any_of("-[nSGL]", _LONG_VALUED)) | {
    "blame": _any_of("-[SL]", _LONG_VALUED),
    "shortlog": _any_of(_LONG_VALUED),
    "grep": _any_of(f"-{_GREP_FLAGS}*[eABCm]"),
    **dict.fromkeys(("branch", "tag"), _any_of("--(sort|format)")),
}
"""The options whose value may be the next word."""
_SELECTING = _any_of(*_COMMITS, *_CHANGES, r"--(cached|staged|merge-base|parents|m..-age=\d+)")
_OPENING = _any_of(*_DIFFS, *_CHANGES, "-m|-L.+")


@dataclass(slots=True)
class GitCommand:
    name: str
    options: list[str] = field(default_factory=list)
    """Each is one word, with its value."""
    operands: list[str] = field(default_factory=list)
    """Revisions or paths."""
    paths: list[str] = field(default_factory=list)
    """What follows `--`."""
    folders: list[str] = field(default_factory=list)
    """Those that `-C` enters first, one after the other."""

    @property
    def words(self) -> list[str]:
        return [*self.operands, *self.paths]

    @property
    def opens_files(self) -> bool:
        """Whether the output depends on what files hold, and not only on commits."""
        if self.name == "log":
            return any(map(_OPENING.fullmatch, self.options))
        return self.name in ("show", "diff", "blame", "grep")

    @property
    def filters(self) -> list[str]:
        """The commits by which `git branch` and `git tag` choose their refs."""
        found = (re.fullmatch(f"{_TAKES_COMMIT}=(.+)", word, re.DOTALL) for word in self.options)
        return [match[2] for match in found if match]

    @property
    def selection(self) -> list[str]:
        """The options that choose commits and files, without those that say how to show them."""
        implied = ["--topo-order", "--parents"] if "--graph" in self.options else []
        return [*implied, *filter(_SELECTING.fullmatch, self.options)]


def parse(given: list[str]) -> GitCommand:
    """Read what follows `git`. Raises `Unsupported`."""
    words, folders = iter(given), []
    while (name := next(words, "")) in ("-C", "-P", "--no-pager", "--no-optional-locks"):
        folders += [next(words, "")] if name == "-C" else []
    if name not in _ALLOWED:
        raise Unsupported(f"git {name} is not among the commands that only read.")
    command = GitCommand(name, folders=folders)
    for word in words:
        if word == "--":
            command.paths += words
        elif not word.startswith("-"):
            command.operands.append(word)
        else:
            command.options.append(_option(name, word, words))
    if name == "grep" and not any(re.match(f"-{_GREP_FLAGS}*e", o) for o in command.options):
        pattern = (command.operands or command.paths or [""]).pop(0)
        command.options.append(f"-e{pattern or '^'}")
    return command


def _option(name: str, word: str, rest: Iterator[str]) -> str:
    """An option as one word. Its value is taken from the rest, if it is there."""
    if _VALUED[name].fullmatch(word):
        word += ("=" if word.startswith("--") else "") + next(rest, "")
    elif name in ("branch", "tag") and re.fullmatch(_TAKES_COMMIT, word):
        word += f"={next(rest, 'HEAD')}"
    if not _ALLOWED[name].fullmatch(word):
        raise Unsupported(f"git {name} may not be given {word}.")
    return word
