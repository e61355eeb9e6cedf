// Requests to the server, as a signed-in owner or else with the web chat's token.

import { h } from "../../static/dom.js";
import { recall, remember } from "../../static/memory.js";
import { language, t } from "./words.js";

const PATIENCE = 30_000;
const FILE_PATIENCE = 600_000;
const KEY = `console-key:${location.pathname}`;

export class Failure extends Error {
  /** `status` is 0 when no answer came. */
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

async function request(path, { key, patience = PATIENCE, ...options } = {}) {
  const bearer = key ?? recall(KEY) ?? recall("token") ?? "";
  const headers = { Authorization: `Bearer ${bearer}`, "Accept-Language": language };
  const signal = AbortSignal.timeout(patience);
  const response = await fetch(`../api/${path}`, { ...options, headers, signal }).catch(() => {
    throw new Failure(0, t("unreachable"));
  });
  if (response.ok) return response;
  if (response.status === 401 && bearer === recall(KEY)) {
    remember(KEY, null);
    if (recall("token") && !options.method) return request(path, { patience });
  }
  // What is not our JSON is a proxy's page about a bot that does not answer.
  const answer = await response.json().catch(() => ({ error: t("unreachable") }));
  throw new Failure(response.status, answer.error);
}

/** A path with those of the parameters that have a value. */
export function withQuery(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const get = async (path, parameters) => (await request(withQuery(path, parameters))).json();

export const press = (action, bot) =>
  request("actions", { method: "POST", body: JSON.stringify({ action, bot }) });

export async function download(path, name) {
  const blob = await (await request(path, { patience: FILE_PATIENCE })).blob();
  const link = h("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export async function signIn(code) {
  const response = await request("sign-in", { method: "POST", key: encodeURIComponent(code) });
  remember(KEY, (await response.json()).key);
}

export async function signOut() {
  await request("sign-out", { method: "POST" });
  remember(KEY, null);
}

export const keepToken = (token) => remember("token", encodeURIComponent(token.trim()));
