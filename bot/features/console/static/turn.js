// How one turn of a transcript looks.

import { h, icon } from "../../static/dom.js";
import { markdownNodes, quoteView } from "../../static/message.js";
import { badge, button, buttons, control, faint, nameOf, toneOf, when, who } from "./parts.js";
import { compact, duration, money, t } from "./words.js";

const ICONS = { running: "spinner", done: "check", failed: "cross", pending: "dash", cut: "dash" };

export const isActive = ({ state }) => ["running", "waiting", "parked", "resuming"].includes(state);

export const isUnfinished = (turn) => isActive(turn) || ["preparing", "queued"].includes(turn.state);

/** `outputs` holds those of the steps that are opened, by turn and number. */
export function turnView(turn, outputs) {
  const { id, prompt, asker, origin, created_at, html, failure, plan } = turn;
  const pending = turn.approvals.filter(({ verdict }) => verdict === "pending");
  const verdicts = turn.approvals.filter(({ verdict }) => verdict !== "pending").map(verdictView);
  const state = isUnfinished(turn) && turn.stopped_by ? "stopping" : pending[0]?.options ? "question" : turn.state;
  const part = (name, ...children) => h("div", { class: name, "data-key": name }, ...children);
  const notes = [
    ...verdicts,
    failure && h("p", {}, failure.text),
    turn.stopped_by && h("p", {}, t("stopped_by", { who: nameOf(turn.stopped_by) })),
    ...turn.feedback.map(feedbackView),
  ].filter(Boolean);
  return h(
    "div",
    { class: "turn", "data-key": id },
    part("asked",
      faint(who(asker), " · ", when(created_at), origin !== "message" && ` · ${origin}`),
      prompt && h("p", { class: "bubble", dir: "auto", tabindex: prompt.length > 500 && "0" }, prompt)),
    h(
      "article",
      { class: "card", "data-tone": toneOf(state) },
      part("byline", badge(state), faint(footer(turn)), turnButton(turn)),
      plan.length > 0 && part("plan", plan.map(({ title, state }) => h("p", {}, mark(state), title))),
      turn.steps.length > 0 && part("calls", stepsView(turn, outputs)),
      html && part("markdown", markdownNodes(html)),
      failure?.output && part("quote", quoteView({ title: t("output"), body: failure.output })),
      notes.length > 0 && part("notes", notes),
      pending.map(requestView),
    ),
  );
}

function footer({ model, run_seconds, tokens, cost, is_estimate }) {
  const price = cost != null && `${is_estimate ? "≈" : ""}${money(cost)}`;
  const spent = [tokens && t("unit.tokens", { count: compact(tokens) }), price];
  return [model, run_seconds && duration(run_seconds), ...spent].filter(Boolean).join(" · ");
}

function turnButton(turn) {
  if (turn.may_continue) return button("button.continue", `continue:${turn.id}`);
  if (!isUnfinished(turn) || turn.stopped_by) return null;
  return button(isActive(turn) ? "button.stop" : "button.withdraw", `stop:${turn.id}`);
}

const mark = (state) =>
  h("span", { role: "img", class: state, "aria-label": t(`step_${state}`) }, icon(ICONS[state]));

function stepsView(turn, outputs) {
  const stepView = ({ number, title, state, has_output }) => {
    const key = `${turn.id}/steps/${number}`;
    const line = [mark(state === "running" && !isActive(turn) ? "cut" : state), h("span", {}, title)];
    const isOpen = outputs.has(key);
    return h(
      "li",
      { "data-key": number },
      has_output
        ? control("step", line, { "data-key": key, "aria-expanded": String(isOpen) })
        : h("div", {}, line),
      isOpen && h("pre", { tabindex: "0" }, outputs.get(key)),
    );
  };
  return [
    turn.earlier_steps && control("earlierSteps", t("earlier_steps"), { class: "more", "data-key": turn.seq }),
    h("ol", {}, turn.steps.toReversed().map(stepView)),
  ];
}

const listed = (rules) => rules?.replaceAll("\n", ", ");

function verdictView({ verdict, decided_by, reason, rule, options, answers, body }) {
  const remembered = ["always", "kept"].includes(verdict) && listed(rule);
  const what = (answers.join(", ") || remembered || body).slice(0, 200);
  const values = { who: decided_by && nameOf(decided_by), what, reason };
  return h("p", { class: "verdict" }, t(`${options ? "question" : "approval"}.${reason ? "with_reason" : verdict}`, values));
}

const feedbackView = ({ person, rating, comment }) =>
  h("p", { dir: "auto" }, t(`rated_${rating}`, { who: nameOf(person) }), comment && ` ${comment}`);

function requestView({ id, title, body, language, rule, is_ordinary, options, answers, is_multiple }) {
  const choice = (option, number) => {
    const attributes = { "data-key": `answer:${id}:${number}` };
    const box = is_multiple ? (answers.includes(option) ? "☑ " : "☐ ") : "";
    return control("press", box + option, attributes);
  };
  const choices = options
    ? [...options.map(choice), is_multiple && answers.length > 0 && button("button.submit", `answer:${id}:done`, { style: "primary" })]
    : [
        button("button.allow", `allow:${id}`, { style: "primary" }),
        is_ordinary && button("button.allow_turn", `allow_turn:${id}`),
        rule && button("button.always_allow", `always:${id}`),
        rule && button("button.keep_for_workspace", `keep:${id}`),
        button("button.deny", `deny:${id}`, { style: "danger" }),
      ];
  const caption = t(options ? "question.title" : "approval.title", { title });
  return h(
    "div",
    { class: "quote request", "data-key": id },
    quoteView({ title: caption, body, language }),
    buttons(choices),
    options ? faint(t("type_in_chat")) : rule && faint(t("would_remember", { rule: listed(rule) })),
  );
}
