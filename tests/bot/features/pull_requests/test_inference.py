"""Which forge a remote is on, and which token goes there."""

import pytest

from bot.features.pull_requests import inference
from bot.features.pull_requests.forges.errors import NoAccess
from bot.features.pull_requests.forges.model import Repository
from bot.gateway.configuration import load

GITHUB = Repository("github", "https://api.github.com", "acme/app")
OWN = "https://git.example.com"


@pytest.fixture
def infer(tmp_path):
    def infer(remote, forge="true", *, other="false", **environ):
        workspaces = f"a: {{path: a, forge: {forge}}}, b: {{path: b, forge: {other}}}"
        (tmp_path / "bot.yaml").write_text(f"workspaces: {{{workspaces}}}")
        config = load(tmp_path / "bot.yaml", {"PATH": "", **environ})
        settings = config.workspaces["a"].forge
        repository = inference.repository_of(config, settings, remote)
        try:
            return repository, inference.token_for(config, settings, repository)
        except NoAccess:
            return repository, None

    return infer


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/acme/app",
        "https://me@GitHub.com:443/acme/app.git/",
        "http://www.github.com/acme/app",
        "git@github.com:acme/app.git",
        "github.com:/acme/app",
        "git@github.com-work:acme/app.git",
        "ssh://git@ssh.github.com:443/acme/app.git",
        "git://github.com/acme/app.git",
    ],
)
def test_every_form_of_an_address_is_read(infer, remote):
    assert infer(remote)[0] == GITHUB


@pytest.mark.parametrize(
    ("remote", "forge", "kind", "api_url", "name"),
    [
        ("me@acme.ghe.com:a/b.git", "true", "github", "https://api.acme.ghe.com", "a/b"),
        ("git@gitlab.com:a/b/c.git", "true", "gitlab", "https://gitlab.com/api/v4", "a/b/c"),
        ("https://codeberg.org/a/b", "true", "gitea", "https://codeberg.org/api/v1", "a/b"),
        ("https://gitea.com/a/b", "true", "gitea", "https://gitea.com/api/v1", "a/b"),
        ("ssh://git@git.example.com:2222/a/b.git", "github", "github", f"{OWN}/api/v3", "a/b"),
        (f"{OWN}:8443/a/b/c.git", "gitlab", "gitlab", f"{OWN}:8443/api/v4", "a/b/c"),
        (f"{OWN}/git/a/b.git", "forgejo", "gitea", f"{OWN}/git/api/v1", "a/b"),
        ("http://[::1]:3000/a/b", "gitea", "gitea", "http://[::1]:3000/api/v1", "a/b"),
        (f"{OWN}/gl/a/b/c", f"{{api_url: {OWN}/gl/api/v4}}", "gitlab", f"{OWN}/gl/api/v4", "a/b/c"),
        ("work:a/b", f"{{api_url: {OWN}/api/v1}}", "gitea", f"{OWN}/api/v1", "a/b"),
        ("git@github.com:me/app", "acme/app", "github", GITHUB.api_url, "acme/app"),
    ],
)
def test_what_is_left_out_is_inferred(infer, remote, forge, kind, api_url, name):
    assert infer(remote, forge)[0] == Repository(kind, api_url, name)


@pytest.mark.parametrize(
    ("remote", "forge", "advice"),
    [
        (None, "github", "no remote on a server"),
        ("/srv/git/app.git", "github", "no remote on a server"),
        ("file:///srv/git/app.git", "github", "no remote on a server"),
        ("/srv/git/app.git", f"{{api_url: {OWN}/api/v1}}", "Add `repository`"),
        (f"{OWN}/a/b", "true", "Add `kind`"),
        ("https://github.com.example.org/a/b", "true", "Add `kind`"),
        ("https://gitlab.com/a/b", "github", "Correct `kind`"),
        ("http://git.example.com/a/b", "gitea", "unencrypted"),
    ],
)
def test_what_cannot_be_inferred_is_asked_for(infer, remote, forge, advice):
    with pytest.raises(NoAccess, match=advice):
        infer(remote, forge)


@pytest.mark.parametrize(
    ("host", "forge", "variables", "is_used"),
    [
        ("github.com", "true", "GH_TOKEN", True),
        ("github.com", "true", "GITHUB_TOKEN GH_HOST=git.example.com", True),
        ("github.com", "true", "GH_TOKEN GH_HOST=acme.ghe.com", False),
        ("github.com", "true", "GH_ENTERPRISE_TOKEN", False),
        ("acme.ghe.com", "true", "GH_TOKEN GH_HOST=acme.ghe.com", True),
        ("acme.ghe.com", "true", "GH_TOKEN", False),
        ("git.example.com", "true", "GH_ENTERPRISE_TOKEN GH_HOST=git.example.com", True),
        ("git.example.com", "github", "GH_TOKEN GH_HOST=git.example.com", False),
        ("git.example.com", "github", "GH_ENTERPRISE_TOKEN GH_HOST=other.example.com", False),
        ("gitlab.com", "true", "GITLAB_TOKEN", True),
        ("gitlab.com", "true", "GH_TOKEN", False),
        ("gitlab.com", "true", f"GITLAB_TOKEN GITLAB_HOST={OWN}", False),
        ("git.example.com", "true", f"GITLAB_TOKEN GITLAB_HOST={OWN}/", True),
        ("git.example.com", "gitlab", "GITLAB_TOKEN", False),
        ("gitea.com", "true", "GITEA_TOKEN", True),
        ("codeberg.org", "true", "GITEA_TOKEN", False),
        ("codeberg.org", "true", "FORGEJO_TOKEN", True),
        ("git.example.com", "true", "FORGEJO_TOKEN FORGEJO_HOST=git.example.com", True),
    ],
)
def test_usual_variable_counts_only_for_its_host(infer, host, forge, variables, is_used):
    token, *others = variables.split()
    environ = {token: "made-up", **dict(other.split("=") for other in others)}
    for remote in (f"git@{host}:a/b.git", f"https://{host}/a/b"):
        assert infer(remote, forge, **environ)[1] == ("made-up" if is_used else None)


@pytest.mark.parametrize(
    ("other", "token"),
    [(f"api_url: {OWN}/api/v4", None), ("draft: true", None), ("api_url: gitlab.com", "made-up")],
)
def test_variable_that_bot_yaml_uses_elsewhere_stays_there(infer, other, token):
    other = f"{{{other}, token: '${{GITLAB_TOKEN}}'}}"
    assert infer("git@gitlab.com:a/b", other=other, GITLAB_TOKEN="made-up")[1] == token
