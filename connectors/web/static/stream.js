// The one long request on which the server tells of changes.

import { request, sleep } from "./api.js";

const LONGEST_SILENCE = 20_000;
const LONGEST_DELAY = 3000;

/** Hands each event to `onEvent` in turn, and reconnects, until the token is refused. */
export async function follow({ onEvent, onLost }) {
  let delay = 0;
  for (;;) {
    const connection = new AbortController();
    const mustYield = yieldToOtherTabs(connection);
    try {
      for await (const event of events(connection)) {
        await onEvent(event);
        if (event.type !== "hello") delay = 0;
      }
    } catch (failure) {
      if (failure.status === 401) return;
    } finally {
      connection.abort();
    }
    if (mustYield()) {
      await visible();
    } else {
      await onLost();
      delay = Math.min(2 * delay || 200, LONGEST_DELAY);
      await sleep(delay);
    }
  }
}

async function* events(connection) {
  async function inTime(promise) {
    const timer = setTimeout(() => connection.abort(), LONGEST_SILENCE);
    return promise.finally(() => clearTimeout(timer));
  }

  const response = await inTime(request("events", { signal: connection.signal }));
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await inTime(reader.read());
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

// A browser allows six connections to a server across all its tabs, and a stream holds one. So a
// hidden tab gives up its stream when another tab is looked at.
const tabs = new BroadcastChannel("streams");
const claim = () => document.hidden || tabs.postMessage("looked at");
document.addEventListener("visibilitychange", claim);
claim();

function yieldToOtherTabs(connection) {
  let hasYielded = false;
  tabs.onmessage = () => {
    if (!document.hidden) return;
    hasYielded = true;
    connection.abort();
  };
  return () => hasYielded;
}

async function visible() {
  while (document.hidden) {
    await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
  }
}
