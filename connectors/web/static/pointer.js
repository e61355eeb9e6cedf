// A button never moves under a pointer that has just pressed. The chat and the console share this.
//
// Whatever changes a page's layout first awaits `stillness()`.

/** Milliseconds after a press on one of the bot's buttons. It outlasts a slow double click. */
const HOLD = 1000;

const pressed = new Set();
let isDown = false;
let hold = null;
const waiting = [];

/** Resolves once no pointer is down, and none has just pressed one of the bot's buttons. */
export function stillness() {
  return isDown || hold ? new Promise((wake) => waiting.push(wake)) : Promise.resolve();
}

function wakeIfStill() {
  if (isDown || hold) return;
  for (const button of pressed) button.removeAttribute("aria-disabled");
  pressed.clear();
  for (const wake of waiting.splice(0)) wake();
}

function release() {
  isDown = false;
  setTimeout(wakeIfStill); // Not at once: the click comes after the release.
}

function onClick(event) {
  const button = event.target.closest('[data-do="press"]');
  if (!button || !event.detail) return; // A key has no click count, and aims at no spot.
  // The first half of a double click may have been on a link that has put this button here.
  if (event.detail > 1 || pressed.has(button)) {
    event.stopPropagation();
  } else {
    pressed.add(button);
    button.setAttribute("aria-disabled", "true");
  }
  clearTimeout(hold);
  hold = setTimeout(() => {
    hold = null;
    wakeIfStill();
  }, HOLD);
}

const first = { capture: true };
addEventListener("pointerdown", (event) => (isDown = event.button === 0), first);
for (const type of ["pointerup", "pointercancel", "contextmenu"]) {
  addEventListener(type, release, first);
}
addEventListener("blur", release);
addEventListener("click", onClick, first);
