"""What a turn's card says about the folder that it works in."""

from bot.base.translations import Translator, one_line
from bot.core.transaction import Transaction
from bot.link import messages as link
from connectors.card import Note
from connectors.model import Person
from storage import turns
from storage.tables import Session


def holder(tx: Transaction, session: Session, behind: int | None, i18n: Translator) -> list[Note]:
    """A note on whose turn this one waits for. `behind` is the number of that turn."""
    if not behind:
        return []
    turn = turns.numbered(tx.db, behind)
    holding = tx.db.get_one(Session, turn.session_id)
    agent = holding.seat or holding.agent
    if holding.bot == session.bot:
        asker = Person(id=turn.person) if turn.person else turn.asker
        return [i18n.note("checkout.held_by", agent=agent, who=asker)]
    # Another bot's person cannot be mentioned here.
    who = tx.name_of(holding.bot, turn.asker)
    return [i18n.note("checkout.held_elsewhere", agent=agent, who=who, bot=holding.bot)]


def of(result: link.Result, i18n: Translator) -> list[tuple[str]]:
    """The notes on a checkout that was made for a turn, and on a move into the sandbox."""
    said, arrival = [], result.arrival or link.Arrival()
    if arrival.branch:
        said.append(i18n.plain("checkout.left_folder", branch=arrival.branch))
    elif result.checkout:
        said.append(_new_branch(result.checkout, i18n))
    if made := result.checkout:
        if made.unfilled:
            said.append(
                i18n.plain("checkout.unfilled", paths=one_line(", ".join(made.unfilled), 80))
            )
        if made.hook_error:
            said.append(i18n.plain("checkout.hook_failed", error=one_line(made.hook_error, 120)))
    if arrival.folder:
        said.append(one_line(i18n.plain("checkout.folder_moved", path=arrival.folder)))
    if arrival.is_recapped:
        said.append(i18n.plain("checkout.recapped"))
    return [(text,) for text in said]


def _new_branch(new: link.NewCheckout, i18n: Translator) -> str:
    if new.refresh:
        return i18n.plain(f"checkout.refresh_{new.refresh}", base=one_line(new.base, 50))
    key = "checkout.fork" if new.is_fork else "checkout.new"
    said = [i18n.plain(key, branch=new.branch, base=one_line(new.base, 50))]
    said += [i18n.plain("checkout.fetch_failed")] if new.is_fetch_failed else []
    said += [i18n.plain("checkout.base_gone")] if new.is_base_gone else []
    said += [i18n.plain("checkout.lacks_unpushed")] if new.lacks_unpushed else []
    return one_line(" ".join(said))
