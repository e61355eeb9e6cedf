"""What the commits of a pull request say about it."""

from bot.host.system.git import Git
from bot.link.receipts import without_trailers

MAX_MESSAGES = 250
MAX_MESSAGE = 30_000
"""Characters. One argument of a program may have 128 KiB."""
MAX_TITLE = 256


async def messages(source: Git, commit: str, since: str) -> tuple[str, ...]:
    """Those of the commits that `since` lacks, oldest first."""
    log = "log", "--no-show-signature", "--no-merges", "--reverse", "--format=%s%n%n%b"
    found = await source.names(*log, commit, "--not", since, "--")
    return tuple(without_trailers(text)[:MAX_MESSAGE] for text in found[:MAX_MESSAGES])


async def title_and_body(source: Git, commit: str, since: str) -> tuple[str, str]:
    """What `gh --fill` stands for. That would need a local branch."""
    texts = await messages(source, commit, since)
    subjects = [text.partition("\n")[0] for text in texts]
    listed = "\n".join(f"- {subject}" for subject in subjects)
    body = texts[0].partition("\n")[2] if len(texts) == 1 else listed
    return (subjects or [commit[:8]])[0][:MAX_TITLE], body.strip()[:MAX_MESSAGE]
