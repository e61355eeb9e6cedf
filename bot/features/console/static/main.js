// Wiring: which page the address names, keeping it fresh, and what its controls do.
//
// A page is made for a route and has `load` and `view`. It may have `controls`, and a `pause`
// after which it is loaded again. Nothing is loaded while the tab is hidden.

import { byId, h, morphChildren } from "../../static/dom.js";
import { stillness } from "../../static/pointer.js";
import { download, get, keepToken, press, signOut, withQuery } from "./api.js";
import { askToSignIn, useLink } from "./gate.js";
import { audit, ignored, people, schedules, sessions, undelivered, usage } from "./lists.js";
import { overview } from "./overview.js";
import { control, faint, nameOf } from "./parts.js";
import { session } from "./session.js";
import { language, t } from "./words.js";

const PAGES = { overview, sessions, schedules, people, usage, audit, undelivered, ignored };
const RETRY_PAUSE = 5000;
const SIGN_IN_CHECK = 5000;

const main = document.querySelector("main");
let route, page, timer, me, isShown, isOffline;
let loading = Promise.resolve();

function readRoute() {
  const [path, parameters] = location.hash.slice(1).split("?");
  const [, named, id] = path.split("/");
  const name = Object.hasOwn(PAGES, named) ? named : "overview";
  return { path, name, id, query: Object.fromEntries(new URLSearchParams(parameters)) };
}

async function navigate() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (given.has("token") || given.has("signin")) {
    history.replaceState(null, "", location.pathname);
    page = me = null;
    if (given.has("token")) keepToken(given.get("token"));
    else await useLink(given.get("signin"));
  }
  route = readRoute();
  page = (route.name === "sessions" && route.id ? session : PAGES[route.name])(route);
  [isShown, loading] = [false, Promise.resolve()];
  main.setAttribute("aria-busy", "true");
  say(null);
  refresh();
}

/** One load at a time, so that an older answer never replaces a newer one. */
function refresh() {
  const asked = page;
  return (loading = loading.then(() => asked && asked === page && load(asked)));
}

async function load(asked) {
  clearTimeout(timer);
  let pause;
  try {
    me ??= await get("me");
    await asked.load();
    await stillness();
    if (asked !== page) return;
    if (isOffline) say(null);
    draw();
    pause = asked.pause?.();
  } catch (failure) {
    if (asked !== page) return;
    if (failure.status === 401) {
      page = me = null;
      askToSignIn().then(navigate);
      return;
    }
    const mayPass = !failure.status || failure.status >= 500;
    if (!isShown) show([]);
    say(mayPass ? t("retrying", { reason: failure.message }) : failure.message);
    [isOffline, pause] = [true, mayPass && RETRY_PAUSE];
  }
  if (pause) timer = setTimeout(() => document.hidden || refresh(), pause);
}

function draw() {
  const root = document.documentElement;
  const wasAtEnd = root.scrollHeight - root.scrollTop - root.clientHeight < 40;
  show(page.view());
  if (page.startsAtEnd && (!isShown || (wasAtEnd && page.pause() < RETRY_PAUSE))) {
    scrollTo(0, root.scrollHeight);
  } else if (!isShown) {
    scrollTo(0, 0);
  }
  if (!isShown) (main.querySelector("input:focus") ?? main).focus({ preventScroll: true });
  isShown = true;
}

function show(view) {
  [byId("gate").hidden, byId("app").hidden] = [true, false];
  main.removeAttribute("aria-busy");
  morphChildren(main, view.flat(Infinity).filter(Boolean));
  morphChildren(document.querySelector("aside"), sidebar());
  document.title = `${main.querySelector("h1")?.textContent ?? t("title")} · Crewline`;
}

function sidebar() {
  const link = (name) => h("a", { href: `#/${name}`, "aria-current": name === route.name && "page" }, t(name));
  const account = me?.bot
    ? [faint(`${nameOf(me.person)} · ${me.bot}`), control("signOut", t("sign_out"))]
    : [h("a", { href: "../" }, t("web_chat"))];
  return [
    h("div", { class: "brand" }, h("img", { src: "../static/icon.svg", alt: "" }), "Crewline"),
    h("nav", { "aria-label": t("title") }, Object.keys(PAGES).map(link)),
    h("div", { class: "account" }, account),
  ];
}

function say(problem) {
  byId("problem").textContent = problem;
  byId("problem").hidden = !problem;
  isOffline = false;
}

async function copy(_, pressed) {
  await navigator.clipboard.writeText(pressed.closest("figure").querySelector("pre").textContent);
}

const CONTROLS = {
  copy,
  copyQuote: copy,
  download: ({ key, name }) => download(key, name),

  async press({ key, bot, confirm: question }) {
    if (question && !confirm(question)) return;
    await press(key, bot);
    await refresh();
    if (document.activeElement === document.body) main.focus({ preventScroll: true });
  },

  async signOut() {
    await signOut();
    me = null;
    await navigate();
  },
};

const busy = new WeakSet();

addEventListener("click", async ({ target }) => {
  const pressed = target.closest("[data-do]");
  if (!pressed || busy.has(pressed)) return;
  const [asked, own] = [page, page.controls?.[pressed.dataset.do]];
  busy.add(pressed);
  say(null);
  try {
    await (own ?? CONTROLS[pressed.dataset.do])(pressed.dataset, pressed);
    await stillness();
    if (own && asked === page) show(page.view());
  } catch (failure) {
    say(failure.message);
    refresh();
  }
  busy.delete(pressed);
});

addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.role !== "search") return;
  const query = { ...route.query, q: event.target.elements.q.value.trim(), before: null };
  location.hash = withQuery(route.path, query);
});

/** A page that is not loaded again by itself must still notice that it was signed out. */
async function checkSignIn() {
  if (!me || document.hidden) return;
  await get("me").catch((failure) => failure.status === 401 && refresh());
}

setInterval(checkSignIn, SIGN_IN_CHECK);
document.documentElement.lang = language;
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("hashchange", navigate);
navigate();
