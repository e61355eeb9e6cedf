"""What the bot does when it is added to a group."""

from bot.base.roles import Role
from bot.core import posts
from bot.core.jobs import Job, schedule
from bot.core.places import Place
from bot.core.registry import tag_of
from bot.core.transaction import Transaction
from bot.router import new_places
from bot.router.call import Call
from connectors.model import Joined, Message
from storage import chats, jobs


class Welcome(Job, frozen=True, tag="welcome"):
    bot: str
    joined: Joined

    def end(self, tx: Transaction) -> None:
        place, inviter = Place(self.bot, self.joined.chat), self.joined.inviter
        if self.bot not in tx.bots or chats.session_group(tx.db, place.bot, place.chat):
            return
        if jobs.any_of(tx.db, tag_of(new_places.CreateGroup)):
            # This may be the session group that we are creating, which has its own introduction.
            schedule(tx, self, delay=1)
            return
        text = tx.bots[self.bot].config.on_join
        if inviter and text and Call.at(tx, place, inviter).role >= Role.MEMBER:
            said = Message(
                id=self.joined.id, chat=place.chat, sender=inviter, text=text, is_visible=False
            )
            call = Call.of(tx, self.bot, said)
            call.attempt(lambda: new_places.start_anew(call, text))
        else:
            posts.say(tx, place, tx.i18n(place).markdown("reply.introduction"))
