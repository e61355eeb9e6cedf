"""The answers that `crewline setup` is given as flags."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bot.cli.setup.platforms import guides


@dataclass(frozen=True, slots=True, kw_only=True)
class Flags:
    """Where a flag is None, setup asks, or takes the default."""

    agent: str | None
    workspace: str | None
    platform: str | None
    name: str | None
    owners: str | None
    members: str | None
    sandbox: bool | None
    proposals: bool | None
    trial: bool | None
    for_platform: Mapping[str, Sequence[str]] = field(repr=False)
    """The values of `api_url`, and of the guides' options and credentials."""

    def last(self, name: str) -> str:
        return "".join(self.for_platform.get(name, ())[-1:])


def platform_flags() -> Iterator[tuple[str, str, str | None]]:
    """Yield each flag's name, help and panel in the help. Platforms may share a flag."""
    found = list(filter(None, guides().values()))
    for name in dict.fromkeys(key for g in found for key in (*g.options, *g.credentials)):
        credentials = [guide.credentials[name] for guide in found if name in guide.credentials]
        texts = [guide.options[name] for guide in found if name in guide.options]
        texts += (credential.help for credential in credentials)
        if variables := " or ".join(credential.variable for credential in credentials):
            texts.append(f"Prefer {variables}: other users can read a command line.")
        yield name, " ".join(dict.fromkeys(texts)), "Credentials" if credentials else None
