"""Whether each MCP server of bot.yaml starts or answers. No tool is called."""

from collections.abc import AsyncIterator

from bot.base.deadlines import within
from bot.cli.doctor import programs
from bot.cli.doctor.findings import Finding, Level
from bot.config.model import Config
from bot.host.bridges.configured.client import McpClient, Unavailable
from bot.host.bridges.configured.programs import Program
from bot.link.environment import ALLOWED, pick
from bot.link.mcp import McpServerSpec
from bot.link.paths import HostPaths

DEADLINE = 25.0


def checks(config: Config) -> dict[str, AsyncIterator[Finding]]:
    """One check for each declaration, under the name that people are shown."""
    shared = config.mcp_specs[""]
    labelled = {
        f"{spec.name} (in {workspace})" if workspace else spec.name: spec
        for workspace, specs in config.mcp_specs.items()
        for spec in specs
        if not workspace or spec not in shared
    }
    return {label: _check(config, label, spec) for label, spec in labelled.items()}


async def _check(config: Config, label: str, spec: McpServerSpec) -> AsyncIterator[Finding]:
    if not config.has_local_host:
        yield Finding("note", f"{label}: it runs on other hosts, so it was not tried here.")
        return
    trouble: Level = "warn" if config.link else "fail"
    fix = "Check its url and headers." if spec.url else "Check its command, args and env."
    with programs.empty_site(config) as site:
        paths, environ = HostPaths(config.state_dir), pick(config.environ, ALLOWED)
        paths = paths if paths.root.exists() else HostPaths(site.folder)  # Nothing has run yet.
        client = McpClient(Program(spec, site, paths, environ))
        try:
            await within(DEADLINE, client.connect())
            count = len(client.tools or ())
            tools = "1 tool" if count == 1 else f"{count} tools"
            verb = "answers" if spec.url else "starts"
            finding = Finding("ok" if count else "warn", f"{label}: it {verb}, and has {tools}.")
        except TimeoutError:
            finding = Finding(trouble, f"{label}: it did not answer within {DEADLINE:.0f} s.", fix)
        except Unavailable as error:
            fix = "Move its files out of the workspace." if error.problem == "writable" else fix
            finding = Finding(trouble, f"{label}: it {error}", fix)
        finally:
            await client.close()
    yield finding
