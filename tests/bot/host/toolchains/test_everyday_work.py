"""Each real agent does a day's work in a sandbox for which nobody wrote `mounts` or `network`."""

import io
import json
import tarfile

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.testing.model import Say
from bot.testing.parts import require_bubblewrap

pytestmark = pytest.mark.timeout(300)

NVM = ".nvm/versions/node/v22"
HOME = {
    f"{NVM}/bin/lint": "#!/bin/sh\necho linted-$1",
    f"{NVM}/etc/npmrc": "_auth=SECRET",
    ".pyenv/shims/py": '#!/bin/sh\nexec "$PYENV_ROOT/versions/3/bin/py" "$@"',
    ".pyenv/versions/3/bin/py": "#!/bin/sh\necho pyenv-$1",
    ".local/bin/uv": "#!/bin/sh\necho uv-$1",
    ".local/share/uv/credentials/credentials.toml": "SECRET",
    ".cargo/bin/cargo": "#!/bin/sh\necho cargo-$1",
    ".cargo/credentials.toml": "SECRET",
    "bin/gh": '#!/bin/sh\n[ "$2" = list ] || { echo "$@" > ~/asked; echo https://example.com/1; }',
}
WORK = """
exec > report 2>&1
lint ok; py ok; uv ok; cargo ok
echo >> ~/.cargo/bin/cargo || echo read-only
grep -rsl SECRE[T] ~/.nvm ~/.cargo ~/.local/share/uv ~/.npmrc || echo no-credentials
npm install --no-offline --no-audit --silent greeting
node test.js
git add package.json && git commit -qm 'Add a dependency' && git push -q -u origin HEAD
gh pr create --title Greet --body 'It greets.'
"""


@pytest.fixture
async def registry():
    """An npm registry with one package, which demands a login."""
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        about = {"name": "greeting", "version": "1.0.0"}
        for name, text in {"package.json": json.dumps(about), "index.js": "exports.hi=1"}.items():
            (entry := tarfile.TarInfo(f"package/{name}")).size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))

    async def serve(request):
        if request.headers.get("Authorization") != "Bearer SECRET":
            return web.Response(status=401)
        if request.path.endswith(".tgz"):
            return web.Response(body=packed.getvalue())
        version = {**about, "dist": {"tarball": str(server.make_url("/greeting.tgz"))}}
        return web.json_response({**about, "versions": {"1.0.0": version}})

    app = web.Application()
    app.router.add_get("/{name}", serve)
    async with TestServer(app) as server:
        yield server.make_url("/")


@pytest.mark.rotates("agent")
@pytest.mark.parametrize("agent", ["claude", "codex", "opencode", "kimi", "gemini"])
async def test_an_agent_finds_its_tools_installs_tests_commits_and_opens_a_pull_request(
    chat, use_agent, model, git, origin, workspace, registry, agent
):
    require_bubblewrap()
    rig, home = use_agent(agent), chat.gateway.home
    chat.settings["agents"][agent] |= {"sandbox": True, "permissions": "auto"}
    (settings,) = chat.settings["workspaces"].values()
    settings["setup"] = "lint setup > built"
    npmrc = f"registry={registry}\nupdate-notifier=false\n//{registry.authority}/:_authToken=SECRET"
    for name, text in {**HOME, ".npmrc": npmrc}.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
        (home / name).chmod(0o755)
    folders = f"{NVM}/bin", ".pyenv/shims", ".local/bin", ".cargo/bin", "bin"
    chat.gateway.environ["PATH"] = ":".join(
        (*(str(home / it) for it in folders), chat.gateway.environ["PATH"])
    )
    (origin / "package.json").write_text("{}")
    (origin / "test.js").write_text("console.log('tests-passed-' + require('greeting').hi)")
    (origin / "work.sh").write_text(WORK)
    git(origin, "add", ".")
    git(origin, "commit", "-qm", "Add tests")
    git(workspace, "pull", "-q")
    with (home / ".gitconfig").open("a") as file:
        file.write("[commit]\ngpgsign = true\n")
    model.script("cue-work", rig.shell("sh work.sh; cat built report"), Say("All done."))

    assert "All done." in await chat.owner.ask("cue-work")
    heard = model.heard("linted-setup")
    for line in ("linted-ok", "pyenv-ok", "uv-ok", "cargo-ok", "read-only", "no-credentials"):
        assert line in heard
    assert "tests-passed-1" in heard
    assert "greeting" in git(origin, "log", "-1", "-p", "--branches=crewline/*")
    assert "--title=Greet" in (home / "asked").read_text()
    assert not (home / ".npm").exists()
