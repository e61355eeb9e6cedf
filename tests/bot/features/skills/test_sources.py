"""The spellings of `skills:` in bot.yaml."""

import json

import pytest

from bot.config.skills import FolderSource
from bot.config.source import ConfigError
from bot.gateway.configuration import load

URL = "https://git.example.com/acme/skills.git"
SCP = "git@git.example.com:acme/skills.git"


@pytest.fixture
def configured(tmp_path):
    def configure(skills):
        (tmp_path / "bot.yaml").write_text(f"max_live: 3\nskills: {skills}\n")
        return load(tmp_path / "bot.yaml", {"HOME": "/home/me"})

    return configure


@pytest.mark.parametrize(
    ("written", "label"),
    [
        (f"{URL}#v1", f"{URL}#v1"),
        (f"{URL}@team/next", f"{URL}#team/next"),
        (f"git+{URL}@v1", f"{URL}#v1"),
        (f"{URL[:-4]}@v1", f"{URL[:-4]}#v1"),
        (f"{URL}#v1:tools/skills/", f"{URL}#v1:tools/skills"),
        (f"{URL[:-4]}/tree/main/tools", f"{URL[:-4]}#main:tools"),
        (f"{URL[:-4]}/-/tree/main", f"{URL[:-4]}#main"),
        (f"{SCP}#v1", f"{SCP}#v1"),
        (f"{SCP}@v1", f"{SCP}#v1"),
        ("ssh://git@git.example.com:22/skills@v1", "ssh://git@git.example.com:22/skills#v1"),
        ("file:///srv/a@b/skills.git@v1", "file:///srv/a@b/skills.git#v1"),
        ("../skills.git@v1", "../skills.git#v1"),
        ("/srv/skills#v1", "/srv/skills#v1"),
        ({"git": URL, "ref": 2, "path": "./tools"}, f"{URL}#2:tools"),
        ({"url": SCP, "branch": "main"}, f"{SCP}#main"),
        ({"git": f"{URL}#v1", "path": "tools"}, f"{URL}#v1:tools"),
        (URL.replace("//", "//me:p@ss#word@") + "#v1", f"{URL}#v1"),
        (f"{URL}?token=secret#v1", f"{URL}#v1"),
    ],
)
def test_a_git_source_is_read_in_each_spelling(configured, written, label):
    for skills in (written, [written]):
        assert [source.label for source in configured(json.dumps(skills)).skills] == [label]


def test_a_folder_is_relative_to_bot_yaml(configured, tmp_path):
    (tmp_path / "c#").mkdir()
    config = configured("[./skills, ~/ours, {path: a@b}, c#, one/SKILL.md]")
    paths = tmp_path / "skills", "/home/me/ours", *(tmp_path / it for it in ("a@b", "c#", "one"))
    assert [str(source.path) for source in config.skills] == [*map(str, paths)]
    assert configured("./skills").skills == (FolderSource(tmp_path / "skills", ""),)


@pytest.mark.parametrize(
    ("written", "fix"),
    [
        ("https://me:hunter2@git.example.com/skills", "needs a ref"),
        (f"{URL} #v1", "needs a ref"),
        (SCP, "needs a ref"),
        ("/srv/skills.git", "needs a ref"),
        (f"{{git: '{URL}'}}", "needs a ref"),
        (f"{URL}#--upload-pack=x", "the name of a tag"),
        (f"{URL}#v1:../up", "inside the repository"),
        (f"{{git: '{URL}#v1', ref: v2}}", "two refs"),
        (f"{{git: '{URL}', reff: v2}}", "did you mean ref?"),
        ("{path: skills, ref: v1}", "add `git: URL`"),
        ("ftp://git.example.com/skills#v1", "starts with https://"),
        ("https://me:hunter2/x@git.example.com/skills#v1", "write / as %2F"),
        ("me:hunter2@git.example.com/skills.git#v1", "must start with https://"),
        ("[a]", "write a folder"),
    ],
)
def test_a_wrong_entry_is_named_with_its_line(configured, written, fix):
    with pytest.raises(ConfigError, match=r"bot.yaml:4: skills") as caught:
        configured(f"\n  - ./skills\n  - {written}")
    assert fix in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_a_password_is_masked_and_a_new_one_keeps_the_pin(configured):
    old, new = (configured(URL.replace("//", f"//me:{it}@") + "#v1") for it in ("a", "pass%2Fword"))
    assert old.skills[0].id == new.skills[0].id
    assert new.mask.text("pass/word") == "[secret]"
    assert "word" not in repr(new.skills)
