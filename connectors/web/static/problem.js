// The line above the composer that says what went wrong.

import { byId } from "./dom.js";
import { stillness } from "./pointer.js";

export async function showProblem(text) {
  await stillness();
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

export const clearProblem = () => showProblem("");
