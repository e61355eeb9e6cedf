"""Adds a bot to the draft, or gives one that is there new credentials."""

import asyncio
import re
from collections.abc import Mapping
from functools import partial
from itertools import chain, count

from bot.cli.setup.dialog import Dialog, SetupError
from bot.cli.setup.draft import Draft, on_one_line, variables_in
from bot.cli.setup.flags import Flags
from bot.cli.setup.platforms import TITLES, App, Guide, Visit, guide_for, list_scopes
from bot.config.bots import BotConfig
from bot.config.model import WEB, Config
from connectors.network import Network

_MANY_PEOPLE = r"[^@\s]+@[^@\s]+|(chat|group):\S+"


def add_bot(platform: str, draft: Draft, config: Config, flags: Flags, dialog: Dialog) -> str:
    """Returns the bot's name."""
    guide = guide_for(platform)
    name = _choose_name(platform, config, flags, dialog)
    old = config.bots.get(name)
    # What else is wrong must show now, before anybody has created an app.
    draft.load(excused=lambda each: each == name)
    members = _ask_members(guide, old, flags, dialog)
    read_owners = partial(_people, pattern=guide.person, hint=guide.person_hint)
    owners = read_owners(flags.owners or "")

    dialog.heading(f"The app on {TITLES[platform]}")
    kept = old.settings.model_dump(exclude_unset=True) if old else {}
    visit = Visit(
        dialog=dialog,
        network=Network(config.environ),
        scopes=guide.needs(members),
        api_url=flags.api_url or kept.get("api_url"),
        registration_urls=flags.registration_urls,
    )
    given = {
        key: (flags.credentials.get(key) or draft.environ.get(variable, "")).strip()
        for key, variable in guide.variables.items()
    }
    names = " and ".join(guide.variables.values())
    app = (
        _try(given, f"Use the given {names}?", guide, visit)
        or _try(_present(name, guide, draft), "Keep its present credentials?", guide, visit)
        or guide.obtain(visit)
    )
    _report(app, guide, visit)
    if app.owner:
        owners = list(dict.fromkeys([app.owner, *owners]))
    elif not owners:
        if dialog.is_interactive:
            dialog.say(f"\nAn owner is {guide.person_hint}.")
        present = ", ".join(old.owners if old else ())
        question = "Owners" if present else "Owners, or Enter to pair with a code later"
        owners = dialog.ask(question, read_owners, given=None, default=present)
    settings = guide.settings.model_validate(app.keys)
    for caution in asyncio.run(guide.cautions(settings, visit.network, owners)):
        dialog.warn(f"{caution.problem}\n{caution.fix}")

    section = draft.section("bots", name)
    section["platform"] = platform
    _put_keys(name, app, guide, draft)
    for key, people in {"owners": owners, "members": members}.items():
        if people != list(getattr(old, key, ())):
            section[key] = on_one_line(people)
    return name


def _choose_name(platform: str, config: Config, flags: Flags, dialog: Dialog) -> str:
    def read(name: str) -> str:
        if name in config.bots and config.bots[name].platform != platform:
            raise SetupError(f"The bot {name} is on another platform. Choose another name.")
        if name not in config.bots and (name == WEB or not re.fullmatch(r"\w[\w-]*", name)):
            raise SetupError(f"A bot's name is a word other than {WEB}, such as work or team-2.")
        return name

    same = [name for name, bot in config.bots.items() if bot.platform == platform]
    if not same and platform not in config.bots:
        return read(flags.name or platform)
    question = f"Name of the bot to replace ({', '.join(same)}), or of a new one"
    return dialog.ask(question, read, given=flags.name, default=next(iter(same), platform))


def _ask_members(guide: Guide, old: BotConfig | None, flags: Flags, dialog: Dialog) -> list[str]:
    pattern, hint = guide.person, guide.person_hint
    if guide.has_directory:
        pattern += f"|{_MANY_PEOPLE}"
        hint = f"an e-mail address, chat:ID for everyone in a chat,\nor {hint}"
    present = ", ".join(old.members if old else ())
    if flags.members is None and not present:
        if not dialog.confirm("Will a team use it, besides you?", default=False):
            return []
        dialog.say(f"Members may talk to the bot and approve what it does.\nEach is {hint}.")
    read = partial(_people, pattern=pattern, hint=hint)
    return dialog.ask("Members, with commas between", read, given=flags.members, default=present)


def _people(answer: str, *, pattern: str, hint: str) -> list[str]:
    people = answer.replace(",", " ").split()
    # The entry is not repeated, since it may be a token that was pasted in the wrong place.
    if not all(re.fullmatch(pattern, each) for each in people):
        raise SetupError(f"Name each person by {hint}.")
    return list(dict.fromkeys(people))


def _present(name: str, guide: Guide, draft: Draft) -> dict[str, str]:
    """The credentials that a bot has in .env."""
    section = (draft.document.get("bots") or {}).get(name) or {}
    saved = {f"${{{variable}}}": value for variable, value in draft.saved.items()}
    return {key: saved.get(section.get(key, ""), "") for key in guide.variables}


def _try(keys: Mapping[str, str], question: str, guide: Guide, visit: Visit) -> App | None:
    """The app of credentials that nobody has to type, if there are any and they are wanted."""
    dialog = visit.dialog
    if not any(keys.values()) or not dialog.confirm(question, default=True):
        return None
    try:
        if not all(keys.values()):
            raise SetupError(f"Give both {' and '.join(guide.variables.values())}.")
        return guide.verify({**keys, "api_url": visit.api_url}, visit.network)
    except SetupError as error:
        if not dialog.is_interactive:
            raise
        dialog.warn(str(error))
        return None


def _report(app: App, guide: Guide, visit: Visit) -> None:
    if not app.identity:
        return
    visit.dialog.say(f"The credentials work: the bot is {app.identity.name}.")
    if missing := app.identity.lacks(visit.scopes):
        visit.dialog.warn(f"It lacks these scopes:\n{list_scopes(missing)}\n{guide.scope_fix}")


def _put_keys(name: str, app: App, guide: Guide, draft: Draft) -> None:
    """A credential goes to .env, under a name that nothing else uses."""
    section = draft.section("bots", name)
    others = variables_in({**draft.document, "bots": {**draft.document["bots"], name: None}})
    for key, value in app.keys.items():
        if usual := guide.variables.get(key):
            own = variables_in(section.get(key))
            taken = others | {each for each, old in draft.saved.items() if old != value} - own
            names = chain(own, [usual], (f"{usual}_{number}" for number in count(2)))
            variable = next(each for each in names if each not in taken)
            draft.secrets[variable] = value
            value = f"${{{variable}}}"
        section[key] = value
