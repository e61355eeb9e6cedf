"""Setup and the doctor with the platforms of other packages."""

import re
from pathlib import Path

import pytest

import bot.cli
from bot.cli.setup.platforms import guides
from bot.gateway.configuration import load

PLATFORMS = """
from pydantic import BaseModel, SecretStr

from bot.connector import *


class Settings(BaseModel):
    server: str
    password: SecretStr


async def identify(settings, network):
    if settings.password.get_secret_value() != "made-up":
        raise BadCredentials("The password is wrong.")
    return Account(name=f"us at {settings.server}")


GUIDE = Guide(
    title="Acme",
    credentials={"password": Credential(variable="ACME_PASSWORD", help="Acme's password.")},
    options={"server": "Acme's server.", "name": "This flag is setup's own."},
    person_pattern=r"\\w+",
    person_hint="a login",
    obtain=lambda context: context.verify({}),
    identify=identify,
)
BARE = Platform(settings=Settings, connect=None)
GUIDED = Platform(settings=Settings, connect=None, guide=lambda: GUIDE)
"""
SH = {"sh": {"driver": "command", "command": ["sh"]}}


@pytest.fixture
def installed(install_package, tmp_path):
    (module := tmp_path / "acme_platforms.py").write_text(PLATFORMS)
    names = {"acme": "acme_platforms:GUIDED", "bare": "acme_platforms:BARE", "broken": "lost:X"}
    install_package(module, {"crewline.connectors": names})


async def test_every_platform_is_offered_and_a_broken_one_is_named(installed, crewline):
    result = await crewline("setup")
    assert "--platform: slack, lark, telegram, acme, bare or web." in result.output
    assert result.output.count("The platform broken cannot be loaded") == 1


async def test_the_help_has_each_platforms_flags(installed, crewline):
    text = (await crewline("setup", "--help", COLUMNS="200")).output
    for flag in ("bot-token", "app-token", "app-id", "app-secret", "registration-url", "server"):
        assert f"--{flag} " in text
    assert "The bot's token. Prefer SLACK_BOT_TOKEN or TELEGRAM_BOT_TOKEN: other" in text
    assert "Acme's password. Prefer ACME_PASSWORD: other" in text
    assert text.count("--name ") == 1


async def test_a_credential_of_any_name_goes_to_env_and_can_be_replaced(installed, site, crewline):
    setup = "setup", "--platform", "acme"
    wrong = await crewline(*setup, "--server", "one", "--password", "other")
    assert (wrong.exit_code, site.config.exists()) == (1, False)
    assert "The password is wrong." in wrong.output
    await crewline(*setup, "--server", "one", ACME_PASSWORD="made-up")
    (secrets := site.config.with_name(".env")).unlink()
    result = await crewline(*setup, "--password", "made-up")
    assert "The credentials work: the bot is us at one." in result.output
    assert secrets.read_text() == "ACME_PASSWORD=made-up\n"
    assert "made-up" not in site.config.read_text()
    assert load(site.config, site.environ).bots["acme"].settings.server == "one"


async def test_a_platform_without_a_guide_is_set_up_by_hand(installed, site, crewline):
    result = await crewline("setup", "--platform", "bare")
    assert (result.exit_code, site.config.exists()) == (1, False)
    assert "bare has no set-up guide" in result.output
    assert "with the keys platform, owners, server, password." in result.output

    section = {"platform": "bare", "owners": ["me"], "server": "one", "password": "made-up"}
    site.configure({"agents": SH, "bots": {"work": section}})
    result = await crewline("doctor")
    assert result.exit_code == 0, result.output
    assert "note  work: there is no check for bare's credentials." in result.output


def test_setup_and_the_doctor_name_no_platform():
    root = Path(bot.cli.__file__).parent
    names = "|".join(["feishu", *(name for name, guide in guides().items() if guide)])
    for path in (*root.glob("setup*.py"), *root.glob("setup/*.py"), *root.glob("doctor/*.py")):
        assert not re.search(names, path.read_text(), re.IGNORECASE), path
