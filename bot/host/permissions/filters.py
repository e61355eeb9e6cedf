"""Programs that only turn their input into output, and the options under which that is so."""

import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class _Filter:
    """Each field but the last is a regular expression for one word."""

    flag: str = "(?!)"
    option: str = "(?!)"
    """An option whose value is the next word."""
    operand: str = ".*"
    max_operands: int = 0
    """How many operands it takes before the names of files begin."""


_SED_TEXT = r"(?:[^/\\\n]|\\[^\n])*"
_SED_LINE = rf"(?:\d+|\$|/{_SED_TEXT}/)"
_CONTEXT = r"([ABCm]\d+)?"
_GREP = _Filter(
    rf"-[EFGPHabchilnoqsvwxz]*{_CONTEXT}|-\d+|--colou?r=\w+"
    "|--(line-buffered|ignore-case|invert-match|count|line-number|only-matching|extended-regexp)",
    "-[EFGPHabchilnoqsvwxz]*[ABCme]",
    max_operands=1,
)
_ENDS = _Filter(r"-\d+|(-[nc]|--(lines|bytes)=)[+-]?\d+|-[qv]", "-[nc]|--lines|--bytes")
_FILTERS = {
    "awk": _Filter("-F.+", "-F", r"\{ *print( *,? *\$(\d+|NF))* *\}", 1),
    "cat": _Filter("-[AETbenstv]+"),
    "column": _Filter("-t|-s.", "-s"),
    "cut": _Filter(r"-[bcf][\d,-]+|-d.|-s", "-[bcdf]"),
    "egrep": _GREP,
    "fgrep": _GREP,
    "fold": _Filter(r"-s|-s?w\d+", "-s?w"),
    "grep": _GREP,
    "head": _ENDS,
    "jq": _Filter(
        "-[CMRSacejrs]+", operand="(?!.*(env|ENV|import|include|module)).*", max_operands=1
    ),
    "nl": _Filter("-ba"),
    "rev": _Filter(),
    "rg": _Filter(rf"-[FNPSUcinoqsvwx]*{_CONTEXT}", "-[ABCme]", max_operands=1),
    "sed": _Filter(
        "-[Enr]+",
        "-e",
        rf"({_SED_LINE}(,{_SED_LINE})?)?[dpq]|s/{_SED_TEXT}/{_SED_TEXT}/[gip\d]*",
        1,
    ),
    "sort": _Filter(r"-[MVbdfghinrsu]+|-k[\d,.bfghnr]+|-t.", "-[kt]"),
    "tac": _Filter(),
    "tail": _ENDS,
    "tr": _Filter("-[Ccds]+", max_operands=2),
    "uniq": _Filter("-[cdiu]+"),
    "wc": _Filter("-[Lclmw]+|--(lines|words|bytes|chars)"),
}


def reads_only_input(words: Sequence[str]) -> bool:
    """Whether a command opens no file and runs no program. What is not listed here may do so."""
    if not (known := _FILTERS.get(words[0])):
        return False
    operands: list[str] = []
    scripts: list[str] = []
    ahead = iter(words[1:])
    for word in ahead:
        if word == "--":
            operands += ahead
        elif not word.startswith("-"):
            operands.append(word)
        elif re.fullmatch(known.option, word):
            value = next(ahead, "")
            scripts += [value] if word.endswith("e") else []
        elif not re.fullmatch(known.flag, word):
            return False
    # Once `-e` has given the pattern or the script, every operand is a file.
    return len(operands) <= (0 if scripts else known.max_operands) and all(
        re.fullmatch(known.operand, text, re.DOTALL) for text in (*operands, *scripts)
    )
