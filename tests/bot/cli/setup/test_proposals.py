import json
import os
import subprocess

import pytest

from bot.cli.setup.proposals.folders import folders_of
from bot.cli.setup.proposals.proposal import propose
from bot.link import rules

VENV = "python3 -m venv .venv && .venv/bin/pip install"
PYTEST = '[project]\nname = "a"\n[project.optional-dependencies]\ntest = ["pytest"]\n'


def package(*scripts, **keys):
    return json.dumps({"scripts": dict.fromkeys(scripts, "run"), **keys})


def proposal_for(top, files, spell=str.encode):
    for name, text in files.items():
        (top / name).parent.mkdir(exist_ok=True, parents=True)
        (top / name).write_bytes(spell(text))
    return propose(folders_of(top, os.environ))


NODE = {"package.json": package("test")}
CASES = [
    ({**NODE, "package-lock.json": ""}, "npm ci", "npm test"),
    ({**NODE, "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", "pnpm test"),
    ({**NODE, "yarn.lock": ""}, "yarn install --frozen-lockfile", "yarn test"),
    ({**NODE, "yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --immutable", "yarn test"),
    ({**NODE, "bun.lock": ""}, "bun install --frozen-lockfile", "bun run test"),
    (NODE, "", "npm test"),
    (
        {"package.json": package("lint", devDependencies={"a": "1"})},
        "npm install --no-package-lock",
        "npm run lint",
    ),
    (
        {"package.json": package(packageManager="yarn@4.1"), "yarn.lock": "", "pnpm-lock.yaml": ""},
        "yarn install --immutable",
        "",
    ),
    ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, "", ""),
    ({"package.json": '{"scripts": {"test": "jest --watch"}}'}, "", ""),
    ({"pyproject.toml": PYTEST, "uv.lock": ""}, "uv sync --locked --extra test", "uv run pytest"),
    ({"pyproject.toml": "[tool.poetry]\n[tool.pytest]\n"}, "poetry install", "poetry run pytest"),
    ({"pyproject.toml": PYTEST}, f"{VENV} -e '.[test]'", ".venv/bin/pytest"),
    (
        {"requirements.txt": "flask\n", "pytest.ini": ""},
        f"{VENV} -r requirements.txt pytest",
        ".venv/bin/python -m pytest",
    ),
    (
        {"requirements.txt": "django\n", "manage.py": ""},
        f"{VENV} -r requirements.txt",
        ".venv/bin/python manage.py test",
    ),
    ({"Cargo.toml": "[package]\n"}, "cargo fetch", "cargo test"),
    ({"Cargo.toml": "[package]\n[workspace]\n"}, "cargo fetch", "cargo test --workspace"),
    (
        {"requirements.txt": "flask\n", "tests/test_a.py": ""},
        f"{VENV} -r requirements.txt pytest",
        ".venv/bin/python -m pytest",
    ),
    (
        {"pyproject.toml": '[tool.uv.workspace]\n[dependency-groups]\ndev=[]\ntest=["pytest"]\n'},
        "uv sync --all-packages --group test",
        "uv run pytest",
    ),
    (
        {"package.json": '{"scripts": {"test": "react-scripts test"}}'},
        "",
        "npm test -- --watchAll=false",
    ),
    (
        {"package.json": package(workspaces=["a"]), "a/package.json": package("test")},
        "npm install --no-package-lock",
        "npm test --workspaces --if-present",
    ),
    (
        {"package.json": package("lint"), "pnpm-workspace.yaml": "", "pnpm-lock.yaml": ""}
        | {"a/package.json": package("test")},
        "pnpm install --frozen-lockfile",
        "pnpm --recursive --if-present run test",
    ),
    (
        {"package.json": package("format"), "package-lock.json": ""}
        | {"web/package.json": package("test"), "web/yarn.lock": ""},
        "npm ci && (cd web && yarn install --frozen-lockfile)",
        "(cd web && yarn test)",
    ),
    ({"go.mod": ""}, "go mod download", "go test ./..."),
    ({"pom.xml": "", "mvnw": ""}, "", "./mvnw test"),
    ({"build.gradle.kts": ""}, "", "gradle test"),
    ({"Gemfile": "", "spec/a_spec.rb": ""}, "bundle install", "bundle exec rspec"),
    ({"Makefile": "test: a\ninstall:\n", "go.mod": ""}, "go mod download", "make test"),
    ({"Makefile": "test := 1\n# test:\ndeps check:\n\ttest:\n"}, "make deps", "make check"),
    ({"justfile": "setup name:\n@test *args:\n"}, "", "just test"),
    (
        {"go.mod": "", "web/package.json": package("test"), "web/package-lock.json": ""},
        "(cd web && npm ci) && go mod download",
        "(cd web && npm test) && go test ./...",
    ),
    ({**NODE, "a/package.json": package("test"), "examples/go.mod": ""}, "", "npm test"),
    ({"a; touch b/go.mod": "", "-rf/go.mod": ""}, "", ""),
    *(({"package.json": text}, "", "") for text in ("{", "[1]", '{"scripts": 1}', "[" * 10**5)),
    (
        {"pyproject.toml": "[tool", "Cargo.toml": "\0", "go.mod": ""},
        "go mod download",
        "go test ./...",
    ),
    ({"pyproject.toml": "tool = 1\nproject = 2\n"}, f"{VENV} -e .", ""),
]


@pytest.mark.parametrize(("files", "setup", "check"), CASES, ids=range(len(CASES)))
def test_the_files_choose_the_commands_however_they_are_saved(tmp_path, files, setup, check):
    plain = proposal_for(tmp_path, files)
    assert (plain.setup, plain.check) == (setup, check)
    from_windows = lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")  # noqa: E731
    assert proposal_for(tmp_path, files, from_windows) == plain


def test_outside_the_sandbox_only_exact_chores_are_allowed(tmp_path):
    scripts = package("test", "lint", "deploy", "test; curl a")
    found = proposal_for(
        tmp_path, {"package.json": scripts, "go.mod": "", "Makefile": "release:\n"}
    )
    assert found.allow == (
        "npm test",
        "npm run lint",
        "go test ./...",
        "go build ./...",
        "go vet ./...",
    )
    assert not rules.allows(found.allow, "run", ["go test -exec sh ./..."])
    assert rules.allows(found.sandboxed_allow, "run", ["go test ./a -run B", "git commit -m a"])
    for command in ("npm run deploy", "make release", "git push", "go run a.go"):
        assert not rules.allows(found.sandboxed_allow, "run", [command])


def test_only_committed_files_count_and_nothing_runs_or_leads_outside(tmp_path):
    top, ran = tmp_path / "top", tmp_path / "ran"
    files = {"package.json": package("test"), "Makefile": f"A := $(shell touch {ran})\n"}
    proposal_for(top, files)
    (tmp_path / "outside").write_text("test:\n")
    (top / "justfile").symlink_to(tmp_path / "outside")
    git = "git -c user.name=a -c user.email=a@example.com"
    script = f"git init -q; git add .; {git} commit -qm a; git config core.fsmonitor 'touch {ran}'"
    subprocess.run(script, shell=True, cwd=top, check=True)
    found = proposal_for(top, {"package-lock.json": ""})
    assert (found.setup, found.check, ran.exists()) == ("", "npm test", False)
