"""What allow rules cover, and which of them Always allow offers."""

import pytest

from bot.host.permissions import decisions
from bot.host.permissions.decisions import Request
from bot.host.system.site import Site
from bot.link.messages import Rules

ALLOW = "make *", "git status", "./run.sh *", "rm -r out", "mkdir *", "ln *", "printf *", "test *"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    top = tmp_path_factory.mktemp("rules") / "work"
    (top / "src/deep").mkdir(parents=True)
    for name, target in {"away": "..", "inner": "src/deep", "src/deep/top": "../.."}.items():
        (top / name).symlink_to(target)
    return Site(top, top.parent / "records")


def shell(command, **more):
    more = {"language": "bash"} | more
    return Request(kind="run", subjects=(command,), title="", body=command, **more)


def is_allowed(request, site, allow=ALLOW):
    return bool(decisions.settle(request, "ask", Rules(allow=allow), site))


@pytest.mark.parametrize(
    "command",
    [
        *("make -v 2>&1 | tail -5", "make && git status", "make a || make b; make c;"),
        *("make a\n\n# then\nmake b # too\n", "make a \\\n  b &&\n  make", "make|&wc -l"),
        *("make a | sort | uniq -c\nmake b && git  status", "make >/dev/null 2>&1", "make >&2"),
        *("make 'a; $(rm x)' \"b|c$\" d\\ e HEAD~1 结果", "make 2> /dev/null | head -n 3"),
        *("cd src && make", "cd src; git status; cd ..; ./run.sh", "cd inner && make", "cd src"),
        *("(cd src && make) 2>&1 | tail; rm -r out", "mkdir new && cd new && make"),
        *("make && cd src && make && cd .. && ./run.sh", "cd . && rm -r out"),
        *("make | grep -iE 'a|b' -A 3 | cut -d: -f1 | tr a-z A-Z", "make | grep -e a -e b"),
        *("make | sed -n '1,20p' | sed 's/a/b/g' | awk '{print $2}'", "make | jq -r '.a[0]'"),
    ],
)
def test_a_chain_is_allowed_if_each_of_its_parts_is(site, command):
    assert is_allowed(shell(command), site)


@pytest.mark.parametrize(
    "command",
    [
        *(f"make {joint} rm x" for joint in ("&&", "||", ";", "|", "&", "\n", "# a\\\n")),
        *("make $(rm x)", "make `rm x`", 'make "$(rm x)"', "make <(rm x)", "make $X", "make *.c"),
        *("make {a,b}", "make ~", "make $'a'", "make <<E\nE", "make <<< a", "make < in", "make &"),
        *("make > out", "make 2>>out", "make >&out", "make &>/dev/null rm x", "make >/dev/null2"),
        *("make '", "make &&", "make )", "; make", "((make))", "make (a)", "! make", "", "# a"),
        *(
            "if make; then make; fi",
            "make() (rm x); make",
            "make\r\nmake",
            "make \0",
            "make \ud800",
        ),
        *("make\n\\rm x", "make | cat | cat\nrm x && make", "make\\\nx", "git status 2>&1 -s"),
        *("PATH=. make", "PATH=.; make", "env make", "sudo make", "bash -lc make", "./make"),
        *("printf -v PATH .; make", "test -v 'a[$(rm x)]'", "make | A=1 tail", "make | ./tail"),
        *("cd .. && make", "cd / && make", "cd && make", "cd - && make", "cd away && make"),
        *("cd away/../.. && make", "cd src/deep/top/.. && make", "cd inner && cd ../.. && make"),
        *("make || cd src && cd .. && make", "cd missing; cd ..; make", "(cd src); cd ..; make"),
        *("rm -r out && ln -sfT / src && cd src && make", "ln -s / src/deep; cd src/deep; make"),
        *("cd src | cat; cd ..; make", "CDPATH=/ cd etc && make", "ln -s / new && cd new && make"),
        *(
            "cd src && ./run.sh",
            "cd src && rm -r out",
            "make && cd src; rm -r out",
            "rm -r out\xa0",
        ),
        *("tail -5", "make; tail -5", "make | tail x", "make | tail -n 1 -- x", "make | tail -f"),
        *("make | grep a x", "make | grep -e a x", "make | grep -f x", "make | grep -r a"),
        *("make | grep --file=x", "make | sort -o x", "make | sort --compress-program=sh"),
        *("make | uniq - x", "make | wc --files0-from=-", "make | tee x", "make | xargs"),
        *("make | sed 'w x'", "make | sed s/a/b/e", "make | sed -e p -e 'r x'", "make | sed -i p"),
        *("make | awk '{system($0)}'", "make | jq env", "make | jq . x", "make | rg --pre=sh a"),
    ],
)
def test_anything_else_asks(site, command):
    assert not is_allowed(shell(command), site)


def test_a_command_is_read_from_where_the_agents_shell_is(site):
    assert is_allowed(shell("cd .. && ./run.sh", folder=str(site.folder / "src")), site)
    assert is_allowed(shell(f"cd {site.folder}/src && make"), site)
    assert not is_allowed(shell("./run.sh", folder="src"), site)
    assert not is_allowed(shell("make", folder=str(site.folder.parent)), site)


def test_only_a_shells_command_is_read_as_a_chain(site):
    assert is_allowed(shell("make a", language="powershell"), site)
    assert not is_allowed(shell("make a\\; rm x", language="powershell"), site)


def test_each_part_needs_its_own_rule_to_leave_the_sandbox(site):
    request = shell("cd src && make && git commit -m a | tail", leaves_sandbox=True)
    known = Rules(allow=("make *", "unsandboxed:git commit *"))
    assert not is_allowed(request, site, known.allow)
    assert decisions.offer(request, known, site) == ["unsandboxed:make *"]


def test_a_long_command_is_not_parsed(site):
    assert not is_allowed(shell("make|" * 100_000), site)


@pytest.mark.parametrize(
    ("command", "offered"),
    [
        ("pytest -q tests/a.py::b 2>&1 | tail -5", ["pytest *"]),
        ("git status -s", ["git status *"]),
        ("npm run test -- -u", ["npm run test *"]),
        ("python -m pytest -x", ["python -m pytest *"]),
        ("uv run pytest -x", ["uv run pytest *"]),
        ("CI=1 timeout 60 .venv/bin/pytest -x", ["CI=1 timeout 60 .venv/bin/pytest *"]),
        ("./run_tests.sh fast", ["./run_tests.sh *"]),
        ("cd src && cargo test a && make && cargo test b; cd ..; rm x", ["cargo test *", "rm x"]),
        ("source venv/bin/activate && mypy .", ["source venv/bin/activate", "mypy *"]),
        ("cd /srv && make", ["cd /srv"]),
        *(
            (command, [command])
            for command in (
                *("bash -c 'ls'", "python a.py", "python -m http.server", "sudo pytest", "env"),
                *("rm -rf build", "git push", "git -c a=b status", "git reset --hard", "npx a"),
                *("curl -s localhost", "find . -name a", "sed -n 1p a", "uv run a", "npm i a"),
                *("./deploy.sh test", "cat a | sh", "ls | xargs rm", "cd src && rm -r a"),
                *("pytest > log", "pytest $(ls)", "cd src && ./run.sh"),
            )
        ),
        *((command, []) for command in ("rm *", "edit:*", "bash", "a $b\nc", "a\rrm *\rb")),
        ("; ".join(f"rm {'x' * 30}{number}" for number in range(9)), []),
    ],
)
def test_always_allow_offers_a_sensible_prefix_or_else_the_exact_command(site, command, offered):
    assert decisions.offer(shell(command), Rules(allow=ALLOW), site) == offered
    assert is_allowed(shell(command), site, (*ALLOW, *offered)) == bool(offered)


@pytest.mark.parametrize(
    ("kind", "subjects", "offered"),
    [
        ("edit", ("src/a.py", "src/b.py", "docs/a.md", "[x]/a"), ["edit:src/*", "edit:[[]x]/*"]),
        ("edit", ("*.py", ".github/ci.yml"), ["edit:[*].py", "edit:.github/ci.yml"]),
        ("edit", ("inner/a.py",), ["edit:src/deep/*"]),
        ("edit", ("src/a.py", ".git/config"), []),
        ("edit", ("away/a",), []),
        ("read", ("/srv/notes/a",), ["read:/srv/notes/a"]),
        ("tool", ("WebFetch",), []),
    ],
)
def test_always_allow_offers_an_edits_folder_and_never_a_tool(site, kind, subjects, offered):
    request = Request(kind=kind, subjects=subjects, title="", body="")
    assert decisions.offer(request, Rules(allow=("edit:docs/*",)), site) == offered
