// What the pages are made of. A control names what it does in data-do; main.js does it.

import { h } from "../../static/dom.js";
import { withQuery } from "./api.js";
import { moment, t } from "./words.js";

const TONES = {
  busy: ["running", "preparing", "queued", "resuming", "stopping", "pending"],
  attention: ["waiting", "parked", "question", "interrupted", "connecting", "draining", "paused"],
  success: ["done", "connected", "up"],
  failure: ["failed", "refused", "silent", "away"],
};

export const toneOf = (state) => Object.keys(TONES).find((tone) => TONES[tone].includes(state));

export function badge(state, label = t(state === "queued" ? "queued" : `state.${state}`)) {
  return h("span", { class: "badge", "data-tone": toneOf(state) }, h("span", { class: "dot" }), label);
}

export function when(seconds) {
  if (!seconds) return null;
  const date = new Date(seconds * 1000);
  return h("time", { datetime: date.toISOString(), title: date.toString() }, moment(date));
}

export const nameOf = (person) => (person.id === "you" ? t("you") : person.name || person.id);

export const who = (person) => person && h("bdi", { title: person.id }, nameOf(person));

export const faint = (...children) => h("small", {}, ...children);

/** A main line, and quieter ones below it. */
export const stack = (first, ...rest) =>
  h("div", { class: "stack" }, h("div", {}, first), rest.filter(Boolean).map((each) => faint(each)));

export const place = ({ bot, chat }) => stack(bot, chat);

/** The catalogue's text, with what it puts in backticks as code. */
export const prose = (text) =>
  text.split("`").map((piece, index) => (index % 2 ? h("code", {}, piece) : piece));

export const empty = (key) => h("p", { class: "empty" }, prose(t(key)));

export const control = (does, label, attributes = {}) =>
  h("button", { type: "button", "data-do": does, ...attributes }, label);

/** One of the bot's buttons. With `confirm` it asks first. */
export function button(label, action, { style, bot, confirm } = {}) {
  const data = { "data-key": action, "data-bot": bot, "data-confirm": confirm };
  return control("press", t(label), { class: style, ...data });
}

export const buttons = (...children) => h("div", { class: "buttons" }, ...children);

export const heading = (title, ...tools) =>
  h("header", {}, h("h1", {}, title), h("div", { class: "tools" }, ...tools));

export const section = (key, ...children) =>
  h("section", { "data-key": key }, h("h2", {}, t(key)), ...children);

/**
 * `columns` maps a heading's key to what a row shows there. A key may be followed by a class:
 * `main` names the row and `wide` does not, and both take the spare width; `wrap` may wrap,
 * `number` is set right, and `end` holds the buttons.
 */
export function table(rows, keyOf, columns) {
  const all = Object.entries(columns).map(([name, show]) => {
    const [key, kind] = name.split(" ");
    return [key, kind, show];
  });
  const head = ([key, kind]) => h("th", { scope: "col", class: kind }, h("span", {}, t(key)));
  const line = (row) => {
    const cell = ([key, kind, show]) => h("td", { class: kind, "data-label": t(key) }, show(row));
    return h("tr", { "data-key": keyOf(row) }, all.map(cell));
  };
  const body = h("tbody", {}, rows.map(line));
  return h("div", { class: "list" }, h("table", {}, h("thead", {}, h("tr", {}, all.map(head))), body));
}

/** The address of this page, with some of its parameters changed. */
const hrefOf = ({ path, query }, changes) => `#${withQuery(path, { ...query, ...changes })}`;

/** `choices` maps a value of the parameter to its label. The first is the default. */
export function tabs(route, name, choices) {
  const chosen = route.query[name] ?? choices[0][0];
  const tab = ([value, label]) => {
    const href = hrefOf(route, { [name]: value, before: null });
    return h("a", { href, "aria-current": value === chosen && "true" }, label);
  };
  return h("nav", { class: "tabs", "aria-label": t("filter") }, choices.map(tab));
}

export function search(route, hint) {
  const { q } = route.query;
  const labels = { placeholder: t(hint), "aria-label": t(hint) };
  const input = h("input", { type: "search", name: "q", maxlength: 200, value: q, ...labels });
  return h("form", { role: "search", "data-key": `search ${q}` }, input, h("button", {}, t("search")));
}

/** A page of a list, or what to do about an empty one, and the way to its other pages. */
export function paged(route, { next }, rows, keyOf, columns, whenEmpty) {
  const { before, q } = route.query;
  const nothing = next ? "nothing_yet" : before ? "no_older" : q ? "no_match" : whenEmpty;
  const link = (label, to) => h("a", { href: hrefOf(route, { before: to }), "data-key": label }, t(label));
  return [
    rows.length ? table(rows, keyOf, columns) : empty(nothing),
    (before || next) &&
      h("nav", { class: "pager", "aria-label": t("pages") }, before && link("newest", null), next && link("older", next)),
  ];
}
