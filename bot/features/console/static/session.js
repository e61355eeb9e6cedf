// One session: its transcript, kept up to date, and its changes.

import { h } from "../../static/dom.js";
import { quoteView } from "../../static/message.js";
import { get } from "./api.js";
import { badge, button, control, empty, faint, heading, tabs } from "./parts.js";
import { isUnfinished, turnView } from "./turn.js";
import { t } from "./words.js";

const MAX_DIFF_LINES = 5000;

function frame(route, session) {
  const { id, title, state, agent, workspace, host, bot, chat } = session;
  const facts = Object.entries({ agent, workspace, host, bot, chat }).filter(([, value]) => value);
  return [
    heading(
      title || t("untitled"),
      tabs(route, "show", [["transcript", t("transcript")], ["diff", t("changes")]]),
      state === "open"
        ? button("close", `close:${id}`, { style: "danger", confirm: t("confirm_close") })
        : badge(state, t(`session_${state}`)),
    ),
    h("dl", { class: "facts" }, facts.map(([key, value]) => h("div", {}, h("dt", {}, t(key)), h("dd", {}, value)))),
  ];
}

export const session = (route) => (route.query.show === "diff" ? changes : transcript)(route);

function changes(route) {
  const path = `sessions/${encodeURIComponent(route.id)}`;
  let about, diff;
  const diffView = ({ summary, patch, is_cut }) => {
    const lines = patch.split("\n");
    const body = lines.slice(0, MAX_DIFF_LINES).join("\n");
    return [
      h("div", { class: "quote" }, quoteView({ title: summary.split("\n").at(-1), body, language: "diff" })),
      (is_cut || lines.length > MAX_DIFF_LINES) && faint(t("diff_cut")),
    ];
  };
  return {
    async load() {
      const asked = get(`${path}/diff`).catch((failure) => ({ failure }));
      [about, diff] = await Promise.all([get(path, { after: 2 ** 31 - 1 }), asked]);
    },
    view: () => [
      frame(route, about.session),
      diff.failure ? h("p", { class: "empty" }, diff.failure.message) : diff.patch ? diffView(diff) : empty("no_changes"),
    ],
  };
}

function transcript(route) {
  const path = `sessions/${encodeURIComponent(route.id)}`;
  const turns = new Map();
  const outputs = new Map();
  const drawn = new WeakMap();
  let about, earlier, isBehind;
  /** Every turn up to this one has ended, and is not asked for again. */
  let settled = null;

  /** Keeps the steps that were fetched before, unless there would be a gap behind them. */
  function take(turn) {
    const known = turns.get(turn.seq);
    const first = turn.steps.at(-1)?.number;
    const older = known?.steps.filter(({ number }) => number < first) ?? [];
    if (older[0]?.number === first - 1) {
      turn = { ...turn, steps: [...turn.steps, ...older], earlier_steps: known.earlier_steps };
    }
    turns.set(turn.seq, turn);
  }

  /** A long transcript is drawn every second, and most of it has not changed. */
  function draw(turn) {
    if (!drawn.has(turn)) drawn.set(turn, turnView(turn, outputs));
    return drawn.get(turn).cloneNode(true);
  }

  return {
    startsAtEnd: true,
    pause: () => (isBehind || about?.line.length ? 1000 : 5000),

    async load() {
      about = await get(path, { after: settled });
      const heard = new Set([...about.turns, ...about.line].map(({ seq }) => seq));
      for (const turn of turns.values()) {
        if (isUnfinished(turn) && !heard.has(turn.seq)) turns.delete(turn.seq);
      }
      [...about.turns, ...about.line].forEach(take);
      if (settled === null) earlier = about.next;
      const open = [...about.turns, ...about.line].filter(isUnfinished).map(({ seq }) => seq - 1);
      const now = Math.min(about.turns[0]?.seq ?? settled ?? 0, ...open);
      [isBehind, settled] = [settled !== null && now > settled, now];
    },

    view: () => [
      frame(route, about.session),
      earlier && control("earlierTurns", t("earlier_turns"), { class: "more", "data-key": "earlier" }),
      turns.size ? [...turns.values()].sort((a, b) => a.seq - b.seq).map(draw) : empty("no_turns"),
    ],

    controls: {
      async earlierTurns() {
        const page = await get(path, { before: earlier });
        page.turns.forEach(take);
        earlier = page.next;
      },

      async earlierSteps({ key }) {
        const { id, earlier_steps } = turns.get(Number(key));
        const page = await get(`${path}/turns/${id}/steps`, { before: earlier_steps });
        const turn = turns.get(Number(key));
        const older = page.steps.filter(({ number }) => number < turn.steps.at(-1).number);
        turns.set(turn.seq, { ...turn, steps: [...turn.steps, ...older], earlier_steps: page.next });
      },

      async step({ key }) {
        if (!outputs.delete(key)) outputs.set(key, (await get(`${path}/turns/${key}`)).output);
        drawn.delete([...turns.values()].find(({ id }) => key.startsWith(id)));
      },
    },
  };
}
