"""What is costly runs neither on the event loop nor in a transaction, and all of it arrives."""

import threading
from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt

from bot.base.codec import decode
from bot.base.masking import Mask
from bot.core import large_files, posts
from bot.link import messages as link
from bot.sessions import event_batches, long_answers
from bot.testing.gateway import eventually
from connectors.errors import Refused
from connectors.markdown import block_parser
from connectors.web.render import to_html
from storage.writer import Database

WIDE_TABLE = "|a" * 200 + "\n" + "|-" * 200 + "\n" + "b\n" * 300


@pytest.fixture
def parsing_threads(monkeypatch):
    """The threads on which our parsers have read many items. Simulators have their own parsers."""
    threads, parse = set(), MarkdownIt.parse

    def watched(parser, text, *more):
        if text.count("item") > 100 and "bound_blocks" in parser.get_active_rules()["core"]:
            threads.add(threading.current_thread().name)
        return parse(parser, text, *more)

    monkeypatch.setattr(MarkdownIt, "parse", watched)
    return threads


async def answer_with(chat, markdown):
    chat.settings["agents"]["sh"]["output"] = "markdown"
    (chat.workspace / "answer").write_text(markdown)
    await chat.owner.send("cat answer")


@pytest.mark.every_platform
async def test_a_long_list_is_parsed_only_by_a_worker(chat, parsing_threads):
    await answer_with(chat, "".join(f"- item {number} <b\n" for number in range(1500)))
    await chat.sees("item 1499")
    await chat.sees("Done")
    assert parsing_threads
    assert not parsing_threads & {"MainThread", "writer"}


async def test_a_short_answer_makes_no_trip_to_a_worker(chat, parsing_threads):
    await answer_with(chat, "- **item** " + "item " * 100 + "<b>\n\n| a |\n|---|\n| b |")
    await chat.sees("Done")
    assert parsing_threads == {"MainThread"}


@pytest.mark.platforms("slack", "lark")
async def test_an_answer_of_too_many_parts_is_attached(chat):
    tables = "|a|\n|-|\n\n" * (10 * posts.MAX_PARTS + 1) + "end"
    await answer_with(chat, tables)
    assert (await chat.file("answer.md")).decode() == tables
    assert "in the file answer.md" in await chat.sees("Done")
    assert len(chat.stage.shown) == 2


def test_markdown_of_too_many_tokens_is_refused_or_shown_as_written():
    with pytest.raises(Refused):
        block_parser().parse(WIDE_TABLE)
    assert to_html("*<" * 50_000) == f'<p class="plain">{"*&lt;" * 50_000}</p>'


@pytest.fixture
def on_the_writer(monkeypatch):
    """The size of each text that the writer masks, and the pieces that each commit stores."""
    seen = SimpleNamespace(masked=[0], pieces=[])
    without, commit = Mask._without, Database._commit
    count = "SELECT count(*) FROM documents WHERE owner = 'outbox'"

    def masking(mask, secrets, text):
        if threading.current_thread().name == "writer":
            seen.masked.append(len(text))
        return without(mask, secrets, text)

    def committing(database, batch):
        commit(database, batch)
        driver = database._connection.connection.driver_connection
        seen.pieces.append(driver.execute(count).fetchone()[0] - sum(seen.pieces))

    monkeypatch.setattr(Mask, "_without", masking)
    monkeypatch.setattr(Database, "_commit", committing)
    return seen


@pytest.mark.parametrize("kind", ["answer", "file", "diff"])
async def test_a_large_file_is_masked_and_stored_ahead_of_its_transaction(
    chat, git, on_the_writer, kind
):
    text = f"ghp_{'a1B2' * 9} {'x' * 3 * large_files.PIECE} end"
    if kind == "answer":
        await answer_with(chat, text)
    else:
        git(chat.workspace, "init")
        chat.use_puppet()
        await chat.owner.ask("hello")
        (chat.workspace / "large").write_text(text)
        await chat.owner.send("/diff" if kind == "diff" else 'call send_file {"path": "large"}')
    name = {"answer": "answer.md", "file": "large", "diff": "changes.patch"}[kind]
    assert f"[secret] {text.partition(' ')[2]}".encode() in await chat.file(name)
    assert max(on_the_writer.masked) < 10_000
    assert (sum(on_the_writer.pieces), max(on_the_writer.pieces)) == (4, 1)


@pytest.mark.platforms("slack")
async def test_a_large_file_outlasts_a_restart_and_a_sweep_until_it_is_sent(
    chat, stored, sweep_after
):
    text = "x" * (large_files.PIECE + 1)
    chat.use_puppet()
    await chat.start()
    chat.simulator.fail("upload", *["rate_limit"] * 100)
    (chat.workspace / "large").write_text(text)
    await chat.owner.send('call send_file {"path": "large"}')
    await eventually(lambda: chat.simulator.faults_met)
    await sweep_after(1)
    assert stored("count(*) FROM documents WHERE owner = 'outbox'") == [(2,)]
    chat.simulator.mend()
    await chat.restart()
    assert await chat.file("large") == text.encode()
    await eventually(lambda: not stored("1 FROM outbox WHERE state = 'pending'"))
    await sweep_after(1)
    assert stored("count(*) FROM documents WHERE owner = 'outbox'") == [(0,)]


@pytest.mark.platforms("slack")
async def test_a_long_answer_is_kept_in_pieces_for_as_long_as_its_turn(chat, stored, sweep_after):
    chat.settings["retention"] = {"history": "90d"}
    text = f"start {'注' * large_files.PIECE} end"
    await answer_with(chat, text)
    assert await chat.file("answer.md") == text.encode()
    [(result,)] = stored("result FROM turns")
    abridged = decode(result, link.Result).text
    assert (abridged[:6], abridged[-4:]) == ("start ", " end")
    assert len(abridged) < long_answers.MAX_IN_RESULT
    await eventually(lambda: not stored("1 FROM outbox WHERE state = 'pending'"))
    await sweep_after(1)
    assert stored("count(*) FROM documents WHERE owner = 'outbox'") == [(4,)]
    await sweep_after(91)
    await sweep_after(92)
    assert stored("count(*) FROM documents WHERE owner = 'outbox'") == [(0,)]


def test_a_hosts_events_are_taken_in_order_and_a_few_rows_at_a_time():
    steps = tuple(link.StepRecord(number, "ls", "done") for number in range(2000))
    finished = link.Finished("done", link.Result(text="x" * 180_000), 0, steps=steps)
    events = [link.Event(seq, "boot", f"turn{seq}", finished) for seq in (1, 2)]
    batches = list(event_batches.batches(events))
    assert {len(batch) for batch in batches} == {1}
    assert {len(event.body.steps) for [event] in batches} == {event_batches.MAX_ROWS}
    assert [step for [event] in batches for step in event.body.steps] == [*steps, *steps]
    assert [event.turn for [event] in batches if isinstance(event.body, link.Finished)] == [
        "turn1",
        "turn2",
    ]
