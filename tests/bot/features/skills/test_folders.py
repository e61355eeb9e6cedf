"""What is read from a folder of skills, and what never is."""

import os

import pytest

from bot.features.skills import contents, discovery
from bot.features.skills.folder_tree import Bounds, FolderTree


@pytest.fixture
def read(tmp_path):
    """Returns each skill's files, and each problem's kind by its path. Agents write to `work`."""
    bounds = Bounds(writable=(tmp_path / "work",), private=(tmp_path / "state",))

    def read(folder):
        reading = discovery.read_folder(folder, bounds, {})
        files = {skill.name: [file.path for file in skill.files] for skill in reading.skills}
        return files, {problem.path: problem.kind for problem in reading.problems}

    return read


def test_skills_are_found_as_people_lay_them_out(tmp_path, write_skill, read):
    top = tmp_path / "skills"
    clutter = ".DS_Store ._SKILL.md .git/config .env SKILL.md~ a/__pycache__/b a/.env.local"
    kept = [".env.example", "SKILL.md", "a/.gitignore", "a/run.sh"]
    write_skill(top / "ship", files=dict.fromkeys([*clutter.split(), *kept[::2], kept[3]], "x"))
    (write_skill(top / "Fix_It") / "SKILL.md").rename(top / "Fix_It/skill.md")
    write_skill(top / "writing/notes")
    write_skill(top / "发布", "x\nname: release")
    write_skill(top / ".trash/old")
    (top / "README.md").write_text("Our skills")
    (top / "_shared").mkdir()
    main = ["SKILL.md"]
    assert read(top) == ({"fix-it": main, "notes": main, "release": main, "ship": kept}, {})
    assert read(top / "ship") == ({"ship": kept}, {})
    assert read(tmp_path)[0].keys() == {"fix-it", "notes", "release", "ship"}
    write_skill(tmp_path / "project/.claude/skills/own")
    assert read(tmp_path / "project") == ({"own": main}, {})


def test_each_broken_skill_is_named_and_the_rest_load(tmp_path, write_skill, read):
    top = tmp_path / "skills"
    os.mkfifo(write_skill(top / "good") / "pipe")
    odd = "two\nlines", "a" * 200 + "/" + "b" * 60
    write_skill(top / "good", "x" * 1025, files=dict.fromkeys((*odd, "at 9\u202fAM.png"), ""))
    write_skill(top / "GOOD", files={"SKILL.md": "no header"})
    write_skill(top / "group/good", "Another")
    write_skill(top / "发布")
    (write_skill(top / "misnamed") / "SKILL.md").rename(top / "misnamed/SKILL.md.txt")
    os.truncate(write_skill(top / "large", files={"data": ""}) / "data", 10 * 2**20)
    write_skill(top / "many", files=dict.fromkeys(map(str, range(contents.MAX_FILES)), ""))
    write_skill(top / "deep", files={"a/" * 11 + "file": ""})
    (top / "gone").symlink_to(tmp_path / "nowhere")
    (top / "loop").symlink_to("loop")
    write_skill(top)
    assert read(top) == (
        {"good": ["SKILL.md", "at 9\u202fAM.png"]},
        {
            **{f"good/{name}": "file_left_out" for name in odd},
            "SKILL.md": "misplaced",
            "good/SKILL.md": "long_description",
            "good/pipe": "file_left_out",
            "GOOD/SKILL.md": "no_header",
            "group/good": "same_name",
            "发布/SKILL.md": "bad_name",
            "misnamed": "no_main_file",
            "large": "too_large",
            "many": "too_many_files",
            "deep" + "/a" * 11: "too_deep",
            "gone": "unreadable",
            "loop": "unreadable",
        },
    )
    assert read(tmp_path / "nowhere") == ({}, {"": "unreadable"})
    assert read(top / "misnamed") == ({}, {"": "no_skills"})


def test_a_source_is_bounded(tmp_path, write_skill, read, monkeypatch):
    for name in "abc":
        os.truncate(write_skill(tmp_path / name, files={"data": ""}) / "data", 9 * 2**20)
    assert read(tmp_path)[1] == {"c": "source_full"}
    monkeypatch.setattr(discovery, "MAX_SKILLS", 1)
    assert read(tmp_path)[1] == {"b": "source_full", "c": "source_full"}
    monkeypatch.setattr(discovery, "MAX_ENTRIES", 3)
    assert read(tmp_path)[1] == {"": "source_too_wide"}


def test_the_operators_links_lead_to_skills_and_to_nothing_else(tmp_path, write_skill, read):
    checkout = write_skill(tmp_path / "checkout", files={"docs/a.md": "a", ".env": "secret"})
    (tmp_path / "secret").write_text("secret")
    links = {"b.md": "docs/a.md", "key": "../secret", "up": "..", "env": ".env", "docs/all": "."}
    for name, target in links.items():
        (checkout / name).symlink_to(target)
    (top := tmp_path / "skills").mkdir()
    (top / "ship").symlink_to(checkout)
    (top / "state").symlink_to(write_skill(tmp_path / "state/skill"))
    for name, target in {"stowed": checkout / "SKILL.md", "posing": tmp_path / "secret"}.items():
        (top / name).mkdir()
        (top / name / "SKILL.md").symlink_to(target)
    (tmp_path / "linked").symlink_to(top)
    assert read(tmp_path / "linked") == (
        {"ship": ["SKILL.md", "b.md", "docs/a.md"], "stowed": ["SKILL.md"]},
        {
            **dict.fromkeys(["ship/key", "ship/up", "ship/env", "ship/docs/all"], "link_left_out"),
            **dict.fromkeys(["state", "posing/SKILL.md"], "untrusted_link"),
        },
    )
    assert read(tmp_path / "state") == ({}, {"": "own_file"})
    assert read(tmp_path / "state/skill") == ({"skill": ["SKILL.md"]}, {})


def test_no_link_that_an_agent_could_have_made_leads_out_of_the_source(tmp_path, write_skill, read):
    private = write_skill(tmp_path / "home/private", files={"token": "secret"})
    top = write_skill(write_skill(tmp_path / "work") / "skills/.kept/ship").parent.parent
    (top / "ship").symlink_to(".kept/ship")
    (top / "private").symlink_to(private)
    (top / "workspace").symlink_to("..")
    (top / "main").mkdir()
    (top / "main/SKILL.md").symlink_to(private / "SKILL.md")
    refused = dict.fromkeys(["private", "workspace", "main/SKILL.md"], "untrusted_link")
    assert read(top) == ({"ship": ["SKILL.md"]}, refused)
    (tmp_path / "work/swapped").symlink_to(private.parent)
    assert read(tmp_path / "work/swapped") == ({}, {"": "untrusted_link"})
    (tmp_path / "skills").mkdir()
    (tmp_path / "skills/ours").symlink_to(tmp_path / "work/swapped/private")
    assert read(tmp_path / "skills") == ({}, {"ours": "untrusted_link"})


def test_a_link_that_appears_between_listing_and_reading_is_not_followed(tmp_path, write_skill):
    tree = FolderTree(write_skill(tmp_path / "ship"), Bounds((), ()))
    [main] = tree.children(tree.top, 9)
    (tmp_path / "ship").rename(tmp_path / "elsewhere")
    (tmp_path / "ship").symlink_to("elsewhere")
    with pytest.raises(NotADirectoryError):
        tree.read(main)


def test_only_a_changed_skill_is_read_again(tmp_path, write_skill):
    script = write_skill(tmp_path / "a", files={"run": "#!/bin/sh"}) / "run"
    write_skill(tmp_path / "b")
    loaded = {}
    a, b = discovery.read_folder(tmp_path, Bounds((), ()), loaded).skills
    script.chmod(0o755)
    new_a, new_b = discovery.read_folder(tmp_path, Bounds((), ()), loaded).skills
    assert (a.files[1].is_executable, new_a.files[1].is_executable) == (False, True)
    assert new_b is b
