"""What the doctor says of git and of a workspace's repository."""

import shutil
import subprocess

import pytest

SH = {"sh": {"driver": "command", "command": ["sh", "-c"], "sandbox": False}}
GIT = shutil.which("git")


@pytest.fixture
def doctor(site, crewline, tmp_path):
    script = """
        git init -q theirs
        git -C theirs -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m First
        git clone -q --origin=upstream theirs app
    """
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=site.environ, check=True)
    site.configure({"agents": SH, "workspaces": {"app": {"path": tmp_path / "app"}}})

    async def run():
        return " ".join((await crewline("doctor")).output.split())

    return run


async def test_a_remote_of_another_name_is_tried(doctor):
    assert "git can read its upstream" in await doctor()


async def test_dubious_ownership_is_named_with_its_remedy(doctor, fake_program, tmp_path):
    fake_program("git", f'GIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {GIT} "$@"')
    said = await doctor()
    assert "belongs to another user, so git refuses it for dubious ownership" in said
    assert f"git config --global --add safe.directory {tmp_path / 'app'}" in said


@pytest.mark.parametrize(
    ("version", "is_old"),
    [("2.9.5", True), ("2.30.2", True), ("2.31.0", False), ("2.39.3 (Apple Git-146)", False)],
)
async def test_an_old_git_is_named(doctor, fake_program, version, is_old):
    answer = f'case "$*" in *" version") echo "git version {version}"; exit;; esac'
    fake_program("git", f'{answer}\nexec {GIT} "$@"')
    assert (f"git {version} is too old" in await doctor()) is is_old
