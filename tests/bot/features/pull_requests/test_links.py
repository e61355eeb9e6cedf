import pytest

from bot.features.pull_requests.forges.model import Repository
from bot.features.pull_requests.links import Link, find

PULL = "https://github.com/acme/app/pull/7"


@pytest.mark.parametrize(
    "text",
    [
        PULL,
        f"look at {PULL}.",
        f"({PULL}), or {PULL}/files again",
        f"请看{PULL}，谢谢",
        f"{PULL}的改动",
        f"<{PULL}>",
        f"<{PULL}|github.com/acme/app/pull/8>",
        f"[the fix]({PULL})",
        f"[https://github.com/acme/app/pull/8]({PULL})",
        f"`{PULL}`",
        f"_{PULL}_",
        f"**{PULL}**",
        f"{PULL}/files?diff=split#diff-1R5",
        f"{PULL}#issuecomment-1",
        f"{PULL}.diff",
        "github.com/acme/app/pull/7",
    ],
)
def test_link_is_found_however_it_is_written(text):
    assert find(text) == [Link("pull_request", "github.com", "acme/app", 7, PULL)]


@pytest.mark.parametrize(
    ("url", "kind", "host", "repository"),
    [
        ("https://GitHub.com/Acme/app.js/issues/7", "issue", "github.com", "Acme/app.js"),
        ("https://github.com/acme/issues/issues/7", "issue", "github.com", "acme/issues"),
        ("https://github.com/acme/my\\_app/pull/7", "pull_request", "github.com", "acme/my_app"),
        (
            "https://gitlab.com/a/b/c/-/merge_requests/7/diffs",
            "pull_request",
            "gitlab.com",
            "a/b/c",
        ),
        ("https://gitlab.com/a/b/merge_requests/7", "pull_request", "gitlab.com", "a/b"),
        ("https://gitlab.com/a/b/-/issues/7#note_1", "issue", "gitlab.com", "a/b"),
        ("https://gitlab.com/a/b/-/work_items/7", "issue", "gitlab.com", "a/b"),
        ("http://localhost:3000/a/b/pulls/7", "pull_request", "localhost:3000", "a/b"),
        ("http://[::1]:3000/a/b/issues/7", "issue", "[::1]:3000", "a/b"),
    ],
)
def test_each_forge_has_its_addresses(url, kind, host, repository):
    [link] = find(url)
    assert (link.kind, link.host, link.repository, link.number) == (kind, host, repository, 7)


@pytest.mark.parametrize(
    "text",
    [
        "https://github.com/acme/app",
        "https://github.com/acme/app/pulls",
        "https://github.com/acme/app/pull/new/fix",
        "https://github.com/acme/app/pull/7abc",
        "https://github.com/acme/app/pull/12345678901234567890",
        "docs/acme/app/issues/7",
    ],
)
def test_other_addresses_are_no_links(text):
    assert find(text) == []


@pytest.mark.parametrize(
    ("kind", "api_url", "url", "is_in"),
    [
        ("github", "https://api.github.com", "https://www.github.com/ACME/App/pull/1", True),
        ("github", "https://api.github.com", "https://github.com/acme/other/pull/1", False),
        ("github", "https://api.github.com", "https://gitea.com/acme/app/pulls/1", False),
        ("github", "https://api.acme.ghe.com", "https://acme.ghe.com/acme/app/pull/1", True),
        ("github", "https://git.example/api/v3", "https://git.example/acme/app/pull/1", True),
        ("github", "https://git.example/api/v3", "https://github.com/acme/app/pull/1", False),
        ("github", "http://127.0.0.1:81", "https://github.com/acme/app/pull/1", True),
        ("gitea", "http://127.0.0.1:81/api/v1", "http://localhost:81/acme/app/pulls/1", True),
        ("gitea", "http://127.0.0.1:81/api/v1", "http://localhost:82/acme/app/pulls/1", False),
        ("gitea", "https://x.example/git/api/v1", "https://x.example/git/acme/app/pulls/1", True),
        ("gitlab", "https://gitlab.com/api/v4", "https://gitlab.com/x/acme/app/-/issues/1", False),
    ],
)
def test_link_belongs_to_one_repository(kind, api_url, url, is_in):
    assert find(url)[0].is_in(Repository(kind, api_url, "acme/app")) == is_in
