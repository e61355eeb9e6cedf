"""What the doctor says of each workspace's forge."""

from bot.testing.forges.github import GitHubSimulator
from bot.testing.forges.gitlab import GitLabSimulator
from bot.testing.forges.stage import FORK, READER

SH = {"sh": {"driver": "command", "command": ["sh", "-c"], "sandbox": False}}


async def test_each_forge_is_named_with_its_account_or_its_fix(site, crewline, tmp_path):
    async with GitHubSimulator() as github, GitLabSimulator() as gitlab:
        hub, lab = await github.clone(tmp_path / "hub"), await gitlab.clone(tmp_path / "lab")
        await github.fork()
        site.environ |= {"GITLAB_HOST": gitlab.url, "GITLAB_TOKEN": gitlab.token}
        forges = {
            "app": github.app_config,
            "forked": github.config | {"fork": FORK},
            "reader": github.config | {"token": github.tokens[READER]},
            "revoked": github.config | {"token": "made-up-token"},
            "misspelt": github.config | {"repository": "acme/ap"},
            "tokenless": "github",
            "unknown": None,
            "disabled": False,
        }
        workspaces = {name: {"path": hub, "forge": forge} for name, forge in forges.items()}
        site.configure({"agents": SH, "workspaces": {**workspaces, "lab": {"path": lab}}})
        output = (await crewline("doctor")).output
    said = " ".join(output.partition("Forges")[2].partition("Sandbox")[0].split())
    at = f"its forge is github, at {github.url}/acme/app."
    for expected in (
        f"ok lab: its forge is gitlab, at {gitlab.url}/acme/app. The bot acts as crew-bot, and",
        f"ok forked: {at} The bot acts as crew-bot, and its token can push to {FORK}.",
        "[bot], and its token can push to acme/app.",
        f"fail reader: {at} The bot acts as reader, but cannot push to acme/app.",
        f"fail revoked: {at} It refuses the bot: Bad credentials Fix: Check workspaces.revoked.",
        "acme/ap. The repository is not found",
        "fail tokenless: its forge cannot be used. Fix: There is no token for",
        "note unknown: it has no forge, so /pr uses gh",
    ):
        assert expected in said
    assert "disabled" not in said
    assert github.token not in output


async def test_real_gitea_is_inferred_from_its_kind(site, crewline, gitea, tmp_path):
    forge = {"kind": "forgejo", "token": gitea.config["token"]}
    workspace = {"path": await gitea.clone(tmp_path / "app"), "forge": forge}
    site.configure({"agents": SH, "workspaces": {"app": workspace}})
    said = (await crewline("doctor")).output
    assert "The bot acts as crew-bot, and its token can push to acme/app." in said
