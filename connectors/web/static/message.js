// How a message looks. A control names what it does in data-do; thread.js does it.

import { h, icon } from "./dom.js";
import { fileSize, words } from "./words.js";

const STEP_ICONS = { running: "spinner", done: "check", failed: "cross" };
const REACTION_ICONS = { taken: "eye", done: "check", failed: "cross", stopped: "stop" };

// Characters that hide, or that reorder the text around them, could disguise a command.
const INVISIBLE = /((?![\t\n]|\r\n)[\p{Cc}\p{Cf}])/u;

export function messageView(message) {
  return message.author === "person" ? personView(message) : botView(message);
}

function personView({ text, files, time, reaction, is_pending }) {
  return h(
    "div",
    { class: is_pending ? "mine pending" : "mine" },
    filesView(files),
    text && h("p", { class: "bubble", dir: "auto", "data-key": "text" }, text),
    is_pending
      ? h("p", { class: "unconfirmed" }, words.pending, control("resend", {}, words.retry))
      : h("p", { class: "sent" }, reaction && reactionView(reaction), timeView(time)),
  );
}

function reactionView(reaction) {
  const label = words[reaction];
  const attributes = { class: `reaction ${reaction}`, role: "img", "aria-label": label, title: label };
  return h("span", attributes, icon(REACTION_ICONS[reaction]));
}

function botView({ card, files }) {
  if (!card) return h("article", {}, filesView(files));
  const { status, steps, html, quote, notes, buttons, footer, is_live } = card;
  return h(
    "article",
    { class: "card", "data-tone": status?.tone, "aria-busy": is_live && "true" },
    status && part("status", h("span", { class: `dot ${status.tone}` }), status.label),
    steps.length > 0 && part("steps", h("ul", {}, steps.map(stepView))),
    html && part("markdown", markdownNodes(html)),
    quote && part("quote", quoteView(quote)),
    notes.length > 0 && part("notes", notes.map(noteView)),
    buttons.length > 0 && part("buttons", buttons.map(buttonView)),
    footer && part("footer", footer),
  );
}

const part = (name, ...children) => h("div", { class: name, "data-key": name }, ...children);

const control = (does, attributes, ...children) =>
  h("button", { type: "button", "data-do": does, ...attributes }, ...children);

function stepView({ title, state }) {
  const mark = h("span", { role: "img", "aria-label": words[state] }, icon(STEP_ICONS[state]));
  return h("li", { class: state }, mark, h("span", {}, title));
}

/** The only HTML that the page takes in. The server made it, and escaped every word in it. */
export function markdownNodes(html) {
  const template = h("template");
  template.innerHTML = html;
  for (const pre of template.content.querySelectorAll("pre")) {
    const code = pre.firstChild;
    pre.replaceWith(codeView(code.className.replace("language-", ""), code));
  }
  for (const table of template.content.querySelectorAll("table")) {
    const scroller = h("div", { class: "table" });
    table.replaceWith(scroller);
    scroller.append(table);
  }
  return [...template.content.childNodes];
}

function codeView(caption, code) {
  if (code.className === "language-diff") code.replaceChildren(diffView(code.textContent));
  return figure(caption, code, "copy");
}

export function quoteView({ title, body, language }) {
  const lines = language === "diff" ? diffView(body, revealed) : revealed(body);
  return figure(title, h("code", {}, lines), "copyQuote");
}

function figure(caption, code, does) {
  const bar = h("figcaption", {}, h("span", {}, caption), control(does, {}, words.copy));
  return h("figure", { class: "code" }, bar, h("pre", {}, code));
}

function diffView(diff, show = (line) => line) {
  const view = h("span", { class: "diff" });
  for (const line of diff.split(/(?<=\n)/)) {
    const kind = { "+": "added", "-": "removed", "@": "hunk" }[line[0]];
    view.append(h("span", { class: kind }, show(line)));
  }
  return view;
}

function revealed(text) {
  const view = h("span");
  for (const [index, piece] of text.split(INVISIBLE).entries()) {
    view.append(index % 2 ? h("mark", {}, codePoint(piece)) : piece);
  }
  return view;
}

const codePoint = (character) =>
  `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

function noteView(note) {
  const mention = ({ id, name }) =>
    h("span", { class: "mention" }, `@${name || (id === "you" ? words.you : id)}`);
  return h("p", {}, note.map((piece) => (typeof piece === "string" ? piece : mention(piece))));
}

const buttonView = ({ label, action, style }) =>
  control("press", { class: style, "data-key": action }, label);

function filesView(files) {
  const view = ({ id, name, size }) =>
    control("download", { class: "file", "data-key": id }, fileLabel(name, size));
  return files.length > 0 && part("files", files.map(view));
}

export const fileLabel = (name, size) => [
  icon("file"),
  h("span", { class: "name" }, name),
  h("small", {}, fileSize(size)),
];

function timeView(seconds) {
  const time = new Date(seconds * 1000);
  const isToday = time.toDateString() === new Date().toDateString();
  const format = { timeStyle: "short", dateStyle: isToday ? undefined : "medium" };
  return h("time", { datetime: time.toISOString() }, time.toLocaleString(words.locale, format));
}
