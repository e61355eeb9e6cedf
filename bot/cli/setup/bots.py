"""Adds a bot to the draft, or gives one that is there new credentials."""

import asyncio
import re
from collections.abc import Mapping
from functools import partial
from itertools import chain, count

from pydantic import BaseModel, ValidationError

from bot.cli.doctor.bots import cautions, identify
from bot.cli.setup import people
from bot.cli.setup.answers import yes_or_no
from bot.cli.setup.draft import Draft, on_one_line, variables_in
from bot.cli.setup.flags import Flags
from bot.cli.setup.platforms import guides
from bot.cli.setup.terminal import Terminal
from bot.config.bots import BotConfig, load_platform
from bot.config.model import WEB, Config
from connectors.errors import ConnectorError
from connectors.guide import Dialog, Guide, SetupContext, SetupError, SetupResult, list_scopes
from connectors.network import Network


def add_bot(platform: str, draft: Draft, config: Config, flags: Flags, dialog: Terminal) -> str:
    """Ask about a bot and put it in the draft. Return its name."""
    model = load_platform(platform).settings
    if not (guide := guides()[platform]):
        raise SetupError(
            f"The platform {platform} has no set-up guide. Add its bot to {draft.path} by hand, "
            f"under `bots`, with the keys {', '.join(['platform', 'owners', *model.model_fields])}."
        )
    name = _choose_name(platform, config, flags, dialog)
    old = config.bots.get(name)
    # What else is wrong must show now, before anybody has created an app.
    draft.load(unchecked=lambda bot: bot == name)
    members = _ask_members(guide, old, flags, dialog)
    read_owners = partial(people.read_owners, guide=guide)
    owners = read_owners(flags.owners or "")

    dialog.heading(f"The app on {guide.title}")
    network, known = Network(config.environ), _known_keys(guide, model, old, flags)
    context = SetupContext(
        dialog=dialog,
        network=network,
        scopes=guide.needs(members),
        options={option: flags.for_platform.get(option, ()) for option in guide.options},
        keys=known,
        verify=lambda keys: _verify({**known, **keys}, guide, model, network),
    )
    result = _obtain(name, guide, context, draft, flags)
    if account := result.account:
        proof = "credentials" if guide.credentials else "settings"
        dialog.say(f"The {proof} work: the bot is {account.name}.")
        if missing := account.lacks(context.scopes):
            dialog.warn(f"It lacks these scopes:\n{list_scopes(missing)}\n{guide.scope_fix}")
    if result.owner:
        owners = list(dict.fromkeys([result.owner, *owners]))
    elif not owners:
        if dialog.is_interactive:
            dialog.say(f"\nAn owner is {guide.person_hint}.")
        present = ", ".join(old.owners if old else ())
        question = "Owners" if present else "Owners, or Enter to pair with a code later"
        owners = dialog.ask(question, read_owners, default=present)
    for caution in asyncio.run(cautions(guide, model.model_validate(result.keys), network, owners)):
        (dialog.say if caution.is_extra else dialog.warn)(f"{caution.problem}\n{caution.fix}")

    section = draft.section("bots", name)
    section["platform"] = platform
    _put_keys(name, result.keys, guide, draft)
    for key, entries in {"owners": owners, "members": members}.items():
        if entries != list(getattr(old, key, ())):
            section[key] = on_one_line(entries)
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
    present = old.members if old else ()

    def read(answer: str) -> list[str]:
        if dialog.is_interactive and yes_or_no(answer):
            return dialog.ask("Members, with commas between", read)
        return people.read_members(answer, guide, present=present)

    if is_asked := dialog.is_interactive and flags.members is None:
        dialog.say(
            "\nMembers may talk to the bot and approve what it does.\n"
            f"Name each person by {people.member_hint(guide)}."
        )
    question, default = "Who else on your team will use it", ", ".join(present) or "nobody"
    named = dialog.ask(question, read, given=flags.members, default=default)
    # "Who else" may well be answered with the newcomers alone.
    others = [entry for entry in present if entry not in named]
    if is_asked and others and dialog.confirm(f"Also keep {', '.join(others)}?", default=True):
        return [*dict.fromkeys([*present, *named])]
    return named


def _known_keys(
    guide: Guide, model: type[BaseModel], old: BotConfig | None, flags: Flags
) -> dict[str, str]:
    kept = old.settings.model_dump(exclude_unset=True) if old else {}
    keys = (key for key in ("api_url", *guide.options) if key in model.model_fields)
    return {key: str(value) for key in keys if (value := flags.last(key) or kept.get(key))}


def _obtain(
    name: str, guide: Guide, context: SetupContext, draft: Draft, flags: Flags
) -> SetupResult:
    """Offer the credentials that were given, then those in .env, and only then follow the guide."""
    dialog, section = context.dialog, (draft.document.get("bots") or {}).get(name) or {}
    variables = {key: credential.variable for key, credential in guide.credentials.items()}
    saved = {f"${{{variable}}}": value for variable, value in draft.saved.items()}
    given = {k: (flags.last(k) or draft.environ.get(v, "")).strip() for k, v in variables.items()}
    present = {key: saved.get(section.get(key, ""), "") for key in variables}
    names = " and ".join(variables.values())
    offers = {f"Use the given {names}?": given, "Keep its present credentials?": present}
    for question, keys in offers.items():
        if any(keys.values()) and dialog.confirm(question, default=True):
            try:
                if not all(keys.values()):
                    raise SetupError(f"Give {'both' if len(keys) == 2 else 'all of'} {names}.")
                return context.verify(keys)
            except SetupError as error:
                if not dialog.is_interactive:
                    raise
                dialog.warn(str(error))
    return guide.obtain(context)


def _verify(
    keys: Mapping[str, str], guide: Guide, model: type[BaseModel], network: Network
) -> SetupResult:
    given = {key: keys[key] for key in model.model_fields if keys.get(key)}
    try:
        account = asyncio.run(identify(guide, model.model_validate(given), network))
    except ValidationError as error:
        problems = (": ".join([*map(str, e["loc"][:1]), e["msg"]]) for e in error.errors())
        raise SetupError("\n".join(problems).replace("Value error, ", "")) from None
    except ConnectorError as error:
        raise SetupError(str(error)) from None
    return SetupResult(keys=given, account=account)


def _put_keys(name: str, keys: Mapping[str, str], guide: Guide, draft: Draft) -> None:
    """Write the keys to the bot's section. A credential goes to .env, under an unused name."""
    section = draft.section("bots", name)
    others = variables_in({**draft.document, "bots": {**draft.document["bots"], name: None}})
    for key, value in keys.items():
        if credential := guide.credentials.get(key):
            own, usual = variables_in(section.get(key)), credential.variable
            taken = others | {used for used, old in draft.saved.items() if old != value} - own
            names = chain(own, [usual], (f"{usual}_{number}" for number in count(2)))
            variable = next(candidate for candidate in names if candidate not in taken)
            draft.secrets[variable] = value
            section[key] = f"${{{variable}}}"
        else:
            section[key] = value.replace("${", "$${")
