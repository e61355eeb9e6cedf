"""What each build tool's files say about installing and testing a project.

Every command is one of ours. A file only chooses among them, so no text of its own gets into one.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from bot.cli.setup.proposals.folders import Folder, table_at


@dataclass(frozen=True, slots=True, kw_only=True)
class Commands:
    setup: str = ""
    check: str = ""
    others: tuple[str, ...] = ()
    """Further commands that only build, lint or test."""


_CHORES = "test", "check", "lint", "typecheck", "build"
_NODE_LOCKS = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
_NEVER_PASSES = r"no test specified|--watch(All)?(\s|$)"
_REQUIREMENTS = (
    *("requirements.txt", "requirements-dev.txt", "requirements_dev.txt"),
    *("dev-requirements.txt", "requirements-test.txt", "test-requirements.txt"),
)


def node(folder: Folder) -> Commands | None:
    if not (package := folder.table("package.json")):
        return None
    named, _, version = str(package.get("packageManager")).partition("@")
    locked = [tool for tool, locks in _NODE_LOCKS.items() if folder.has(*locks)]
    tool = named if named in _NODE_LOCKS else next(iter(locked), "npm")
    if tool not in locked:
        has_needs = any(map(package.get, ("dependencies", "devDependencies", "workspaces")))
        install = "npm install --no-package-lock" if tool == "npm" else f"{tool} install"
        setup = install if has_needs else ""
    elif tool == "yarn" and (folder.has(".yarnrc.yml") or re.match(r"[2-9]", version)):
        setup = "yarn install --immutable"
    else:
        setup = "npm ci" if tool == "npm" else f"{tool} install --frozen-lockfile"
    scripts = table_at(package, "scripts")
    chores = [
        # `bun test` is Bun's own runner, and not the script.
        f"{tool} test" if name == "test" and tool != "bun" else f"{tool} run {name}"
        for name in _CHORES
        if scripts.get(name) and not re.search(_NEVER_PASSES, str(scripts[name]))
    ]
    return Commands(setup=setup, check=next(iter(chores), ""), others=tuple(chores[1:]))


def python(folder: Folder) -> Commands | None:
    project = folder.table("pyproject.toml")
    tools = table_at(project, "tool")
    declared = folder.text("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", *_REQUIREMENTS)
    has_pytest = "pytest" in declared or folder.has("pytest.ini", "conftest.py")
    optional = table_at(project, "project", "optional-dependencies")
    extras = [name for name in ("dev", "test", "tests", "testing") if name in optional]
    if project and (folder.has("uv.lock") or "uv" in tools):
        locked = " --locked" if folder.has("uv.lock") else ""
        setup, run = f"uv sync{locked}{''.join(f' --extra {name}' for name in extras)}", "uv run "
    elif project and (folder.has("poetry.lock") or "poetry" in tools):
        setup, run = f"poetry install{''.join(f' -E {name}' for name in extras)}", "poetry run "
    else:
        wanted = [f"-r {name}" for name in _REQUIREMENTS if folder.has(name)]
        if "project" in project or folder.has("setup.py"):
            wanted.append(f"-e '.[{','.join(extras)}]'" if extras else "-e .")
        if not (wanted or (project and has_pytest)):
            return None
        if (
            has_pytest
            and "pytest" not in f"{folder.text(*_REQUIREMENTS)}{[*map(optional.get, extras)]}"
        ):
            wanted.append("pytest")
        setup, run = (
            f"python3 -m venv .venv && .venv/bin/pip install {' '.join(wanted)}",
            ".venv/bin/",
        )
    checks = {
        "pytest": has_pytest,
        "python manage.py test": folder.has("manage.py"),
        "python -m unittest discover tests": folder.has("tests"),
    }
    linters = {"ruff check": "ruff" in declared, "mypy .": "mypy" in declared}
    return Commands(
        setup=setup,
        check=next((run + command for command, is_there in checks.items() if is_there), ""),
        others=tuple(run + command for command, is_there in linters.items() if is_there),
    )


def cargo(folder: Folder) -> Commands | None:
    if not folder.table("Cargo.toml"):
        return None
    others = "cargo build", "cargo check", "cargo clippy"
    return Commands(setup="cargo fetch", check="cargo test", others=others)


def go(folder: Folder) -> Commands | None:
    if not folder.has("go.mod"):
        return None
    others = "go build ./...", "go vet ./..."
    return Commands(setup="go mod download", check="go test ./...", others=others)


def jvm(folder: Folder) -> Commands | None:
    if folder.has("pom.xml"):
        maven = "./mvnw" if folder.has("mvnw") else "mvn"
        return Commands(check=f"{maven} test", others=(f"{maven} compile",))
    if folder.has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
        gradle = "./gradlew" if folder.has("gradlew") else "gradle"
        return Commands(check=f"{gradle} test", others=(f"{gradle} build",))
    return None


def bundler(folder: Folder) -> Commands | None:
    if not folder.has("Gemfile"):
        return None
    check = ""
    if folder.has(".rspec", "spec"):
        check = "bundle exec rspec"
    elif folder.has("Rakefile") and folder.has("test"):
        check = "bundle exec rake test"
    others = ("bundle exec rubocop",) if folder.has(".rubocop.yml") else ()
    return Commands(setup="bundle install", check=check, others=others)


def tasks(folder: Folder) -> Commands | None:
    """The targets of make or just. `install` is no set-up, as it may write outside the checkout."""
    makefile = folder.text("GNUmakefile", "makefile", "Makefile")
    justfile = folder.text("justfile", "Justfile", ".justfile")
    rules = re.findall(r"(?m)^(\w[\w ./-]*)::?(?![:=])", makefile)
    # A recipe counts if each of its parameters may be left out.
    recipes = re.findall(r"(?m)^@?([\w-]+)(?: +(?:\*\$?[\w-]+|[+$]*[\w-]+=\S+))* *:(?!=)", justfile)
    targets = {name: f"make {name}" for rule in rules for name in rule.split()}
    targets |= {name: f"just {name}" for name in recipes}
    setups = [targets[name] for name in ("setup", "bootstrap", "deps") if name in targets]
    checks = [targets[name] for name in ("test", "tests", "check") if name in targets]
    others = tuple(targets[name] for name in _CHORES if name in targets)
    if not (setups or checks or others):
        return None
    return Commands(setup=next(iter(setups), ""), check=next(iter(checks), ""), others=others)


LANGUAGES: tuple[Callable[[Folder], Commands | None], ...] = (node, python, cargo, go, jvm, bundler)
