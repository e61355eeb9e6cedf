// What someone sees who is not signed in.

import { byId, h } from "../../static/dom.js";
import { keepToken, signIn } from "./api.js";
import { prose } from "./parts.js";
import { t } from "./words.js";

function show(title, help, ...controls) {
  const logo = h("img", { src: "../static/icon.svg", alt: "" });
  const form = h("form", {}, logo, h("h1", {}, t(title)), h("p", {}, prose(help)), ...controls);
  byId("app").hidden = true;
  byId("app").querySelector("main").replaceChildren();
  byId("gate").hidden = false;
  byId("gate").replaceChildren(form);
  form.querySelector("input, button").focus();
  return new Promise((resolve) => form.addEventListener("submit", () => resolve(form)));
}

/** Resolves when there is something new to try. */
export async function askToSignIn(title = "signed_out") {
  const labels = { placeholder: t("token"), "aria-label": t("token") };
  const input = h("input", { type: "password", autocomplete: "off", required: "", ...labels });
  await show(title, t("how_to_sign_in"), h("div", { class: "row" }, input, h("button", { class: "primary" }, t("open"))));
  keepToken(input.value.split("token=").pop());
}

/** It takes a click, so that a scanner that opens links and runs their scripts uses up nothing. */
export async function useLink(code, help = t("link_help")) {
  await show("link_title", help, h("button", { class: "primary" }, t("sign_in")));
  try {
    await signIn(code);
  } catch (failure) {
    await (failure.status === 401 ? askToSignIn("link_spent") : useLink(code, failure.message));
  }
}
