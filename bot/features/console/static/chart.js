// Bars for each day's turns and, on a scale of their own, its spend.

import { h } from "../../static/dom.js";
import { compact, count, dayName, money, t } from "./words.js";

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function bars(days, measure, format) {
  const top = Math.max(...days.map((day) => day[measure]));
  const total = days.reduce((sum, day) => sum + day[measure], 0);
  const said = (day) => `${dayName(day.day)}: ${format(day[measure])}`;
  const bar = (day, index) => {
    const height = day[measure] && Math.max((100 * day[measure]) / top, 1.5);
    const box = { x: index + 0.12, y: 100 - height, width: 0.76, height };
    return svg("rect", box, svg("title", {}, said(day)));
  };
  const label = `${t(measure)}. ${days.filter((day) => day[measure]).map(said).join(", ")}`;
  const frame = { viewBox: `0 0 ${days.length} 100`, preserveAspectRatio: "none" };
  const ends = [days[0], days.at(-1)].map(({ day }) => h("span", {}, dayName(day)));
  return h(
    "figure",
    { class: `chart ${measure}` },
    h("figcaption", {}, h("span", {}, t(measure)), h("strong", {}, format(total))),
    h("small", { class: "peak" }, top ? t("peak", { amount: format(top) }) : ""),
    svg("svg", { ...frame, role: "img", "aria-label": label }, ...days.map(bar)),
    h("small", { class: "axis" }, ends),
  );
}

/** Some agents report tokens and no cost. */
export function charts({ days, total }) {
  const spend = total.priced_turns ? bars(days, "cost", money) : bars(days, "tokens", compact);
  return h("div", { class: "pair", "data-key": "charts" }, bars(days, "turns", count), spend);
}
