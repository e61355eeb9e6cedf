from sqlalchemy import create_engine
from sqlmodel import Session

from bot.core.transaction import Transaction


def test_a_deferred_step_runs_once_and_one_that_breaks_is_undone_with_what_it_deferred():
    ran = []

    def sound(tx):
        ran.append("sound")

    def broken(tx):
        ran.append("broken")
        if len(ran) < 9:
            tx.defer(broken)
        raise RuntimeError

    engine = create_engine("sqlite://")
    with Session(engine) as db:
        tx = Transaction(None, db, 0, [])
        for step in (sound, sound, broken):
            tx.defer(step)
        tx.run_deferred()
    engine.dispose()
    assert sorted(ran) == ["broken", "sound"]
