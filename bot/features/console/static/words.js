// The page's words come from the bot's catalogue, in the browser's language.

export const language =
  navigator.languages.map((tag) => tag.split("-")[0]).find((tag) => ["en", "zh"].includes(tag)) ??
  "en";

const catalogue = await (await fetch(`words/${language}`)).json();

/** A key without a section is the console's own. */
export function t(key, values = {}) {
  const text = catalogue[key.includes(".") ? key : `console.${key}`] ?? key;
  return text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

export const count = (number) => number.toLocaleString(language);

export const compact = (number) =>
  number.toLocaleString(language, { notation: "compact", maximumFractionDigits: 1 });

export function money(dollars) {
  const digits = dollars > 0 && dollars < 0.1 ? 3 : 2;
  const format = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return `$${dollars.toLocaleString(language, format)}`;
}

export function duration(seconds) {
  const units = Object.entries({ days: 86400, hours: 3600, minutes: 60, seconds: 1 });
  const [unit, size] = units.find(([, size]) => seconds >= 2 * size) ?? units.at(-1);
  const amount = seconds < 10 ? Math.max(seconds, 0).toFixed(1) : Math.round(seconds / size);
  return t(`unit.${unit}`, { count: amount });
}

export function moment(date) {
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  return date.toLocaleString(language, { year, month: "short", day: "numeric", ...clock });
}

export const dayName = (day) =>
  new Date(`${day}T12:00`).toLocaleDateString(language, { month: "short", day: "numeric" });
