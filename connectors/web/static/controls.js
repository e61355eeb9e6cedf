// What the controls in a message do, by their data-do.

import * as api from "./api.js";
import { h } from "./dom.js";
import { stillness } from "./pointer.js";
import { clearProblem, showProblem } from "./problem.js";
import { words } from "./words.js";

const working = new WeakSet();

/** A press keeps its id until it is acknowledged, so pressing again after a failure is a retry. */
const pressIds = new WeakMap();

const controls = {
  async press(button, { id: message, chat }) {
    if (!pressIds.has(button)) pressIds.set(button, api.newId());
    await api.click(chat, { id: pressIds.get(button), message, action: button.dataset.key });
    pressIds.delete(button);
  },

  resend: (button, message) => api.send(message.chat, message),

  async download(button, { chat, files }) {
    const file = files.find(({ id }) => id === button.dataset.key);
    const href = URL.createObjectURL(await api.download(chat, file.id));
    h("a", { href, download: file.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  },

  copy(button) {
    const code = button.closest("figure").querySelector("code").textContent;
    // A final line break would run a command the moment it is pasted into a terminal.
    return copy(button, code.replace(/\n$/, ""));
  },

  copyQuote: (button, { card }) => copy(button, card.quote.body),
};

async function copy(button, text) {
  await navigator.clipboard.writeText(text);
  button.textContent = words.copied;
  setTimeout(() => (button.textContent = words.copy), 1500);
}

export async function operate(button, message) {
  if (working.has(button)) return;
  working.add(button);
  button.setAttribute("aria-disabled", "true");
  clearProblem();
  try {
    await controls[button.dataset.do](button, message);
  } catch (failure) {
    showProblem(words.didNotWork(failure.message));
  } finally {
    await stillness();
    working.delete(button);
    button.removeAttribute("aria-disabled");
  }
}
