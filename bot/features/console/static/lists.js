// The pages that are one request and its tables.

import { h } from "../../static/dom.js";
import { get, withQuery } from "./api.js";
import { charts } from "./chart.js";
import {
  badge, button, buttons, control, empty, faint, heading, nameOf, paged, place, prose, search,
  section, stack, table, tabs, when, who,
} from "./parts.js";
import { count, money, t } from "./words.js";

const listPage = (path, show) => (route) => {
  let data;
  return {
    async load() {
      data = await get(path, route.query);
    },
    view: () => show(data, route),
  };
};

const states = (route, ...names) => tabs(route, "state", names.map((name) => [name, t(`tab_${name}`)]));

const file = (label, path, name) => control("download", t(label), { "data-key": path, "data-name": name });

export const sessions = listPage("sessions", (data, route) => [
  heading(t("sessions"), search(route, "find_sessions"), states(route, "all", "open")),
  paged(route, data, data.sessions, (row) => row.id, {
    "session main": (row) => h("a", { href: `#/sessions/${row.id}` }, row.title || t("untitled")),
    state: ({ state, last_turn }) =>
      state === "open" && last_turn ? badge(last_turn.state) : badge(state, t(`session_${state}`)),
    agent: (row) => stack(row.agent, row.workspace),
    chat: place,
    last_turn: (row) => when(row.last_turn?.created_at),
  }, "no_sessions"),
]);

function scheduleButtons({ id, name, task, next_at, paused_for }) {
  const verb = (name, options) => button(`button.schedule_${name}`, `schedule:${name}:${id}:`, options);
  return buttons(
    paused_for ? verb("resume") : next_at && verb("pause"),
    verb("run"),
    !name && verb("delete", { style: "danger", confirm: t("confirm_delete", { task }) }),
  );
}

export const schedules = listPage("schedules", (data, route) => [
  heading(t("schedules")),
  paged(route, data, data.schedules, (row) => row.id, {
    "task main": ({ name, task, rule, zone, author, bot }) =>
      stack(name ? `${name}: ${task}` : task, `${rule} (${zone})`, `${author ? nameOf(author) : "bot.yaml"} · ${bot}`),
    "next_run wrap": ({ next_at, paused_for }) =>
      paused_for ? stack(badge("paused", t("paused")), paused_for) : (when(next_at) ?? t("over")),
    last_run: (row) => row.last_at && stack(when(row.last_at), row.last_result),
    "actions end": scheduleButtons,
  }, "no_schedules"),
]);

const identity = (person) => stack(who(person), person.name && person.id);

const names = (people) => people.flatMap((person, index) => [index > 0 && t("comma"), who(person)]);

function requests(bots) {
  const rows = bots.flatMap((bot) => bot.requests.map((request) => ({ ...request, bot: bot.name })));
  const answers = ({ id }) =>
    buttons(["hour", "day", "always", "refuse"].map((choice) => button(`button.${choice}`, `access:${id}:${choice}`)));
  return rows.length > 0 && section("requests", h("p", { class: "hint" }, t("guests_read")), table(rows, (row) => row.id, {
    "person main": (row) => stack(who(row.person), row.person.name && row.person.id, row.is_external && t("external")),
    bot: (row) => row.bot,
    time: (row) => when(row.created_at),
    "actions end": answers,
  }));
}

export const people = listPage("people", (data, route) => [
  heading(t("people")),
  requests(data.bots),
  section("granted", ...paged(route, data, data.grants, (row) => `${row.bot} ${row.person.id}`, {
    "person main": (row) => identity(row.person),
    bot: (row) => row.bot,
    role: (row) => stack(t(`role.${row.role}`), row.turns && t("turn_limit", { count: row.turns })),
    until: (row) => when(row.expires_at) ?? t("no_end"),
    "actions end": ({ bot, person }) =>
      button("revoke", `revoke:${person.id}`, { bot, style: "danger", confirm: t("confirm_revoke", { name: nameOf(person) }) }),
  }, "no_grants")),
  section("configured", table(data.bots, (row) => row.name, {
    bot: (row) => row.name,
    "owners wrap": (row) => h("span", {}, row.owners.length ? names(row.owners) : t("no_owner")),
    "members wide": (row) => row.members.length > 0 && h("span", {}, names(row.members)),
  })),
]);

const SPEND = {
  "turns number": (row) => count(row.turns),
  "tokens number": (row) => count(row.tokens),
  "cost number": ({ cost, turns, priced_turns, estimated_turns }) =>
    priced_turns ? `${estimated_turns ? "≈" : ""}${money(cost)}${priced_turns < turns ? "+" : ""}` : "–",
};

export const usage = listPage("usage", (data, route) => {
  const periods = ["7", "30", "90", "365"].map((days) => [days, t("days", { days })]);
  const chosen = { ...route, query: { days: "30", ...route.query } };
  const byPerson = { "person main": (row) => stack(who(row.person), row.bot), ...SPEND };
  const byAgent = { "agent main": (row) => row.agent, ...SPEND };
  return [
    heading(
      t("usage"),
      tabs(chosen, "days", periods),
      file("export_csv", withQuery("usage.csv", chosen.query), "usage.csv"),
    ),
    data.total.turns === 0 ? empty("no_usage") : [
      charts(data),
      section("by_person", table(data.people, (row) => `${row.bot} ${row.person.id}`, byPerson)),
      section("by_agent", table(data.agents, (row) => row.agent, byAgent)),
      data.total.priced_turns < data.total.turns && faint(t("unpriced")),
    ],
  ];
});

export const audit = listPage("audit", (data, route) => [
  heading(t("audit"), search(route, "find_audit"), file("export_json", "audit.json", "audit.json")),
  paged(route, data, data.entries, (row) => row.seq, {
    time: (row) => when(Date.parse(row.time) / 1000),
    person: (row) => who(row.person),
    action: (row) => row.action,
    "detail wide": (row) => row.detail && h("samp", {}, row.detail),
    chat: place,
  }, "no_audit"),
]);

export const undelivered = listPage("undelivered", (data, route) => [
  heading(t("undelivered"), states(route, "failed", "pending")),
  paged(route, data, data.replies, (row) => row.key, {
    "reply main": ({ is_file, text, error }) =>
      stack(is_file ? t("a_file", { name: text }) : text, error && h("span", { class: "error" }, error)),
    chat: place,
    time: (row) => when(row.created_at),
    "actions end": (row) => row.state === "failed" && button("retry", `resend:${row.key}`),
  }, route.query.state === "pending" ? "no_pending" : "no_failed"),
]);

export const ignored = listPage("events", (data, route) => [
  heading(t("ignored"), search(route, "find_events"), states(route, "ignored", "all")),
  paged(route, data, data.events, (row) => row.seq, {
    "decision main": ({ outcome, advice }) =>
      advice ? stack(prose(advice), outcome) : (outcome ?? t("not_handled")),
    sender: (row) => who(row.sender),
    chat: place,
    time: (row) => when(row.received_at),
  }, "no_ignored"),
  h("p", { class: "hint" }, prose(t("not_listed"))),
]);
