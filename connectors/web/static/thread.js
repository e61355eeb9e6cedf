// The messages of the open conversation, and their scrolling.

import * as api from "./api.js";
import { operate } from "./controls.js";
import { byId, morph } from "./dom.js";
import { messageView } from "./message.js";
import { stillness } from "./pointer.js";
import { showProblem } from "./problem.js";
import { translate, words } from "./words.js";

const NEAR_BOTTOM = 4;
const MOST_RELOADED = 500;

export class Thread {
  /** By id, in the order shown: `{ message, node }`. */
  #rows = new Map();
  #hasOlder = false;
  #isFollowing = true;
  #scrollTop = 0;
  #turn = Promise.resolve();
  #parts;
  #onShown;

  constructor(chat, { onShown }) {
    this.chat = chat;
    this.#onShown = onShown;
    const view = byId("thread-template").content.cloneNode(true);
    translate(view);
    const names = ["scroller", "log", "older", "welcome", "latest"];
    this.#parts = Object.fromEntries(names.map((name) => [name, view.querySelector(`.${name}`)]));
    byId("thread").replaceChildren(view);

    const { scroller, log, older, latest } = this.#parts;
    scroller.addEventListener("scroll", () => this.#noticeScroll());
    const follow = () => this.#isFollowing && this.toBottom();
    new ResizeObserver(() => stillness().then(follow)).observe(scroller);
    latest.addEventListener("click", () => this.toBottom());
    older.addEventListener("click", () => this.#showOlder());
    log.addEventListener("click", ({ target }) => {
      const button = target.closest("[data-do]");
      const row = [...this.#rows.values()].find(({ node }) => node.contains(button));
      if (row) operate(button, row.message);
    });
  }

  /** Replaces what is shown with what the server has now, as far back as was shown. */
  load() {
    return this.#inTurn(async () => {
      const oldest = this.#oldest?.position ?? Infinity;
      let { messages, has_older } = await api.history(this.chat);
      while (has_older && messages[0].position > oldest && messages.length < MOST_RELOADED) {
        const page = await api.history(this.chat, messages[0].id);
        messages = [...page.messages, ...messages];
        has_older = page.has_older;
      }
      await stillness();
      this.#hasOlder = has_older;
      this.#change(() => {
        const kept = new Set(messages.map(({ id }) => id));
        for (const id of this.#rows.keys()) if (!kept.has(id)) this.#drop(id);
        for (const message of messages) this.#put(message);
      });
    });
  }

  show(message) {
    return this.#inTurn(() => {
      const isStale = message.version < this.#rows.get(message.id)?.message.version;
      const isOutOfView = this.#hasOlder && message.position < this.#oldest.position;
      if (!isStale && !isOutOfView) this.#change(() => this.#put(message));
    });
  }

  remove(id) {
    return this.#inTurn(() => this.#change(() => this.#drop(id)));
  }

  toBottom() {
    this.#parts.scroller.scrollTop = this.#parts.scroller.scrollHeight;
    this.#noticeScroll();
  }

  get #oldest() {
    return this.#rows.values().next().value?.message;
  }

  /** One thing at a time, so that no event is overwritten by a history fetched before it. */
  #inTurn(work) {
    const result = this.#turn.then(stillness).then(work);
    this.#turn = result.catch(() => {});
    return result;
  }

  #showOlder() {
    this.#inTurn(async () => {
      if (!this.#hasOlder) return;
      const { messages, has_older } = await api.history(this.chat, this.#oldest.id);
      await stillness();
      const { scroller } = this.#parts;
      const fromBottom = scroller.scrollHeight - scroller.scrollTop;
      this.#hasOlder = has_older;
      this.#change(() => messages.forEach((message) => this.#put(message)));
      scroller.scrollTop = scroller.scrollHeight - fromBottom;
    }).catch((failure) => showProblem(words.didNotWork(failure.message)));
  }

  #change(work) {
    this.#noticeScroll();
    work();
    this.#parts.older.hidden = !this.#hasOlder;
    this.#parts.welcome.hidden = this.#rows.size > 0;
    if (this.#isFollowing) this.toBottom();
  }

  #put(message) {
    this.#onShown(message);
    const view = messageView(message);
    const row = this.#rows.get(message.id);
    if (row?.message.position === message.position) {
      row.message = message;
      morph(row.node, view);
      return;
    }
    this.#drop(message.id);
    const rows = [...this.#rows.values(), { message, node: view }];
    rows.sort((a, b) => a.message.position - b.message.position);
    this.#rows = new Map(rows.map((row) => [row.message.id, row]));
    const next = rows.find((row) => row.message.position > message.position);
    this.#parts.log.insertBefore(view, next?.node ?? null);
  }

  #drop(id) {
    this.#rows.get(id)?.node.remove();
    this.#rows.delete(id);
  }

  /** Only scrolling up stops the following; a growing card or a shrinking window does not. */
  #noticeScroll() {
    const { scrollHeight, scrollTop, clientHeight } = this.#parts.scroller;
    if (scrollHeight - scrollTop - clientHeight < NEAR_BOTTOM) this.#isFollowing = true;
    else if (scrollTop < this.#scrollTop) this.#isFollowing = false;
    this.#scrollTop = scrollTop;
    this.#parts.latest.hidden = this.#isFollowing;
  }
}
