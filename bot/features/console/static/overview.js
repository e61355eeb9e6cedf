// The first page.

import { h } from "../../static/dom.js";
import { get } from "./api.js";
import { charts } from "./chart.js";
import { badge, button, buttons, empty, faint, heading, section, stack, table, when, who } from "./parts.js";
import { count, t } from "./words.js";

const CHART_DAYS = 14;
const CHART_FRESH_FOR = 60_000;

export function overview() {
  let now, usage, usageAt = 0;
  return {
    pause: () => 5000,
    async load() {
      const isStale = Date.now() - usageAt > CHART_FRESH_FOR;
      [now, usage] = await Promise.all([get("overview"), isStale ? get("usage", { days: CHART_DAYS }) : usage]);
      if (isStale) usageAt = Date.now();
    },
    view: () => [
      heading(t("overview")),
      tiles(now.counts),
      now.alerts.length > 0 && section("alerts", now.alerts.map(alertView)),
      section("at_work", now.turns.length ? turns(now.turns) : empty("no_work")),
      section("last_days", charts(usage)),
      h("div", { class: "pair" }, section("bots", bots(now.bots)), section("hosts", hosts(now.hosts))),
    ],
  };
}

function tiles(counts) {
  const tones = { running: "busy", waiting: "attention", undelivered: "failure", alerts: "failure" };
  const tile = ([name, number]) => {
    const href = name === "undelivered" && "#/undelivered";
    const attributes = { class: "tile", href, "data-tone": number > 0 && tones[name] };
    return h(href ? "a" : "div", attributes, h("strong", {}, count(number)), faint(t(name)));
  };
  return h("div", { class: "tiles", "data-key": "tiles" }, Object.entries(counts).map(tile));
}

const alertView = ({ id, kind, title, text, remedy, details, since, is_muted }) =>
  h(
    "article",
    { class: "card", "data-tone": "failure", "data-key": id },
    h("div", { class: "byline" }, badge("failed", title), faint(when(since))),
    stack(text, remedy),
    details && h("div", { class: "code" }, h("pre", {}, h("code", {}, details))),
    is_muted ? faint(t("muted")) : buttons(button("button.mute", `mute:${kind}`)),
  );

const turns = (rows) =>
  table(rows, (row) => row.id, {
    "session main": (row) => h("a", { href: `#/sessions/${row.session}` }, row.title || t("untitled")),
    state: (row) => badge(row.state),
    agent: (row) => row.agent,
    asker: (row) => who(row.asker),
    since: (row) => when(row.since),
    "actions end": ({ id, state }) =>
      state !== "stopping" &&
      button(["preparing", "queued"].includes(state) ? "button.withdraw" : "button.stop", `stop:${id}`),
  });

const health = (name, about, state, ...problems) =>
  h("li", { "data-key": name }, stack(name, about, ...problems), badge(state, t(`health_${state}`)));

const bots = (rows) =>
  h("ul", { class: "health" }, rows.map((bot) => health(bot.name, bot.platform, bot.state, ...bot.problems)));

function hosts(rows) {
  const load = ({ running, max_running }) => t("slots", { running, most: max_running });
  return h("ul", { class: "health" }, rows.map((host) => health(host.name, load(host), host.state, host.problem)));
}
