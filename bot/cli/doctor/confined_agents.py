"""Whether an agent starts in the sandbox, and which of its credentials it can read there."""

from bot.base.secret_forms import secrets_among
from bot.cli.doctor import programs
from bot.cli.doctor.findings import Finding, Level
from bot.config.model import Config
from bot.host.credentials.custodian import Custodian
from bot.host.credentials.keyring import Keyring
from bot.host.drivers.base import Launch
from bot.host.sessions.launching import equipped
from bot.link import messages as link
from bot.link.environment import ALLOWED, pick

_NO_SERVER = "http://127.0.0.1:0"
"""No model is called, and this sandbox has no network."""


async def examine(
    config: Config, name: str, program: tuple[str, ...], trouble: Level
) -> list[Finding]:
    agent = config.agents[name]
    env = pick(config.environ, ALLOWED) | agent.environment(config.environ)
    spec = link.AgentSpec(agent.driver, program, env, agent.options)
    with programs.empty_site(config, config.sandbox_for(agent)) as site:
        custodian = Custodian(site.records / "logins", lambda: _NO_SERVER)
        launch = equipped(Launch(agent=spec, site=site, permissions="read", custodian=custodian))
        try:
            outcome = await programs.outcome_of(await launch.start(["--version"]))
            if outcome.status:
                fix = f"Add what it needs to agents.{name}.mounts."
                return [
                    Finding(trouble, f"{name}: in the sandbox, --version {outcome.ending}", fix)
                ]
            started = Finding("ok", f"{name}: it starts in the sandbox.")
            keyring = await launch.keyring()
            unusable = (Finding("warn", f"{name}: {problem}") for problem in keyring.unusable)
            return [started, *unusable, await _credentials(config, name, launch, keyring, trouble)]
        except link.Failed as error:
            if error.failure.kind != "not_logged_in":
                raise
            problem = f"{name}: in the sandbox, it is not logged in."
            return [Finding(trouble, problem, error.failure.output)]
        finally:
            await custodian.close()


async def _credentials(
    config: Config, name: str, launch: Launch, keyring: Keyring, trouble: Level
) -> Finding:
    traits = config.agents[name].traits
    exposed = [*keyring.exposed, *(mount.removesuffix(":rw") for mount in traits.login)]
    if not traits.credentials:
        theirs = pick(keyring.env, traits.variables).items()
        exposed += (variable for variable, value in theirs if secrets_among({variable: value}))
    if exposed:
        text = f"{name}: in the sandbox, it can read {', and '.join(exposed)}."
        fix = "Give it an API key instead, which stays outside, or credentials with few rights."
        return Finding("warn", f"{text} So can everyone who may use it.", fix)
    if login := traits.login_check:
        inside = await programs.outcome_of(await launch.start(login.ask))
        asking = *launch.agent.command, *login.ask
        has_key = any(route.keys for route in keyring.routes)
        if (
            inside.status
            and not has_key
            and not (await programs.run(config, asking, env=launch.agent.env)).status
        ):
            fix = "Give it an API key, or have it keep its login in a file and not in a keyring."
            return Finding(trouble, f"{name}: in the sandbox, it is not logged in.", fix)
    return Finding("ok", f"{name}: its model's credentials stay outside the sandbox.")
