"""The only options that git's reading commands may be given. None may be abbreviated."""

import re
from dataclasses import dataclass, field

from bot.host.reading.places import Unsupported

_COMMITS = (
    *(
        r"-n?\d+",
        r"--(max-count|skip)=\d+",
        "--(since|after|until|before|author|committer|grep)=.+",
    ),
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


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.DOTALL)


_ALLOWED = {
    "log": _any_of(*_COMMITS, *_HEADERS, *_CHANGES, *_DIFFS, *_LOOKS, "-L.+|--follow|--graph"),
    "show": _any_of(r"-n?\d+", "-m|--first-parent", *_HEADERS, *_CHANGES, *_DIFFS, *_LOOKS),
    "diff": _any_of("--(cached|staged|merge-base|exit-code|quiet)", *_CHANGES, *_DIFFS, *_LOOKS),
    "blame": _any_of(*_BLAME),
}
_VALUED = re.compile(
    "-[nSGL]|--(max-count|skip|since|after|until|before|author|committer|grep|date)"
)
_SELECTING = _any_of(*_COMMITS, *_CHANGES, r"--(cached|staged|merge-base|parents|m..-age=\d+)")
_OPENING = _any_of(*_DIFFS, *_CHANGES, "-m")


@dataclass(slots=True)
class GitCommand:
    name: str
    options: list[str] = field(default_factory=list)
    """Each is one word, with its value."""
    operands: list[str] = field(default_factory=list)
    """Revisions or paths."""
    paths: list[str] = field(default_factory=list)
    """What follows `--`."""

    @property
    def opens_files(self) -> bool:
        """Whether the output depends on what files hold, and not only on commits."""
        return self.name != "log" or any(map(_OPENING.fullmatch, self.options))

    @property
    def selection(self) -> list[str]:
        """The options that choose commits and files, without those that say how to show them."""
        implied = ["--topo-order", "--parents"] if "--graph" in self.options else []
        return [*implied, *filter(_SELECTING.fullmatch, self.options)]


def parse(given: list[str]) -> GitCommand:
    """Read what follows `git`. Raises `Unsupported`."""
    words = iter(given[1:] if given[:1] in (["--no-pager"], ["-P"]) else given)
    command = GitCommand(next(words, ""))
    if command.name not in _ALLOWED:
        raise Unsupported(f"git {command.name} is not among the commands that only read.")
    for word in words:
        if word == "--":
            command.paths += words
        elif not word.startswith("-"):
            command.operands.append(word)
        else:
            option = word
            if _VALUED.fullmatch(word) and (command.name, word) != ("blame", "-n"):
                option += ("=" if word.startswith("--") else "") + next(words, "")
            if not _ALLOWED[command.name].fullmatch(option):
                raise Unsupported(f"git {command.name} may not be given {option}.")
            command.options.append(option)
    return command
