from bot.gateway.configuration import load

SH = {"sh": {"driver": "command", "command": ["sh"]}}


async def test_a_person_goes_from_nothing_to_owning_a_bot(site, terminal, telegram):
    telegram.world.has_privacy_mode = True
    screen = await terminal("--api-url", telegram.url, "--workspace", "")
    await screen.answer(r"Platform \[", "telegram")
    await screen.answer("team", "n")
    await screen.answer("Bot token", f"{telegram.world.token}x")
    await screen.shows("Telegram refused bot_token")
    await screen.answer("Bot token", telegram.world.token)
    await screen.shows("@crewline_bot")
    await screen.answer("Owners")
    await screen.shows("Privacy mode is on")
    await screen.shows("pairing code")
    assert await screen.process.wait() == 0
    assert "made-up" not in screen.screen + site.config.read_text()

    site.config.write_text(site.config.read_text().replace(":8765", ":0"))
    await site.start()
    code, me = (await site.printed("!pair")).split()[-1], telegram.person("me")
    await telegram.send(me, me, f"/pair {code}")
    await telegram.send(me, me, "/whoami")
    [_, answer] = await telegram.until(lambda: len(telegram.shown) == 2 and telegram.shown)
    assert "owner" in answer.text


async def test_a_script_takes_the_platforms_own_variable_and_only_ids(site, crewline, telegram):
    variables = {"TELEGRAM_BOT_TOKEN": telegram.world.token, "SLACK_BOT_TOKEN": "xoxb-made-up"}
    setup = "setup", "--platform", "telegram", "--api-url", telegram.url, "--no-sandbox"
    refused = await crewline(*setup, "--member", "a@example.com", **variables)
    assert "Name each person by a user id" in refused.output
    result = await crewline(*setup, "--owner", me := telegram.person("me"), **variables)
    assert result.exit_code == 0, result.output
    bot = load(site.config, site.environ).bots["telegram"]
    assert (bot.owners, bot.credentials()) == ((me,), [telegram.world.token])


async def test_setup_runs_again_once_there_is_a_bot(site, crewline, telegram):
    setup = "setup", "--platform", "telegram", "--no-sandbox"
    await crewline(*setup, "--api-url", telegram.url, "--bot-token", telegram.world.token)
    result = await crewline(*setup, "--member", "42")
    assert result.exit_code == 0, result.output
    bot = load(site.config, site.environ).bots["telegram"]
    assert (bot.members, bot.credentials()) == (("42",), [telegram.world.token])


async def test_the_doctor_names_an_unreachable_owner_and_does_not_poll(site, crewline, telegram):
    met, unmet = telegram.person("met"), telegram.person("unmet")
    telegram.world.never_started.add(unmet)
    bot = {**telegram.settings(), "owners": [int(met), int(unmet)]}
    site.configure({"web": False, "agents": SH, "bots": {"tg": bot}})
    await site.start()
    await site.printed("tg: connected")
    result = await crewline("doctor")
    assert result.exit_code == 0, result.output
    assert f"warn  tg: The bot cannot write to the owner {unmet}" in result.output
    assert "turn on Threaded Mode" in result.output
    assert met not in result.output
    assert "scope" not in result.output
    assert telegram.refusals == []
    telegram.world.has_direct_topics = True
    assert "Threaded Mode" not in (await crewline("doctor")).output


async def test_the_doctor_fails_a_bot_with_a_webhook(site, crewline, telegram):
    telegram.world.webhook = "https://example.com/hook"
    site.configure({"agents": SH, "bots": {"tg": telegram.settings()}})
    result = await crewline("doctor")
    assert result.exit_code == 1
    assert "fail  tg: This bot has a webhook" in result.output
