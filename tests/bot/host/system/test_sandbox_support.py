import sys

import pytest

from bot.base.translations import Translator
from bot.cli.doctor.sandbox import problem
from bot.core.failure_details import details_of
from bot.host.system import sandbox_support, socket_maker
from bot.testing.parts import require_bubblewrap


@pytest.mark.parametrize(
    ("setting", "value", "remedy"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", 1, "profile bwrap /opt/bwrap flags"),
        ("kernel/apparmor_restrict_unprivileged_userns", 0, "a container often lacks"),
        ("kernel/unprivileged_userns_clone", 0, "kernel.unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", 0, "user.max_user_namespaces="),
    ],
)
def test_a_failure_is_told_with_its_remedy(tmp_path, setting, value, remedy):
    (tmp_path / setting).parent.mkdir()
    (tmp_path / setting).write_text(f"{value}\n")
    failure = sandbox_support.explain("bwrap: Permission denied", "/opt/bwrap", tmp_path)
    said = details_of(failure, Translator("en"))
    assert details_of(failure, Translator("zh")) != said
    assert remedy in said
    assert said.endswith("bwrap: Permission denied")


def test_the_trial_enters_the_sandboxs_network_too(monkeypatch):
    require_bubblewrap()
    assert problem() is None
    monkeypatch.setattr(socket_maker, "COMMAND", (sys.executable, "-c", "exit('setns: denied')"))
    said = problem()
    assert "could not enter its network" in said
    assert said.endswith("setns: denied")


def test_another_system_is_told_that_it_needs_linux(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert "needs Linux" in problem()
