"""What deny rules and a guest's limits forbid, judged on real folders."""

import subprocess

import pytest

from bot.host.permissions import decisions
from bot.host.permissions.decisions import Request
from bot.host.permissions.denials import find_denial
from bot.host.permissions.read_scope import ReadScope
from bot.host.system.site import Site
from bot.link import messages as link

FILES = "prod.env", ".env", "src/app.py", "config/keys.yml", "secrets/a", "out/log", "uv.lock"
DENY = "read:*.env", "read:config/keys.yml", "Read: secrets/*", "edit:*.lock", "tool:Monitor"


@pytest.fixture
def site(tmp_path):
    for name in FILES:
        (tmp_path / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "work" / name).write_text("text")
    (tmp_path / "work/alias").symlink_to("prod.env")
    return Site(tmp_path / "work", tmp_path / "records")


def request(kind, subject, **more):
    return Request(kind=kind, subjects=(subject,), title="", body="", **more)


async def guest_scope(site, **more):
    agent, spec = link.AgentSpec("", (), {}, {}), link.WorkspaceSpec("")
    start = link.Start("", "", "", "", agent, spec, "read", is_guest=True, **more)
    return await ReadScope.of(start, site)


@pytest.mark.parametrize(
    "command",
    [
        *("cat prod.env", "head -1 ./PROD.ENV", "cat p*", "cat alias", "base64 < prod.env"),
        *("true && tail 'pro'd.env", "cd config && cat keys.yml", "cat $PWD/config/keys.yml"),
        *("bash -lc 'cd config; cat keys.yml'", "python3 -c \"print(open('prod.env').read())\""),
        *("python3 - <<E\nopen('config/keys.yml')\nE", "git show HEAD:prod.env", "source .env"),
        *("for f in *.env; do cat $f; done", "echo $(cat prod.env)", "cat $(ls *.env)"),
        *("grep -rn KEY", "grep -R KEY .", "grep -r src", "timeout 5 rg KEY", "tar cf - config"),
        *(
            "find . -type f -exec cat {} +",
            "find . | xargs cat",
            "cp -r secrets /tmp",
            "cd secrets",
        ),
        *("cat /elsewhere/app/config/keys.yml", "dd if=prod.env", "cp prod.env copy.txt"),
        *("(cd src && ls); cat config/keys.yml", "ls || cd src; cat config/keys.yml"),
        *("cd missing; cat config/keys.yml", "ls | cat | cat\ncd config && cat keys.yml"),
        *("eval cd config; cat keys.yml", "command cd config; cat keys.yml"),
        *("F=prod.env make", "sh -c 'cd src'; cat config/keys.yml", "ls *.env | xargs cat"),
        *("echo x > uv.lock", "echo x | tee -a uv.lock", "sed -i s/a/b/ uv.lock", "rm *.lock"),
    ],
)
def test_a_command_cannot_read_or_write_what_a_rule_denies(site, command):
    assert find_denial(request("run", command), ReadScope(site, DENY))


@pytest.mark.parametrize(
    "command",
    [
        *("cat src/app.py", "ls -la *", "grep -rn KEY src", "rg KEY src out", "cat uv.lock", ""),
        *("echo .env >> .gitignore", "find . -name '*.py'", "cat > a <<E\nsee prod.env\nE", "'"),
        "grep -r KEY --exclude='*.env' --exclude=alias --exclude-dir=config --exclude-dir=secrets",
        *("make test 2>&1 | tail", "git status", "find . -name '*.py' | head", "cat \0"),
        *("cd src; grep -r KEY .", "ls && cd src && rg KEY"),
    ],
)
def test_other_commands_are_left_alone(site, command):
    assert find_denial(request("run", command), ReadScope(site, DENY)) is None


def test_a_command_is_read_from_the_folder_that_it_starts_in(site):
    assert find_denial(request("run", "cat keys.yml", folder="config"), ReadScope(site, DENY))


def test_tools_read_search_and_edit_only_what_the_rules_leave(site):
    scope = ReadScope(site, DENY)
    for path in ("prod.env", "alias", "src/../.ENV", str(site.folder / "secrets/a"), "config"):
        assert find_denial(request("read", path), scope), path
    assert find_denial(request("edit", "prod.env"), scope).endswith("read:*.env")
    assert find_denial(request("run", "true", tool="Monitor"), scope).endswith("tool:Monitor")
    assert find_denial(request("read", "src"), scope) is None
    assert find_denial(request("read", ".", is_filtered=True), scope) is None
    hidden = {str(path.relative_to(site.folder)) for path in scope.unreadable(site.folder)}
    assert hidden == {"prod.env", ".env", "alias", "config/keys.yml", "secrets"}


async def test_a_guest_reads_tracked_files_only(site):
    for arguments in (["init", "-q"], ["add", "src", "alias"]):
        subprocess.run(["git", *arguments], cwd=site.folder, check=True)
    scope = await guest_scope(site)
    assert [name for name in FILES if not scope.objection(name)] == ["src/app.py"]
    assert all(map(scope.objection, ("alias", ".git/config", "..", "/etc/hostname")))
    assert find_denial(request("run", "cat out/log"), scope)
    assert find_denial(request("run", "touch new"), scope) is None


async def test_in_a_plain_folder_a_guest_reads_all_but_secrets_and_what_is_the_bots(site):
    private = str(site.folder / "config/keys.yml"), str(site.folder / "out")
    scope = await guest_scope(site, private=private, uploads=("mine",))
    assert [name for name in FILES if not scope.objection(name)] == ["src/app.py", "uv.lock"]
    assert all(map(scope.objection, ("ID_RSA", "a/b.pem", f"{link.UPLOADS}/other/a.png")))
    assert not any(map(scope.objection, (".env.example", f"{link.UPLOADS}/mine/a.png")))


async def test_a_guests_checkout_is_readable_though_it_lies_in_the_bots_state(site):
    scope = await guest_scope(site, private=(str(site.folder.parent),))
    assert not scope.objection("src/app.py")
    assert find_denial(request("run", "cat ../crewline.db"), scope) is None
    (site.folder.parent / "crewline.db").touch()
    assert find_denial(request("run", "cat ../crewline.db"), scope)


@pytest.mark.parametrize(
    "path", [".Git/hooks/x", ".CLAUDE/settings.json", "a/.agents/x", ".MCP.json"]
)
def test_protected_paths_are_found_in_any_case(site, path):
    rules = link.Rules(allow=("edit:*",))
    assert decisions.settle(request("edit", path), "edits", rules, site) is None
    assert decisions.settle(request("edit", "src/a"), "edits", rules, site).allow


def test_only_a_rule_that_was_made_for_it_lets_a_command_leave_its_sandbox(site):
    leaving = request("run", "git commit", leaves_sandbox=True)
    assert decisions.settle(leaving, "ask", link.Rules(allow=("git *",)), site) is None
    assert decisions.settle(leaving, "ask", link.Rules(allow=("unsandboxed:git *",)), site).allow
    assert find_denial(leaving, ReadScope(site, ("unsandboxed:*",)))
    assert find_denial(request("run", "git commit"), ReadScope(site, ("unsandboxed:*",))) is None


def test_a_wildcard_that_cannot_be_followed_to_its_end_is_denied(site):
    command = request("run", f"cat {'*/../' * 30}missing")
    assert "too many folders" in find_denial(command, ReadScope(site, DENY))


def test_a_pipeline_too_long_to_parse_is_denied(site):
    assert "too many `|`" in find_denial(request("run", "a|" * 20_000), ReadScope(site, DENY))
