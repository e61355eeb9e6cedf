"""The beginnings of commands that are fit to be allowed with any further arguments.

They build, test, check or look. A program that is not listed may delete, publish or run whatever
its arguments say, so it has no prefix.
"""

import re
import shlex
from collections.abc import Sequence

_NAME = r"\w[\w:./-]*"
_FOLDER = r"([\w./-]*/)?"
_PYTHON = rf"{_FOLDER}python[\d.]*"
_CHORE = r"(tests?|checks?|lint|build|format|fmt)"

_WRAPPERS = (
    r"[A-Za-z_]\w*=[\w:,./-]*",
    r"env|time|nice|timeout \d+[smh]?",
    r"(uv|poetry|pipenv|pdm|hatch) run|uvx",
    r"npx|bunx|(npm|pnpm|yarn|bundle) exec|pnpm|yarn",
    rf"{_PYTHON} -m",
)
_PROGRAMS = (
    "pytest|unittest|tox|nox|mypy|pyright|pylint|flake8|black|isort|ruff( check| format)?",
    "jest|vitest|mocha|tsc|eslint|prettier|biome|playwright test|(vite|next) build|node --test",
    "rspec|rubocop|phpunit|phpstan|ctest|cmake --build|gofmt|golangci-lint|shellcheck",
    "ls|cat|head|tail|wc|grep|rg|diff|stat|file|du|df|which|echo|sleep|jq|nl|cut",
    "mkdir|touch",
    "git( --no-pager)? (status|diff|log|show|blame|grep|ls-files|rev-parse|shortlog|add|commit)",
    "gh (pr|issue|run) (view|list|diff|checks|status)",
    "cargo (test|nextest|build|check|clippy|fmt|doc|bench|tree)",
    "go (test|build|vet|fmt|list|doc)",
    f"(dotnet|swift|mix|deno|bazel|flutter|dart|rails|rake|composer|mvnw?|gradlew?) {_CHORE}",
    "mvnw? (compile|verify|package)",
    f"(npm|pnpm|yarn|bun) (run {_NAME}|{_CHORE}|typecheck)",
    "pip3? (list|show|freeze)|npm ls|pre-commit run|terraform (validate|fmt)",
    "docker( compose)? (ps|logs|images)",
    f"make( {_NAME})?|just {_NAME}",
    f"({_PYTHON} )?{_FOLDER}manage.py (test|check)",
)
# A project's own script, such as `./run_tests.sh` or `python scripts/check.py`.
_SCRIPT = rf"(({_PYTHON}|node|bash|sh) (?!-){_FOLDER}|[\w./-]*/)(run[_-]?)?{_CHORE}(\.(sh|py|js))?"
_PREFIX = rf"(({'|'.join(_WRAPPERS)}) ){{0,6}}({_FOLDER}({'|'.join(_PROGRAMS)})|{_SCRIPT})(?= |$)"


def of(words: Sequence[str]) -> str | None:
    """The words that say what a command does, such as `uv run pytest`."""
    found = re.match(_PREFIX, shlex.join(words)[:300])
    return found[0] if found else None
