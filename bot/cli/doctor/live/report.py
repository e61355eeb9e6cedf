"""The report for a bug ticket.

It is built from our own words, scopes and error codes. No sentence of a platform's is copied,
since any of them may hold an id or a name.
"""

import platform
import re
from collections.abc import Iterator, Sequence

from bot.base.release import version
from bot.cli.doctor.live.table import Table

_CODE = re.compile(r"\(((?:code|HTTP) \d{1,10}|[a-z]+(?:_[a-z]+)+)\)")
"""A platform's error code, as connectors write it: `(code 230002)` or `(not_in_channel)`."""


def render(tables: Sequence[Table]) -> str:
    machine = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    sections = ("\n".join(_lines(table)) for table in tables)
    return (
        "\n\n".join([f"crewline doctor --live\nCrewline {version()}, {machine}", *sections]) + "\n"
    )


def _lines(table: Table) -> Iterator[str]:
    where = "a direct message" if table.is_direct else "a named chat"
    yield f"A {table.platform} bot, {'running' if table.is_running else 'stopped'}, in {where}"
    problems = " ".join(found.text for found in table.findings if found.level in ("warn", "fail"))
    if lacking := _scopes(table, problems):
        yield f"  It lacks: {', '.join(lacking)}"
    for row in table.rows:
        facts = [row.error, *_CODE.findall(row.detail), *_scopes(table, row.detail)]
        cause = ", ".join(facts) if row.outcome == "fail" else ""
        yield f"  {row.outcome:4}  {row.step:8}  {row.seconds:5.1f} s  {cause}".rstrip()


def _scopes(table: Table, text: str) -> list[str]:
    words = {word.rstrip(".:") for word in re.findall(r"[\w.:]+", text)}
    return [
        scope.name for scope in (table.guide.scopes if table.guide else ()) if scope.name in words
    ]
