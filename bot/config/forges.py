"""A workspace's `forge`: where its pull requests are, and how they are followed."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, SecretStr, model_validator

from bot.config.fields import AnyCase, Duration, Section, problems_at
from bot.config.forge_addresses import ForgeKind as ForgeKind
from bot.config.triggers import Secret

RepositoryName = str
ApiUrl = Annotated[str, AfterValidator(lambda url: url.rstrip("/"))]


class GitHubApp(Section):
    id: str
    private_key: SecretStr
    installation: PositiveInt | None = None
    """If it is not given, the forge is asked."""


class ForgeConfig(Section):
    """Whatever is left out of `kind`, `repository` and `api_url` is inferred from the remote."""

    enabled: bool = True
    """`forge: false` is short for turning this off."""
    kind: Annotated[ForgeKind, AnyCase] | None = None
    repository: RepositoryName | None = None
    api_url: ApiUrl | None = None
    token: Secret | None = None
    app: GitHubApp | None = None
    fork: RepositoryName | None = None
    """Branches are pushed to this repository instead."""
    draft: bool = False
    merge_method: Annotated[Literal["merge", "squash", "rebase"], AnyCase] | None = None
    poll_every: Annotated[Duration, Field(gt=0)] = 30
    max_rounds: NonNegativeInt = 5
    """How many turns the forge may start for a pull request before a person must go on."""
    webhook_secret: Secret | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.app and self.token:
            raise problems_at([(("app",), "give either a token or an app, not both")])
        return self

    def credentials(self) -> set[str]:
        secrets = self.token, self.webhook_secret, self.app and self.app.private_key
        return {secret.get_secret_value() for secret in secrets if secret}
