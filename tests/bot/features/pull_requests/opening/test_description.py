import subprocess

import pytest

from bot.base.translations import Translator
from bot.features.pull_requests.opening import description
from bot.features.pull_requests.opening.commands import parse
from bot.link.publishing import Outlined
from bot.router.arguments import BadArguments


def outline(*messages, files=(), template=""):
    return Outlined("main", messages, files, "1 file changed", "", template, False)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("", ("", None)),
        ("--draft", ("", True)),
        ("—draft  Retry uploads", ("Retry uploads", True)),
        ("–Ready “Retry uploads”", ("Retry uploads", False)),
        ("——draft上传失败时重试", ("上传失败时重试", True)),
        ("Retry uploads --draft", ("Retry uploads", True)),
        ("Add a --draft option", ("Add a --draft option", None)),
        ("--drafts are kept", ("--drafts are kept", None)),
        ('"A" and "B"', ('"A" and "B"', None)),
    ],
)
def test_the_command_as_people_type_it(typed, expected):
    assert parse(typed) == expected


def test_a_draft_cannot_be_ready():
    with pytest.raises(BadArguments):
        parse("--draft --ready")


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        ("Retry failed uploads", "retry-failed-uploads"),
        ("fix(api): don’t drop ../a_b.lock @{x}", "fix-api-dont-drop-a-b-lock-x"),
        ("Crème brûlée", "creme-brulee"),
        ("上传失败时，重试 API", "上传失败时-重试-api"),
        ("업로드 재시도", "업로드-재시도"),
        ("🎉 …", "change"),
        ("word " * 30, "-".join(["word"] * 9)),
        ("长" * 100, "长" * 15),
    ],
)
def test_a_branch_is_readable_and_valid(title, slug):
    branch = description.branch_for(title, "7c1d02aa" + "0" * 24)
    assert branch == f"crewline/{slug}-7c1d02aa"
    subprocess.run(["git", "check-ref-format", f"refs/heads/{branch}"], check=True)


@pytest.mark.parametrize(
    ("change", "asked", "title"),
    [
        (outline("Retry\n\nBecause.", "Test it"), "please retry", "Retry"),
        (outline(files=("a",)), "please retry", "please retry"),
        (outline(files=("src/a.py", "b")), "", "Update a.py, b"),
        (outline(files=tuple("abcd")), "", "Update a, b, c and other files"),
    ],
)
def test_a_title_without_an_agent(change, asked, title):
    assert description.title_of(change, asked, Translator("en")) == title


@pytest.mark.parametrize(
    ("text", "template", "body"),
    [
        ("Text", "", "Text"),
        ("Text", "- [ ] Tested\r\n", "Text\n\n- [ ] Tested"),
        ("Text\n- [ ] Tested", "- [ ] Tested", "Text\n- [ ] Tested"),
        ("Text", "## Ticket\n## Summary\n## Tests", "## Ticket\n## Summary\n\nText\n\n## Tests"),
        ("Text", "## 变更说明\n\n- [ ] 已测试", "## 变更说明\n\nText\n\n- [ ] 已测试"),
        ("### summary\nText", "## Summary\n<!-- Why? -->", "### summary\nText"),
        ("Text\n\n```\n1 file\n```", "Notes:\n\n---", "Text\n\n```\n1 file\n```\n\nNotes:\n\n---"),
        (
            "## Summary\nText",
            "## Summary\n\n## Checklist\n- [ ] Tested",
            "## Summary\nText\n\n## Checklist\n- [ ] Tested",
        ),
    ],
)
def test_a_body_follows_the_template(text, template, body):
    assert description.in_template(text, template) == body


def test_an_agents_answer_ticks_no_box_and_notifies_nobody():
    template = "## Why\n- [ ] Tested\n- [x] Agreed"
    body = "## Why\nAsk @ann.\n- [X] Tested\n- [x] Agreed"
    written = description.parse(f"Sure!\n<title> A\ntitle</title>\n<body>{body}</body>", template)
    assert written.title == "A title"
    assert written.body == "## Why\nAsk @\u200bann.\n- [ ] Tested\n- [x] Agreed"


@pytest.mark.parametrize("answer", ["", "I cannot.", "<title> </title><body>Text</body>"])
def test_an_unusable_answer(answer):
    assert description.parse(answer, "") is None
