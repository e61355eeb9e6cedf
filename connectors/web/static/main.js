// Wiring: the address bar, the token, and which part of the page hears which event.

import { Composer } from "./composer.js";
import { byId } from "./dom.js";
import { recall, remember } from "./memory.js";
import { stillness } from "./pointer.js";
import { showProblem } from "./problem.js";
import { Sidebar } from "./sidebar.js";
import { follow } from "./stream.js";
import { Thread } from "./thread.js";
import { translate, words } from "./words.js";

/** The id of an alert that the bot could not store, which is shown wherever the reader is. */
const UNSTORED = "card.unstored";

const sidebar = new Sidebar();
const composer = new Composer({ onSent: () => thread.toBottom() });
let thread = null;
let isFollowing = false;

const fragment = (name) => new URLSearchParams(location.hash.slice(1)).get(name);

/** Opens the conversation that the address names, and says whether that changed anything. */
function openChat() {
  const named = fragment("chat");
  const chat = /^[A-Za-z0-9-]{1,64}$/.test(named ?? "") ? named : (thread?.chat ?? sidebar.home);
  history.replaceState(null, "", `#chat=${chat}`);
  if (chat === thread?.chat) return false;
  const onShown = (message) => message.is_pending || composer.accepted(message);
  thread = new Thread(chat, { onShown });
  sidebar.select(chat);
  composer.open(chat);
  return true;
}

const handlers = {
  async hello({ chats, limits }) {
    byId("gate").hidden = byId("offline").hidden = true;
    byId("app").hidden = byId("app").inert = false;
    composer.limits = limits;
    sidebar.reset(chats);
    openChat();
    await thread.load();
  },

  chat: ({ chat }) => sidebar.update(chat),

  async message({ message }) {
    if (message.id === UNSTORED) await showProblem(message.card.notes.flat().join(" "));
    else if (message.chat === thread.chat) await thread.show(message);
  },

  async removed({ message }) {
    if (message.chat === thread.chat) await thread.remove(message.id);
  },
};

function showOffline() {
  byId("gate").hidden = true;
  byId("app").hidden = byId("offline").hidden = false;
  byId("app").inert = !thread;
}

function showGate(heading) {
  byId("app").hidden = true;
  byId("gate").hidden = false;
  byId("gate").querySelector("h1").textContent = heading;
  byId("gate").querySelector("input").focus();
}

async function connect() {
  if (isFollowing) return;
  if (!recall("token")) return showGate(words.noToken);
  isFollowing = true;
  await follow({
    onEvent: (event) => stillness().then(() => handlers[event.type]?.(event)),
    onLost: () => stillness().then(showOffline),
  });
  isFollowing = false;
  showGate(words.wrongToken);
}

function keepToken(token) {
  // Escaped, so that whatever was pasted can go into a header and be refused there.
  remember("token", encodeURIComponent(token.trim()));
}

function readAddress() {
  if (fragment("token") !== null) {
    keepToken(fragment("token"));
    history.replaceState(null, "", fragment("chat") ? `#chat=${fragment("chat")}` : "/");
  }
  if (thread && openChat()) {
    thread.load().catch((failure) => showProblem(words.didNotWork(failure.message)));
  }
  connect();
}

byId("gate").addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(byId("gate").querySelector("input").value.split("token=").pop());
  byId("gate").reset();
  connect();
});

document.documentElement.lang = words.locale;
translate(document);
addEventListener("hashchange", readAddress);
readAddress();
