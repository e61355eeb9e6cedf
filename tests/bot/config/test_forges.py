"""A workspace's `forge`, as people type it, and who may see its token."""

import jsonschema
import pytest
from ruamel.yaml import YAML

from bot.config.schema import json_schema
from bot.config.source import ConfigError
from bot.gateway.configuration import load

TOKEN = "made-up-token"
LINE = "A1b2" * 16
KEY = f"-----BEGIN RSA PRIVATE KEY-----\n{LINE}\nZm9v\n-----END RSA PRIVATE KEY-----\n"
GITHUB = "github", "https://api.github.com", "acme/app"


def document(forge, rest=""):
    """A bot.yaml with `forge` on line 4. A list gives a line for each key."""
    keys = "".join(f"\n      {key}" for key in forge) if isinstance(forge, list) else forge
    return f"workspaces:\n  app:\n    path: app\n    forge: {keys}\n{rest}"


@pytest.fixture
def read(tmp_path):
    def read(forge, rest="", **environ):
        (tmp_path / "bot.yaml").write_text(document(forge, rest))
        return load(tmp_path / "bot.yaml", {"PATH": "", **environ})

    return read


@pytest.mark.parametrize(
    ("forge", "expected"),
    [
        ("GitHub", ("github", None, None)),
        ("forgejo", ("gitea", None, None)),
        ("true", (None, None, None)),
        ("acme/app.git", (None, None, "acme/app")),
        ("https://github.com/acme/app.git", GITHUB),
        (["repository: git@github.com:acme/app.git"], GITHUB),
        (["repository: github.com/acme/app/pulls"], GITHUB),
        (["repository: /acme/app/", "api_url: https://github.com"], GITHUB),
        (["repository: acme/app", "api_url: API.github.com/"], GITHUB),
        (["api_url: https://a.ghe.com"], ("github", "https://api.a.ghe.com", None)),
        (["api_url: https://x.example/api/v3/"], ("github", "https://x.example/api/v3", None)),
        (["kind: github", "api_url: x.example"], ("github", "https://x.example/api/v3", None)),
        (["kind: github", "api_url: http://127.0.0.1:81"], ("github", "http://127.0.0.1:81", None)),
        (["kind: gitea", "api_url: http://git:81/"], ("gitea", "http://git:81/api/v1", None)),
        (["api_url: http://10.0.0.5/api/v4"], ("gitlab", "http://10.0.0.5/api/v4", None)),
        ("https://gitlab.com/a/b/c/-/tree/main", ("gitlab", "https://gitlab.com/api/v4", "a/b/c")),
        (
            ["kind: github", "repository: https://x.example:8443/a/b"],
            ("github", "https://x.example:8443/api/v3", "a/b"),
        ),
        (
            ["api_url: https://x.example/git/api/v1", "repository: https://x.example/git/a/b"],
            ("gitea", "https://x.example/git/api/v1", "a/b"),
        ),
    ],
)
def test_forge_is_read_as_it_is_typed(read, forge, expected):
    found = read(forge).workspaces["app"].forge
    assert found.enabled
    assert (found.kind, found.api_url, found.repository) == expected


@pytest.mark.parametrize("forge", ["forgejo", "false", ["kind: forgejo", "draft: true"]])
def test_editors_accept_the_short_forms(forge):
    jsonschema.validate(YAML(typ="safe").load(document(forge)), json_schema())


@pytest.mark.parametrize(
    ("forge", "line", "expected"),
    [
        ("githb", 4, "kind: no such kind of forge; did you mean github?"),
        (["kind: bitbucket"], 5, "use one of: forgejo, gitea, github, gitlab"),
        (["draft: true", "repository: app"], 6, "repository: write the owner and the name"),
        (["kind: github", "fork: a/b/c"], 6, "fork: write the owner and the name"),
        (["repository: acme/.."], 5, "write the owner and the name"),
        (["repository: [a/b]"], 5, "write one value here"),
        (["repository: https://x.example/a/b"], 5, "add `kind`"),
        (["api_url: https://x.example"], 5, "add `kind`"),
        (["kind: gitea", "api_url: https://x.example/a/b"], 6, "this must end in /api/v1"),
        (["kind: gitea", "api_url: https://gitlab.com"], 6, "of gitlab, but `kind` is gitea"),
        (["api_url: http://git.example.com/api/v1"], 5, "would travel unencrypted"),
        (["api_url: http://8.8.8.8/api/v1"], 5, "would travel unencrypted"),
        (["api_url: https://me:pw@x.example/api/v1"], 5, "with no login"),
        (["api_url: https://x.example:port/api/v1"], 5, "write an address such as"),
        (["token: Bearer abc"], 5, "write the token alone"),
        (["token: $GH_TOKEN"], 5, "write a variable with braces"),
        (["token: ${EMPTY:-}"], 5, "(the variable EMPTY is empty)"),
        (["kind: gitlab", "app: {id: 1, private_key: app.pem}"], 6, "only GitHub has apps"),
        (["token: abc", "app: {id: 1, private_key: app.pem}"], 6, "not both"),
        (["app:", "  id: 1", "  private_key: gone.pem"], 7, "nor a file that can be read"),
        (["app:", "  id: 1", "  private_key: bot.yaml"], 7, "this is not an app's private key"),
        (["poll_every: 0s"], 5, "greater than 0"),
    ],
)
def test_mistake_is_named_with_its_line(read, tmp_path, forge, line, expected):
    (tmp_path / "app.pem").write_text(KEY)
    with pytest.raises(ConfigError) as refused:
        read(forge)
    assert f"bot.yaml:{line}: workspaces.app.forge" in str(refused.value)
    assert expected in str(refused.value)


@pytest.mark.parametrize(
    "key", [KEY, KEY.replace("\n", "\\n"), KEY.replace("\n", " "), "app.pem", "~/app.pem"]
)
def test_private_key_is_text_or_a_file(read, tmp_path, key):
    (file := tmp_path / "app.pem").write_text(KEY, newline="\r\n")
    config = read(["app: {id: 1, private_key: '${PEM}'}"], PEM=key, HOME=str(tmp_path))
    assert config.workspaces["app"].forge.app.private_key.get_secret_value() == KEY
    assert LINE not in config.mask.text(f"a line: {LINE}") + str(config.plugin_environ)
    assert (str(file) in config.sandbox_for(config.agents["claude"]).hidden) == key.endswith("pem")


def test_short_token_is_accepted(read):
    config = read(["token: ' t '"], "agents:\n  claude: {env: {MODE: t}}")
    assert config.workspaces["app"].forge.token.get_secret_value() == "t"


@pytest.mark.parametrize("forge", [["token: ${GH_TOKEN}"], "github"])
@pytest.mark.parametrize(
    "given", ["pass_env: [GH_*]", "env: {GH_TOKEN: 'https://x:${GH_TOKEN}@github.com'}"]
)
def test_no_agent_gets_the_token(read, forge, given):
    with pytest.raises(ConfigError, match="GH_TOKEN is a credential of a workspace's forge"):
        read(forge, f"agents:\n  claude:\n    {given}", GH_TOKEN=TOKEN)


def test_token_is_masked_and_kept_from_plugins(read):
    config = read(["token: ${FORGE}"], FORGE=f"{TOKEN}\n", OTHER="kept")
    assert config.plugin_environ == {"PATH": "", "OTHER": "kept"}
    assert TOKEN not in config.mask.text(TOKEN) + repr(config) + repr(config.workspaces["app"].spec)


@pytest.mark.parametrize("forge", ["", "false", "gitlab", ["token: another-token"]])
def test_agent_may_have_a_token_that_no_forge_names(read, forge):
    config = read(forge, "agents:\n  claude: {pass_env: GH_TOKEN}", GH_TOKEN=TOKEN)
    assert config.agents["claude"].environment(config.environ) == {"GH_TOKEN": TOKEN}
