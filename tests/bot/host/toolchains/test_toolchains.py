"""What a real sandbox has of a made-up home. Each credential in it holds the word SECRET."""

from dataclasses import replace

import pytest

from bot.host.system.git import Git
from bot.host.toolchains.equipment import equip, with_programs
from bot.link.messages import Failed
from tests.bot.host.toolchains.conftest import on_path, shell, write

NODE = ".nvm/versions/node/v22"
UV = ".local/share/uv"
FNM = ".local/share/fnm"
MISE = ".local/share/mise"
# For each program: its folder on the PATH, where it really is, and a file that it needs.
TOOLS = {
    "node22": (f"{NODE}/bin", "", ".nvm/nvm.sh"),
    "tsc": (f"{NODE}/bin", "code/linked/dist/tsc", "code/linked/node_modules/a/index.js"),
    "node20": (".local/state/fnm_multishells/1/bin", "", f"{FNM}/node-versions/v18/x/bin/node"),
    "yarn4": (".volta/bin", "", ".volta/tools/image/node/20/bin/node"),
    "python9": (".pyenv/shims", "", ".pyenv/versions/3.9/lib/os.py"),
    "uv": (".local/bin", "", f"{UV}/python/cpython-3.13/lib/os.py"),
    "ruff": (".local/bin", f"{UV}/tools/ruff/bin/ruff", f"{UV}/tools/ruff/lib/ruff.py"),
    "black": (".local/bin", ".local/pipx/venvs/black/bin/black", ".local/lib/python3/a.py"),
    "rustup": (".cargo/bin", "", ".rustup/toolchains/stable/bin/rustc"),
    "go9": ("sdk/go/bin", "", "sdk/go/src/fmt/print.go"),
    "ruby9": (".asdf/shims", "", ".asdf/installs/ruby/3/bin/ruby"),
    "mise": (".local/bin", "", f"{MISE}/installs/deno/2/bin/deno"),
    "bun": (".bun/bin", "", ".bun/install/global/node_modules/a/index.js"),
    "pnpm9": (".local/share/pnpm", "", ".local/share/pnpm/global/5/node_modules/a/index.js"),
    "conda": ("miniconda/bin", "", "miniconda/lib/libz.so"),
    "mvn9": (".sdkman/candidates/maven/9/bin", "", ".sdkman/candidates/maven/9/conf/m2.conf"),
    "jq9": (".linuxbrew/bin", ".linuxbrew/Cellar/jq/1/bin/jq9", ".linuxbrew/opt/onig/lib/a.so"),
    "get-token.sh": ("bin", "", "bin/shared.sh"),
    "dotted": ("bin", "dotfiles/dotted", "bin/shared.sh"),
    "loose": (".config", "", ".config/loose"),
}
CREDENTIALS = f"""
    .cargo/credentials.toml .netrc .pypirc .ssh/id_rsa .git-credentials token.txt bin/.env
    {UV}/credentials/credentials.toml {UV}/tools/ruff/uv-receipt.toml .local/share/keyrings/login
    {NODE}/etc/npmrc {NODE}/lib/node_modules/npm/npmrc .nvm/versions/node/v20/etc/npmrc
    .pyenv/versions/3.9/pip.conf .local/pipx/venvs/black/pip.conf .config/gh/hosts.yml
    miniconda/.condarc miniconda/pkgs/urls.txt miniconda/conda-meta/state dotfiles/netrc
    code/linked/.env code/linked/config.json .linuxbrew/etc/npmrc .config/plain.ini
    .asdf/installs/ruby/3/credentials.toml work/bin/tool state/bin/tool
""".split()
SETTINGS = {
    ".npmrc": "registry=https://npm.test/\n//npm.test/:_authToken=SECRET\ncache=/SECRET\n",
    ".pip/pip.conf": "[global]\nindex-url = https://me:SECRET@pip.test:8443/simple\n",
    ".config/uv/uv.toml": '[[index]]\nurl = "https://SECRET@uv.test/simple?key=SECRET"\n',
    ".cargo/config.toml": '[registries.a]\nindex = "sparse+http://crates.test/"\ntoken = "SECRET"',
    ".condarc": "channels: [https://conda.test/t/ab-SECRET-cd/main]\n",
    ".yarnrc.yml": "npmScopes: {a: {npmRegistryServer: 'https://yarn.test', npmAuthToken: SECRET}}",
    ".config/mise/config.toml": '[tools]\ndeno = "2"\n[env]\nKEY = "SECRET"\n',
    ".bunfig.toml": "broken SECRET",
}


async def test_the_users_tools_run_and_no_credential_can_be_read(home, site, monkeypatch):
    (shell_link := home / ".local/state/fnm_multishells/1").parent.mkdir(parents=True)
    (version := home / FNM / "node-versions/v20/installation").mkdir(parents=True)
    shell_link.symlink_to(version)
    for name, (folder, target, needed) in TOOLS.items():
        write(home / needed)
        write(home / (target or f"{folder}/{name}"), f"#!/bin/sh\nls ~/{needed} >&2 && echo {name}")
        if target:
            (home / folder).mkdir(parents=True, exist_ok=True)
            (home / folder / name).symlink_to(home / target)
    for mark in ("code/linked/package.json", "sdk/go/pkg/tool/a", f"{UV}/tools/ruff/pyvenv.cfg"):
        write(home / mark)
    for name, text in {**dict.fromkeys(CREDENTIALS, "SECRET"), **SETTINGS}.items():
        write(home / name, text)
    (home / NODE / "lib/node_modules/linked").symlink_to(home / "code/linked")
    (home / NODE / "bin/tsc").unlink()
    (home / NODE / "bin/tsc").symlink_to("../lib/node_modules/linked/dist/tsc")
    (home / "bin/key").symlink_to(home / ".ssh/id_rsa")
    (home / "bin/planted").symlink_to(write(home / "work/planted", "#!/bin/sh\n# SECRET"))
    traps = "", ".ssh", ".local/share", "work/bin", "state/bin", ".."
    on_path(monkeypatch, *(home / it for it in (*(tool[0] for tool in TOOLS.values()), *traps)))
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "http://me:SECRET@127.0.0.1:1/simple")
    monkeypatch.setenv("CARGO_HOME", str(home / ".cargo"))

    assert (await shell(site, "; ".join(TOOLS), "-lc")).split() == list(TOOLS)
    as_for_a_check = replace(site, sandbox=replace(site.sandbox, home=None))
    assert (await shell(as_for_a_check, "; ".join(TOOLS))).split() == list(TOOLS)
    assert await shell(site, "grep -rsl SECRET ~; env | grep SECRET; true") == ""
    tampering = f'for t in {" ".join(TOOLS)}; do echo >> "$(command -v $t)" && echo $t; done; true'
    assert await shell(site, tampering) == ""
    caches = "~/.cache/uv ~/.npm/_cacache ~/.nvm/.cache $CARGO_HOME/registry $RUSTUP_HOME/tmp"
    found = await shell(site, f"mkdir -p {caches} && echo $NVM_DIR $PYENV_ROOT $HOMEBREW_PREFIX")
    assert found.split() == [str(home / it) for it in (".nvm", ".pyenv", ".linuxbrew")]
    assert not (home / ".cargo/registry").exists()
    copies = await shell(site, "cat ~/.config/pip/pip.conf ~/.cargo/config.toml")
    assert "https://pip.test:8443/simple" in copies
    assert "sparse+http://crates.test/" in copies
    assert tuple(it.origin for it in equip(site.sandbox, {}).mirrors) == (
        *("http://127.0.0.1:1", "http://crates.test", "https://conda.test", "https://npm.test"),
        *("https://pip.test:8443", "https://uv.test", "https://yarn.test"),
    )


async def test_folders_that_are_kept_by_hand_show_their_code_and_no_secret(home, site, monkeypatch):
    code = {
        "dotfiles/bin/greet": '#!/bin/sh\n. "${0%/*}/../lib/words.sh"; . "${0%/*}/parts/more.sh"',
        "dotfiles/lib/words.sh": 'TOKEN="$OTHER_TOKEN"; echo hello',
        "dotfiles/bin/parts/more.sh": "echo more",
        "app/.venv/bin/pytest9": "#!/bin/sh\necho tested",
        "site/node_modules/.bin/vite9": "#!/bin/sh\necho built",
        "go/bin/gopls9": "#!/bin/sh\necho go",
        "tool/src/run.py": '#!/bin/sh\ncat "$HOME/tool/src/parts/token.py"',
        "tool/src/parts/token.py": "linked",
    }
    marks = "dotfiles/package.json app/pyproject.toml app/.venv/pyvenv.cfg tool/pyproject.toml"
    hidden = """
        dotfiles/ssl/server.key dotfiles/ssl/notes dotfiles/share/secrets/prod.yaml dotfiles/zshrc
        dotfiles/lib/work/.env dotfiles/lib/credentials.json dotfiles/bin/config.json
        dotfiles/bin/notes dotfiles/bin/parts/id_rsa dotfiles/bin/.git/config dotfiles/setup.js
        app/settings.py app/app/local.py app/src/main.py app/.venv/.env
        site/src/index.js site/node_modules/.cache/bundle.js site/node_modules/.vite/env.js
        go/src/work/main.go go/pkg/mod/cache/vcs/config tool/src/.env.local tool/src/parts/a.key
        .local/bin/env.json
    """
    inline = {
        "dotfiles/bin/deploy": "#!/bin/sh\nexport DEPLOY_TOKEN=SECRET-0123",
        "dotfiles/lib/db.sh": "psql postgres://me:SECRET1@db.test/app",
        "app/.venv/bin/activate": 'export DJANGO_SECRET_KEY="SECRET-words"',
        "tool/local.py": 'API_KEY = "SECRET-0123"',
    }
    files = dict.fromkeys(marks.split(), "") | dict.fromkeys(hidden.split(), "SECRET")
    for name, text in (files | code | inline).items():
        write(home / name, text)
    (home / ".local/bin/tool9").symlink_to(home / "tool/src/run.py")
    folders = ["dotfiles/bin", "app/.venv/bin", "site/node_modules/.bin", "go/bin", ".local/bin"]
    on_path(monkeypatch, *(home / it for it in folders))

    assert await shell(site, "grep -rsl SECRET ~; true") == ""
    said = await shell(site, "greet; pytest9; vite9; gopls9; tool9")
    assert said.split() == ["hello", "more", "tested", "built", "go", "linked"]
    write(home / "dotfiles/lib/words.sh", "PASSWORD='SECRET-0123'")
    assert await shell(site, "grep -rsl SECRET ~; true") == ""


async def test_what_the_user_changes_holds_from_the_next_start(home, site, monkeypatch):
    on_path(monkeypatch, home / NODE / "bin", home / "bin")
    write(home / NODE / "bin/node")
    await shell(site, "git config --global user.name Theirs; echo kept > ~/.yarnrc")
    write(home / NODE / "etc/npmrc", "registry=https://npm.test/\n_auth=SECRET")
    write(home / "bin/new", "#!/bin/sh\necho new")
    found = await shell(site, "new; cat ~/.npmrc; grep -rsl SECRET ~; true")
    assert found.split() == ["new", "registry=https://npm.test/"]
    (home / NODE / "etc/npmrc").unlink()
    assert await shell(site, "cat ~/.npmrc ~/.yarnrc; git config user.name") == "kept\nTheirs"


async def test_git_has_the_users_name_and_ignores_and_does_not_sign(home, site):
    write(home / ".me", '[user]\nname = "A \\"B\\" C"\nemail = a@example.com\nsigningkey = SECRET')
    settings = "[commit]\ngpgsign\n[core]\nexcludesfile = ~/.ignored\n[include]\npath = .me\n"
    write(home / ".gitconfig", f"{settings}[http]\nextraheader = SECRET")
    write(home / ".ignored", "*.local\n")
    commit = "git init -q; touch a b.local; git add .; git commit -qm A; grep -rsl SECRET ~"
    found = await shell(site, f"{commit}; git log --format=%an --name-only")
    assert found.split("\n") == ['A "B" C', "", "a"]
    hosts_own = replace(site, sandbox=replace(site.sandbox, home=None, network=None))
    assert not await Git(hosts_own).is_dirty()


async def test_the_users_name_is_read_again_if_git_was_killed(home, site, monkeypatch):
    write(home / ".gitconfig", "[user]\nname = Someone")
    once = f'mkdir {home}/killed 2>&- && kill -9 $$; exec /usr/bin/git "$@"'
    on_path(monkeypatch, write(home / "bin/git", f"#!/bin/sh\n{once}").parent)
    with pytest.raises(Failed):
        await shell(site, "true")
    assert await shell(site, "/usr/bin/git config user.name") == "Someone"


async def test_a_server_that_runs_inside_has_its_code_and_not_its_folders(home, site):
    script = write(home / "notes/dist/index.js", "code")
    for name in ("notes/package.json", "notes/node_modules/a.js", "py/pyproject.toml", "py/a.py"):
        write(home / name, "code")
    for name in ("notes/.env", "papers/package.json", "settings.json"):
        write(home / name, "SECRET")
    commands = [
        ("", ("sh", str(script), f"{home}/papers", f"{home}/settings.json")),
        ("", ("sh", f"--directory={home}/py")),
        (str(home / "plain"), ("sh", write(home / "plain/server.py", "code").name)),
    ]
    site = with_programs(site, commands, {})
    assert await shell(site, "grep -rsl SECRET ~; grep -rlx code ~ | wc -l") == "6"
