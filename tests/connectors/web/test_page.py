"""Getting in, writing and moving about, in Chromium."""

from playwright.async_api import expect

from connectors.card import Card
from connectors.model import Address
from connectors.web import intake

HERE = Address(chat="c")


async def say(page, text):
    await page.get_by_label("Message").fill(text)
    await page.get_by_label("Message").press("Enter")


async def test_the_token(site, open_page):
    page = await open_page(site.url)
    await expect(page.get_by_role("heading")).to_have_text("This page needs its link")
    await page.goto(f"{site.url}/#token=wrong")
    await expect(page.get_by_role("heading")).to_have_text("That link does not work here")
    await page.get_by_label("Link or token").fill(site.bot.link)
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Message")).to_be_focused()

    page = await open_page(site.bot.link)
    await expect(page.get_by_text("/help")).to_be_visible()
    assert site.token not in page.url
    assert await page.context.cookies() == []


async def test_writing_and_reloading(site, page):
    composer = page.get_by_label("Message")
    await page.keyboard.type("<b>one</b>")
    await page.keyboard.press("Shift+Enter")
    await composer.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    await page.keyboard.type("two")
    await page.keyboard.press("Enter")
    await expect(composer).to_have_value("")
    assert [event.text for event in site.bot.events] == ["<b>one</b>\ntwo"]

    await site.connector.post(HERE, Card(text="the answer"), key="k")
    await composer.fill("a draft")
    await page.reload()
    await expect(page.get_by_role("log").locator("> *")).to_contain_text(
        ["<b>one</b> two", "the answer"]
    )
    await expect(composer).to_have_value("a draft")


async def test_a_failed_send_keeps_the_draft_and_its_id(site, page):
    ids = []
    page.on("request", lambda r: r.method == "POST" and ids.append(r.post_data_json["id"]))
    site.bot.is_broken = True
    await say(page, "hello")
    await expect(page.get_by_role("alert")).to_contain_text("Your draft is kept")
    await expect(page.get_by_role("log")).to_be_empty()
    site.bot.is_broken = False
    await page.reload()
    await page.get_by_role("button", name="Send").click()
    await expect(page.get_by_label("Message")).to_have_value("")
    assert [(event.id, event.text) for event in site.bot.events] == [(*set(ids), "hello")]


async def test_a_message_in_doubt_can_be_sent_again(site, page, monkeypatch):
    site.bot.may_commit.clear()
    with monkeypatch.context() as patch:
        patch.setattr(intake, "COMMIT_SECONDS", 0)
        assert await site.say("c", "hello") == 503
    site.bot.may_commit.set()
    await page.get_by_role("button", name="Try again").click()
    await expect(page.get_by_text("Not confirmed yet")).to_have_count(0)
    assert [(event.id, event.text) for event in site.bot.events] == [("m1", "hello")]


async def test_a_hidden_tab_frees_its_connection_and_catches_up_later(site, page):
    # Without a screen, Chromium never hides a tab by itself.
    set_hidden = """value => {
        Object.defineProperty(document, "hidden", {value, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    await page.evaluate(set_hidden, True)
    async with page.expect_event("requestfailed", lambda request: request.url.endswith("/events")):
        await (await page.context.new_page()).goto(site.url)
    await site.connector.post(HERE, Card(text="news"), key="k")
    await page.evaluate(set_hidden, False)
    await expect(page.get_by_role("article")).to_have_text("news")


async def test_the_page_catches_up_after_a_restart(site, page):
    sent = await site.connector.post(HERE, Card(text="a", is_live=True), key="k")
    for text in ("ab", "abc", "abcd"):
        await site.connector.edit(sent, Card(text=text, is_live=True))
    await expect(page.get_by_role("article")).to_have_text("abcd")
    await site.stop(keep_port=True)
    await expect(page.get_by_text("Connection lost")).to_be_visible()
    await site.connector.edit(sent, Card(text="finished"))
    await site.connector.post(HERE, Card(text="next"), key="k2")
    await site.start()
    await expect(page.get_by_role("article")).to_have_text(["finished", "next"])
    await expect(page.get_by_text("Connection lost")).to_be_hidden()


async def test_conversations_and_groups(site, page):
    links = page.get_by_role("navigation").get_by_role("link")
    await say(page, "first")
    await expect(links).to_have_text(["first"])
    await page.get_by_role("button", name="New conversation").click()
    await expect(page.get_by_text("What shall we work on?")).to_be_visible()
    await say(page, "second")
    await expect(links).to_have_text(["second", "first"])

    group = await site.connector.create_group(name="A group", person="you", key="g")
    await site.connector.post(HERE, Card(text=f"[Go there]({group.link})", is_live=True), key="k")
    await page.get_by_role("link", name="first Working").click()
    await page.get_by_role("link", name="Go there").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("A group")
    await site.connector.archive_group(group.chat, name="A group")
    await expect(links).to_have_text(["first", "second"])
    await page.get_by_role("button", name="Archived").click()
    await expect(links).to_have_text(["first", "second", "A group"])


async def test_files(site, page):
    picked = {"name": "picked.txt", "mimeType": "text/plain", "buffer": b"1"}
    async with page.expect_file_chooser() as chooser:
        await page.get_by_role("button", name="Attach files").click()
    await (await chooser.value).set_files([picked, {**picked, "name": "unwanted.txt"}])
    await page.get_by_role("button", name="Remove unwanted.txt").click()
    await page.get_by_label("Message").evaluate("""input => {
        const holding = (name, content) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([content], name));
            return transfer;
        };
        const drop = (dataTransfer) => new DragEvent("drop", {dataTransfer, bubbles: true});
        input.dispatchEvent(new ClipboardEvent("paste", {clipboardData: holding("pasted", "2")}));
        input.dispatchEvent(drop(holding("dropped", "3")));
        input.dispatchEvent(drop(holding("huge", new Uint8Array(50 * 2 ** 20 + 1))));
    }""")
    await expect(page.get_by_role("alert")).to_have_text("huge is over the limit of 50 MB.")
    await page.keyboard.press("Enter")
    [message] = await site.until(lambda: site.bot.events)
    files = {file.name: await anext(site.connector.download(file)) for file in message.attachments}
    assert files == {"picked.txt": b"1", "pasted": b"2", "dropped": b"3"}

    await site.connector.upload(HERE, name="结果.csv", content=b"a,b", key="k")
    async with page.expect_download() as started:
        await page.get_by_role("button", name="结果.csv").click()
    download = await started.value
    assert download.suggested_filename == "结果.csv"
    assert (await download.path()).read_bytes() == b"a,b"


async def test_a_phone_in_chinese(site, open_page):
    await site.say("other", "另一个对话")
    await site.connector.post(HERE, Card(text=f"{'w' * 300}\n```\n{'w' * 300}\n```"), key="k")
    phone = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
    page = await open_page(site.bot.link, locale="zh-CN", **phone)
    await expect(page.get_by_label("消息")).to_be_in_viewport(ratio=1)
    await expect(page.get_by_role("button", name="复制")).to_be_in_viewport(ratio=1)
    await expect(page.get_by_role("navigation")).to_be_hidden()
    await page.get_by_role("button", name="对话列表").tap()
    await page.get_by_role("link", name="另一个对话").tap()
    await expect(page.get_by_role("log")).to_contain_text("另一个对话")
    await expect(page.get_by_role("navigation")).to_be_hidden()

    english, chinese = await page.evaluate(
        "import('/static/words.js').then(m => Object.values(m.catalogues).map(Object.keys))"
    )
    assert english == chinese


async def test_a_reaction_replaces_the_last_and_outlasts_a_reload(site, page):
    await say(page, "fix this")
    await expect(page.get_by_label("Message")).to_have_value("")
    for reaction in ("taken", "stopped"):
        await site.connector.react("c", site.bot.events[0].id, reaction)
        await expect(page.locator(".reaction")).to_have_accessible_name(reaction)
    await page.reload()
    await expect(page.locator(".reaction")).to_have_accessible_name("stopped")
