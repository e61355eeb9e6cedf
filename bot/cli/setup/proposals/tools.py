"""What each build tool's files say about installing and testing a project.

Every command is one of ours. A file only chooses among them, so no text of its own gets into one.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bot.cli.setup.proposals.folders import Folder, table_at


@dataclass(frozen=True, slots=True, kw_only=True)
class Commands:
    setup: str = ""
    check: str = ""
    others: tuple[str, ...] = ()
    """Further commands that only build, lint or test."""
    has_members: bool = False
    """It installs the projects below it too."""


_CHORES = "test", "check", "lint", "typecheck", "build"
_NODE_LOCKS = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
_NEVER_PASSES = r"no test specified|--watch(All)?(\s|$)"
_ONCE = {r"(react-scripts|craco) test$": "--watchAll=false", "ng test$": "--watch=false"}
"""Test scripts that wait for changes unless they are given an option."""
_IN_ALL_MEMBERS = {
    "npm": "npm test --workspaces --if-present",
    "pnpm": "pnpm --recursive --if-present run test",
}
_FOR_TESTS = "dev", "test", "tests", "testing"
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
    has_members = bool(package.get("workspaces")) or folder.has("pnpm-workspace.yaml")
    if tool not in locked:
        has_needs = has_members or any(map(package.get, ("dependencies", "devDependencies")))
        install = "npm install --no-package-lock" if tool == "npm" else f"{tool} install"
        setup = install if has_needs else ""
    elif tool == "yarn" and (folder.has(".yarnrc.yml") or re.match(r"[2-9]", version)):
        setup = "yarn install --immutable"
    else:
        setup = "npm ci" if tool == "npm" else f"{tool} install --frozen-lockfile"
    scripts = _scripts(package)
    chores = [
        # `bun test` is Bun's own runner, and not the script.
        f"{tool} test" if name == "test" and tool != "bun" else f"{tool} run {name}"
        for name in scripts
    ]
    for pattern, option in _ONCE.items():
        if re.match(pattern, scripts.get("test", "")):
            chores[0] += f" -- {option}" if tool == "npm" else f" {option}"
    if has_members and "test" not in scripts and tool in _IN_ALL_MEMBERS and _tests_below(folder):
        chores.insert(0, _IN_ALL_MEMBERS[tool])
    check, *others = chores or [""]
    return Commands(setup=setup, check=check, others=tuple(others), has_members=has_members)


def _scripts(package: dict[str, Any]) -> dict[str, str]:
    """Its scripts that are chores and can pass, the best check first."""
    found = {name: str(table_at(package, "scripts").get(name) or "") for name in _CHORES}
    return {name: it for name, it in found.items() if it and not re.search(_NEVER_PASSES, it)}


def _tests_below(folder: Folder) -> bool:
    """Whether some packages further down have a test script, and all of those can pass."""
    packages = map(folder.table, folder.below("package.json"))
    tested = [package for package in packages if "test" in table_at(package, "scripts")]
    return bool(tested) and all("test" in _scripts(package) for package in tested)


def python(folder: Folder) -> Commands | None:
    project = folder.table("pyproject.toml")
    tools = table_at(project, "tool")
    declared = folder.text("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", *_REQUIREMENTS)
    has_pytest = "pytest" in declared or folder.has("pytest.ini", "conftest.py")
    optional = table_at(project, "project", "optional-dependencies")
    extras = [name for name in _FOR_TESTS if name in optional]
    has_members, pytest = "workspace" in table_at(tools, "uv"), "pytest"
    if project and (folder.has("uv.lock") or "uv" in tools):
        groups = table_at(project, "dependency-groups").keys() - {"dev"}  # That is a default.
        options = (
            *["--locked"] * folder.has("uv.lock"),
            *["--all-packages"] * has_members,
            *(f"--extra {name}" for name in extras),
            *(f"--group {name}" for name in _FOR_TESTS if name in groups),
        )
        setup, run = " ".join(("uv sync", *options)), "uv run "
    elif project and (folder.has("poetry.lock") or "poetry" in tools):
        setup, run = f"poetry install{''.join(f' -E {name}' for name in extras)}", "poetry run "
    else:
        wanted = [f"-r {name}" for name in _REQUIREMENTS if folder.has(name)]
        if "project" in project or folder.has("setup.py"):
            wanted.append(f"-e '.[{','.join(extras)}]'" if extras else "-e .")
        else:
            pytest = "python -m pytest"  # Only so can tests import code that is not installed.
        if not (wanted or (project and has_pytest)):
            return None
        # It runs the tests of unittest too, whereas unittest would silently skip pytest's.
        has_pytest |= folder.has("tests") and not folder.has("manage.py")
        installed = f"{folder.text(*_REQUIREMENTS)}{[*map(optional.get, extras)]}"
        wanted += ["pytest"] * (has_pytest and "pytest" not in installed)
        setup = f"python3 -m venv .venv && .venv/bin/pip install {' '.join(wanted)}"
        run = ".venv/bin/"
    checks = {
        pytest: has_pytest,
        "python manage.py test": folder.has("manage.py"),
        "python -m unittest discover tests": folder.has("tests"),
    }
    linters = {"ruff check": "ruff" in declared, "mypy .": "mypy" in declared}
    return Commands(
        setup=setup,
        check=next((run + command for command, is_there in checks.items() if is_there), ""),
        others=tuple(run + command for command, is_there in linters.items() if is_there),
        has_members=has_members,
    )


def cargo(folder: Folder) -> Commands | None:
    if not (manifest := folder.table("Cargo.toml")):
        return None
    # With a package at the top of a workspace, cargo would test that one alone.
    check = "cargo test" + " --workspace" * ({"workspace", "package"} <= manifest.keys())
    others = "cargo test", "cargo build", "cargo check", "cargo clippy"
    return Commands(setup="cargo fetch", check=check, others=others)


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
