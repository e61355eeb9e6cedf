"""A login that must go inside, with `sh` for the program that refreshes it."""

import json

import pytest

from bot.host.credentials.custodian import Custodian
from bot.host.credentials.keyring import Keyring
from bot.host.credentials.shared_logins import Ledger
from bot.host.drivers.base import Launch
from bot.host.system.sandbox import Bubblewrap
from bot.host.system.site import Site
from bot.link.messages import AgentSpec
from bot.link.user_folders import UserFolder
from bot.testing.parts import require_bubblewrap

FOLDER = UserFolder(path=".tool")
OLD = {"vendor": {"access": "a1", "refresh": "r1", "expires": 1, "url": "kept"}, "other": "kept"}
NEW = {**OLD, "vendor": {**OLD["vendor"], "access": "a2", "refresh": "r2", "expires": 2}}


def share(keyring):
    keyring.share_login(FOLDER, "login.json", tokens=("access", "refresh", "expires"))


@pytest.fixture
def login(tmp_path, monkeypatch):
    require_bubblewrap()
    for name in ("home/.tool", "work", "state"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (file := tmp_path / "home/.tool/login.json").write_text(json.dumps(OLD))
    return file


@pytest.fixture
def custodian(tmp_path):
    return Custodian(tmp_path / "state/logins", lambda: "")


def site_in(top, session):
    home = session and top / "state" / session
    sandbox = Bubblewrap(mounts=(), hidden=(), ours=(top / "state",), home=home)
    return Site(top / "work", top / "state/record", sandbox)


async def start(custodian, site, script):
    agent = AgentSpec("command", ("sh", "-c"), {}, {})
    keeping = {"folders": (FOLDER,), "custodian": custodian, "credentials": share}
    launch = Launch(agent=agent, site=site, permissions="auto", **keeping)
    return await launch.start([f"cd ~/.tool; {script}"])


def saving(login):
    return f"echo '{json.dumps(login)}' > draft; mv draft login.json"


@pytest.mark.parametrize("session", ["first", None], ids=["session", "aside"])
async def test_a_refreshed_token_reaches_the_user_and_other_sessions(
    login, custodian, tmp_path, session
):
    waiting = "until grep -q r2 login.json; do sleep 0.05; done; cat login.json"
    other = await start(custodian, site_in(tmp_path, "other"), waiting)
    await (await start(custodian, site_in(tmp_path, session), saving(NEW))).wait()
    assert json.loads(await other.stdout.read()) == json.loads(login.read_text()) == NEW
    await other.end()
    await custodian.close()
    assert login.stat().st_mode & 0o777 == 0o600
    assert not any((tmp_path / "state/logins").iterdir())


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (
            saving(
                {"vendor": {**NEW["vendor"], "url": "new", "run": "x"}, "more": {"access": "a"}}
            ),
            NEW,
        ),
        (saving({"vendor": {**NEW["vendor"], "access": "{file:~/.ssh/key}"}}), OLD),
        (saving({"vendor": {**NEW["vendor"], "refresh": ""}}), OLD),
        (saving({"vendor": {"access": "a2"}}), OLD),
        ("rm login.json", OLD),
        ("echo '{' > login.json", OLD),
        ("rm login.json; mkfifo login.json", OLD),
        ("ln -sf ~/planted login.json", OLD),
    ],
)
async def test_only_whole_tokens_come_out(login, custodian, tmp_path, script, expected):
    (tmp_path / "home/planted").write_text(json.dumps(NEW))
    await (await start(custodian, site_in(tmp_path, "first"), script)).wait()
    await custodian.close()
    assert json.loads(login.read_text()) == expected


@pytest.mark.parametrize("has_logged_in_again", [False, True])
async def test_the_next_host_brings_out_what_a_crash_left(
    login, custodian, tmp_path, has_logged_in_again
):
    site = site_in(tmp_path, "first")
    keyring = Keyring(server="", site=site, command=["sh"], outside={}, env={}, files={})
    share(keyring)
    Ledger(tmp_path / "state/logins/left", site.sandbox.home, keyring.logins)
    (site.sandbox.home / ".tool/login.json").write_text(json.dumps(NEW))
    fresh = {"vendor": {"access": "a3", "refresh": "r3", "expires": 3}}
    if has_logged_in_again:
        login.write_text(json.dumps(fresh))
    await custodian.recover()
    assert json.loads(login.read_text()) == (fresh if has_logged_in_again else NEW)
