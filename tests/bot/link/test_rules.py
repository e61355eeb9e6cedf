import pytest

from bot.base.masking import Mask
from bot.base.secret_forms import secrets_among
from bot.link.rules import allows, denial


@pytest.mark.parametrize(
    ("rule", "command", "expected"),
    [
        ("git status", "git status", True),
        ("git status", "git status -s", False),
        ("git status", "git status; rm x", False),
        ("git log *", "git log", True),
        ("git log *", "git log -3 --author 'A B'", True),
        ("git log *", "git logs", False),
        *(
            ("git log *", f"git log {tail}", False)
            for tail in ("; rm x", "&& rm x", "| sh", "> x", "$(rm x)", "`rm x`", "\nrm x", "'")
        ),
        ("make && make test", "make && make test", True),
        ("edit:*", "edit:x", False),
    ],
)
def test_allowing_a_command_is_strict(rule, command, expected):
    assert allows([rule], "run", [command]) is expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git push", True),
        ("true && /usr/bin/git -C x 'push' --force", True),
        ("sh -c \"git pu'sh'\"", True),
        ("git pu\\\nsh", True),
        ("# note\\\ngit push", True),
        ("git pull", False),
        ("echo push", False),
    ],
)
def test_denying_a_command_is_generous(command, expected):
    assert bool(denial(["git push *"], "run", [command])) is expected


def test_every_file_must_be_allowed_and_one_denied_file_is_enough():
    assert allows(["edit:src/*"], "edit", ["src/a/b.py"])
    assert not allows(["edit:src/*"], "edit", ["src/a.py", "setup.py"])
    assert not allows(["edit:*"], "edit", [])
    assert denial(["edit:*.lock"], "edit", ["a.py", "x.lock"])


def test_a_secret_is_masked_wherever_an_excerpt_cuts_it():
    secret = "made-up-0123456789"
    mask = Mask(
        secrets_among({"MY_TOKEN": secret, "MAX_TOKENS": "12345678", "A_KEY": "/a/long/path"})
    )
    assert mask.text(f"{secret} 12345678 /a/long/path") == "[secret] 12345678 /a/long/path"
    for cut in range(4, len(secret) - 3):
        assert mask.excerpt(f"key: {secret[:cut]}") == "key: "
        assert mask.excerpt(f"…\n{secret[cut:]} end") == "…\n end"


@pytest.mark.parametrize("rule", ["cat *.env", "cat*", "c?t a.env"])
def test_a_wildcard_inside_a_denied_word_works(rule):
    assert denial([rule], "run", ["cat a.env"])
    assert not denial([rule], "run", ["ls a.txt"])
