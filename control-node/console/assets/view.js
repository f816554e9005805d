// Builds elements. Strings only ever become text nodes, so nothing that a user wrote is read as markup.

function build(element, classes, rest) {
  element.classList.add(...classes.filter(Boolean));
  const hasAttributes = rest[0]?.constructor === Object;
  for (const [name, value] of Object.entries(hasAttributes ? rest[0] : {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  const children = rest.slice(hasAttributes ? 1 : 0).flat(Infinity);
  element.append(...children.filter((child) => child !== false && child !== null && child !== undefined));
  return element;
}

/** html("p.muted", {attributes}, ...children). The attributes may be left out. */
export function html(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

export const count = (n) => Math.round(n).toLocaleString("en-US");
export const plural = (n, noun) => `${count(n)} ${noun}${Math.round(n) === 1 ? "" : "s"}`;

export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(n, 1)) / 3));
  return `${(n / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(ms) {
  if (ms >= 1000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Number(ms.toFixed(ms < 10 ? 1 : 0))} ms`;
}

const TONES = { good: /^(online|completed?)$/i, bad: /^(failed|offline|degraded|unreachable)$/i, accent: /^running$/i };

export const toneOf = (state) => Object.keys(TONES).find((tone) => TONES[tone].test(state)) ?? "warm";
export const badge = (state) => html(`span.badge.${toneOf(state)}`, state);
export const button = (label, onclick, kind = "") => html(`button.${kind}`, { type: "button", onclick }, label);
export const heading = (title, ...actions) => html("div.bar", html("h2", title), actions);
export const empty = (text) => html("div.card.muted", text);

export const problem = (message, title = "That did not work") =>
  html("div.card.error", { role: "alert" }, html("h3", title), html("p", message));

/** Puts what `make` returns, or why it failed, into `place`, unless a later call has overtaken this one. */
export async function fill(place, make) {
  const ticket = Symbol();
  place.ticket = ticket;
  const content = await Promise.resolve()
    .then(make)
    .catch((error) => problem(error.message));
  if (place.ticket === ticket) place.replaceChildren(...[content].flat().filter(Boolean));
}

/** Makes one of `elements` the chosen one, by mouse or keyboard. Returns a function that chooses by index. */
export function choosable(elements, onChoice) {
  const choose = (index) => {
    for (const element of elements) element.removeAttribute("aria-selected");
    elements[index].setAttribute("aria-selected", "true");
    onChoice(index);
  };
  elements.forEach((element, index) => {
    element.setAttribute("tabindex", "0");
    element.addEventListener("click", () => choose(index));
    element.addEventListener("keydown", (event) => event.key === "Enter" && choose(index));
  });
  return choose;
}

/** `columns` are [title, item => content, is numeric]. */
export function table(columns, items, kind = "") {
  const side = (numeric) => (numeric ? ".numeric" : "");
  const head = columns.map(([title, , numeric]) => html(`th${side(numeric)}`, title));
  const row = (item) => columns.map(([, cell, numeric]) => html(`td${side(numeric)}`, cell(item)));
  const rows = items.map((item) => html("tr", row(item)));
  return html("div.scroll", html(`table.${kind}`, html("thead", html("tr", head)), html("tbody", rows)));
}

export const rowsOf = (grid) => [...grid.querySelectorAll("tbody tr")];

function result({ columns, rows, count: total }) {
  const cell = (i) => (row) => row[i] ?? html("span.null", "NULL");
  const title = ({ name, type }) => html("span", { title: type }, name || "(no name)");
  const shown = columns.map((column, i) => [title(column), cell(i), column.numeric]);
  const summary = `${rows.length < total ? `The first ${count(rows.length)} of ` : ""}${plural(total, "row")}`;
  return html("div.card", table(shown, rows, "result"), html("p.muted", summary));
}

/** A batch's results and messages. Its first line is line `firstLine` of what the user wrote. */
export function transcriptView({ events, omitted, cancelled }, firstLine = 1) {
  const views = events.map((event) => {
    if (event.columns) return result(event);
    if (event.severity > 10) return problem(event.message, `Error ${event.number}, line ${event.line + firstLine - 1}`);
    return html("div.muted", event.message ?? `${plural(event.affected, "row")} affected`);
  });
  if (omitted) views.push(empty(`${count(omitted)} more results and messages are not shown.`));
  return cancelled ? [...views, empty("Cancelled.")] : views;
}
