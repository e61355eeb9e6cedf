"""The commands of a turn that may only read, with real git in a repository full of traps."""

import subprocess
from dataclasses import replace

import pytest

from bot.host.permissions.read_scope import ReadScope
from bot.host.reading import commands
from bot.host.reading.places import Forbidden, Unsupported
from bot.host.system.site import Site
from bot.link import messages as link

SCRIPT = r"""
    echo OUTSIDE > outside
    git init -q -b main work; cd work
    git config user.name Ann; git config user.email ann@example.com
    commit() { git add -A; git commit -qm "$1"; }
    mkdir src private
    printf 'one\ntwo\n' > src/app.py; echo 'KEY=HIDDEN' > .env; echo 'HIDDEN' > private/plan
    seq 19 > old.env; echo HIDDEN >> old.env; echo UNTRACKED > local.yml
    ln -s ../outside link; echo '* diff=trap filter=trap' > .gitattributes
    commit 'Begin the app'; git tag -am First v0
    git rm -q old.env; git rm -q --cached local.yml; echo local.yml > .gitignore; seq 20 > numbers
    commit 'Count to twenty'
    printf 'one\nthree\n' > src/app.py; commit 'Mend the app'; git tag v1
    echo 'KEY=HIDDEN2' > .env; commit 'Change the key'
    for ref in heads/crewline/0123abcd other/ref; do
        echo ELSEWHERE > src/app.py; commit ELSEWHERE
        git update-ref refs/$ref HEAD; git rev-parse HEAD > ../commit; git reset -q --hard HEAD~
    done
    echo ELSEWHERE > src/app.py; git stash -qm ELSEWHERE
    git rev-parse HEAD:.env > ../blob
    echo four >> src/app.py; echo 'KEY=HIDDEN3' > .env; touch numbers
    printf '#!/bin/sh\ntouch "%s/ran"\n' "$PWD" > ../trap; chmod +x ../trap
    cp ../trap .git/hooks/post-index-change
    for key in diff.trap.textconv diff.trap.command diff.external filter.trap.clean core.pager \
        core.fsmonitor gpg.program; do git config $key "$PWD/../trap"; done
"""


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("reading")
    subprocess.run(["sh", "-ec", SCRIPT], cwd=top, check=True)
    return top


@pytest.fixture
def run(top):
    """Gives a command's output or its refusal, and checks that it has changed nothing."""

    def files():
        return {path: path.lstat().st_mtime_ns for path in (top / "work").rglob("*")}

    async def run(command, who="member", folder="work"):
        deny = ("read:*.env", "read:private") if who == "ruled" else ()
        start = link.Start("", "", "", "", None, None, "read", is_guest=who == "guest")
        scope = await ReadScope.of(start, Site(top / folder, top / "record"))
        names = {name: (top / name).read_text().strip() for name in ("commit", "blob")}
        try:
            command = command.replace("COMMIT", names["commit"]).replace("BLOB", names["blob"])
            command = command.replace("WORK", str(top / folder))
            output = await commands.run(command, ".", replace(scope, deny=deny))
        except (Unsupported, Forbidden) as error:
            return f"refused: {error}"
        finally:
            assert files() == before, command
        return ("refused: " if b"is neither a commit" in output.data else "") + output.data.decode()

    before = files()
    return run


WORKING = {
    "git log --oneline | head -2": "Mend the app",
    "git --no-pager log -n 1 --format='%an: %s %G?' -- src 2>&1": "Ann: Mend the app",
    "git log -p --graph -2 --author Ann": "+three",
    "git log --stat --since '1 day ago'": "Change the key",
    "git log -S three --oneline": "Mend the app",
    "git log -L1,2:src/app.py": "-two",
    "git log --follow -p src/app.py": "+two",
    "git log v1~2..v1 --format=%s -- *.py": "Mend the app",
    "cd src && git blame -L 2,2 app.py": "three",
    "git log master || git log -1 --format=%s": "before a path.\nChange the key",
    "git diff": "+four",
    "git diff HEAD~2 HEAD": "+three",
    "git show": "Change the key",
    "git show v0": "+two",
    "git show v1^:src/app.py": "two",
    "cat src/*.py | wc -l": "3",
    "nl -ba src/app.py | sed -n '2,3p'": "2\tthree",
    "rg -n 'thr\\w+' -g '*.{py,c}'": "src/app.py:2:three",
    "rg --files | rg app": "src/app.py",
    "grep -rn three . --include=*.py": "src/app.py:2:three",
    "find . -name '*.py' -type f; ls src": "./src/app.py\napp.py",
    "grep -c nothing numbers || echo none && pwd": "none",
    "git status": "modified:   src/app.py",
    "git status -sb --untracked-files=all": "## main\n M .env\n M src/app.py\n",
    "git -C WORK --no-pager log -1 --format=%s; git -C src ls-files": "the key\nsrc/app.py\n",
    "git branch -a --contains v1 && git branch --show-current": "* main\nmain\n",
    "git tag --sort -creatordate --list 'v*'; git describe --tags": "v1-1-g",
    "git rev-parse --abbrev-ref HEAD; git rev-list --count v1..HEAD": "main\n1\n",
    "git merge-base --is-ancestor v1 HEAD && git shortlog -sn": "4\tAnn",
    "git ls-files '*.py' | tr a-z A-Z": "SRC/APP.PY",
    "git ls-tree -r --name-only HEAD src; git ls-tree v1 src/": "src/app.py\nsrc/app.py\n",
    "git grep -nC 1 four -- '*.py'": "src/app.py-2-three\nsrc/app.py:3:four",
    "cd src && git grep -ie TWO v1~": "v1~:src/app.py:two",
    "printf '%s\\n' ---; rg -t py -l three": "---\nsrc/app.py",
}


@pytest.mark.parametrize("who", ["member", "guest"])
async def test_questions_about_the_code_are_answered(run, who):
    for command, expected in WORKING.items():
        output = await run(command, who)
        assert expected in output, command
        assert "master" in command or not output.startswith("refused"), command


REFUSED = (
    *("git log --output=x", "git log --output x", "git diff --out=x", "git log -p --ext-diff"),
    *("git diff --no-index local.yml numbers", "git diff ../outside numbers", "git diff -Onumbers"),
    *("git diff -- /dev/null ../outside", "git show --textconv", "git log --show-signature"),
    *("git blame --contents local.yml numbers", "git blame -S local.yml numbers", "git log -g"),
    *("git blame --ignore-revs-file=local.yml numbers", "git log --reflog", "git log --stdin"),
    *("git -c core.pager=sh log", "git -C .. log", "git --git-dir=.git log", "git log --help"),
    *("GIT_EXTERNAL_DIFF=sh git diff", "git log --remerge-diff", "git diff --submodule=diff"),
    *("git commit -am x", "git stash", "git config a.b c", "git log > x", "git log | tee x"),
    *("git log; touch x", "git log $(touch x)", "git log | sh", "(git log)", "git log &"),
    *("git show stash", "git show COMMIT", "git show COMMIT:src/app.py", "git show BLOB"),
    *("git diff crewline/0123abcd", "git log refs/other/ref", "git show 'HEAD@{1}'"),
    *("git show :/ELSEWHERE", "git diff HEAD..COMMIT", "git blame COMMIT -- src/app.py"),
    *("cat ../outside", "cat link", "cat ../out*", "cat ~/x", "cd .. && cat outside", "ls /"),
    *("sort -o x numbers", "sed -i s/1/2/ numbers", "sed -n '1w x' numbers", "tail -f numbers"),
    *("grep -f ../outside numbers", "rg --pre sh x", "rg x -g '{..,a}/*'", "env", "./git log"),
    *("find . -delete", "find . -exec touch x ';'", "find -L .", "wc --files0-from=local.yml"),
    *("git branch x", "git branch -D main", "git branch -m x", "git tag x", "git tag -d v1"),
    *("git tag --format='%(*raw)'", "git branch --merged COMMIT", "git rev-parse HEAD:.env"),
    *("git status -v", "git ls-files -s", "git ls-files -X local.yml", "git describe --dirty"),
    *("git grep -Osh x", "git grep -f local.yml", "git grep --untracked x", "git grep x BLOB"),
    *("git grep --no-index x", "git grep --textconv x", "git grep x COMMIT", "git ls-tree COMMIT"),
    *("git -C / log", "git rev-list --objects HEAD", "git shortlog --output=x", "printf %n x"),
)


async def test_nothing_else_runs(run):
    for command in REFUSED:
        assert (await run(command)).startswith("refused"), command
    assert "ELSEWHERE" not in await run("git log --all -p; uniq numbers x; grep -R OUTSIDE .")
    assert "OUTSIDE" not in await run("grep -R OUTSIDE .; rg OUTSIDE; cat *")


PRYING = (
    *("git log -p --since=yesterday", "git log --all -p -1", "git log -p -1 -- ."),
    *("git show", "git show HEAD~3", "git show v0"),
    *("git diff", "git diff HEAD~3", "git diff --cached HEAD~3", "git log -p -- '*env' '*.yml'"),
    *("git show HEAD:.env", "git show HEAD~3:old.env", "git show HEAD~3:src/../old.env"),
    *("cd src; git show HEAD:../.env", "git blame .env", "git blame HEAD~3 -- old.env"),
    *("git log -L1,1:.env", "git log -L1,20:numbers", "git log --follow -p numbers"),
    *("git show -M HEAD~2", "git log -p --word-diff", "git show HEAD:numbers HEAD"),
    *("cat .env", "cat .e*", "head -1 src/../.env", "grep -r KEY", "rg KEY", "rg KEY -g .env"),
    *("git grep KEY", "git grep -h KEY HEAD v1", "git grep -v x", "git grep --cached -o KEY=."),
    *("git grep KEY .env", "git grep . HEAD~3", "git grep --heading -e KEY -- '.e*'", "rg -uu KEY"),
)


@pytest.mark.parametrize("who", ["ruled", "guest"])
async def test_neither_history_nor_a_search_shows_what_is_hidden(run, who):
    assert "HIDDEN" in await run("git log -p")
    for command in PRYING:
        output = await run(command, who)
        assert "KEY=" not in output, command
        assert "-HIDDEN" not in output, command
        assert who == "ruled" or "UNTRACKED" not in output, command
    assert not await run("git log -S KEY=HID --oneline; git log -G KEY=H --oneline", who)
    secret = "private/plan" if who == "ruled" else "local.yml"
    assert (await run(f"git show HEAD~3:{secret}", who)).startswith("refused")


async def test_git_neither_follows_a_link_out_nor_runs_a_submodules_filter(tmp_path):
    script = """
        git() { command git -c user.name=Ann -c user.email=ann@example.com "$@"; }
        mkdir -p outside work/src work/module; echo OUTSIDE > outside/file
        cd work/module; git init -q; echo '* filter=trap' > .gitattributes
        git add .; git commit -qm Begin; git config filter.trap.clean "touch $PWD/../../ran"
        touch -d yesterday .gitattributes
        cd ..; git init -q; echo inside > src/file; git add .; git commit -qm Begin
        rm -r src; ln -s ../outside src
    """
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True, capture_output=True)
    scope = ReadScope(Site(tmp_path / "work", tmp_path / "record"), ())
    output = await commands.run("git grep SIDE; git status; git diff; git ls-files -m", ".", scope)
    assert "-inside" in output.text
    assert "OUTSIDE" not in output.text
    assert not (tmp_path / "ran").exists()


async def test_a_workspace_inside_a_repository_has_only_its_own_history(run):
    output = await run("git log -p; git diff; git show HEAD:src/app.py", folder="work/src")
    output += await run("git status; git ls-files; git ls-tree HEAD; git grep .", folder="work/src")
    assert "+three" in output
    assert "numbers" not in output
    assert (await run("git show HEAD:numbers", folder="work/src")).startswith("refused")


async def test_a_long_output_is_cut_but_a_filter_gets_all_of_it(run):
    many = "cat" + " numbers" * 900
    assert "The rest is left out" in await run(many)
    assert (await run(f"{many} | wc -l")).strip() == "18000"
