// The SQL editor. It is built once, so its text and results outlast a look at another page.
import * as api from "./api.js";
import { planView } from "./plan.js";
import { button, duration, fill, heading, html, transcriptView } from "./view.js";

const DRAFT = "sixty.draft";
const QUOTED_OR_GO = /'[^']*'|"[^"]*"|\[(?:[^\]]|\]\])*\]|--.*|\/\*[\s\S]*?\*\/|^[ \t]*(GO)[ \t]*$/gim;
const failed = ({ events, cancelled }) => cancelled || events.some((event) => event.severity > 10);
const linesIn = (text) => text.split("\n").length;

/** The selection if there is one, or else all of the text, parted at each GO. */
function batchesOf({ value, selectionStart, selectionEnd }) {
  const [first, last] = selectionStart === selectionEnd ? [0, value.length] : [selectionStart, selectionEnd];
  const text = value.slice(first, last);
  const cuts = [...text.matchAll(QUOTED_OR_GO)].filter((match) => match[1]);
  const starts = [0, ...cuts.map((cut) => cut.index + cut[0].length)];
  const batch = (start, i) => ({
    sql: text.slice(start, cuts[i]?.index),
    line: linesIn(value.slice(0, first + start)),
  });
  return starts.map(batch).filter(({ sql }) => sql.trim());
}

function planOrErrors(transcript, line) {
  if (failed(transcript)) return transcriptView(transcript, line);
  return transcript.events.filter((event) => event.columns).map(({ rows }) => planView(rows[0][0]));
}

function build() {
  const text = html("textarea", { "aria-label": "SQL", spellcheck: "false", placeholder: "SELECT * FROM sys.tables" });
  const [output, status] = [html("div.stack", { id: "output" }), html("span.muted.push", { id: "status" })];
  const stop = button("Cancel", () => api.cancel(true));
  const starters = [
    button("Run", () => start("", transcriptView), "primary"),
    button("Explain", () => start("EXPLAIN ", planOrErrors)),
  ];

  function setRunning(running) {
    for (const starter of starters) starter.disabled = running;
    stop.disabled = !running;
  }

  async function runBatches(prefix, show) {
    const views = [];
    let [milliseconds, database] = [0, undefined];
    for (const { sql, line } of batchesOf(text)) {
      const transcript = await api.runInEditor(prefix + sql);
      views.push(...show(transcript, line));
      [milliseconds, database] = [milliseconds + transcript.milliseconds, transcript.database];
      if (failed(transcript)) break;
    }
    status.textContent = `Took ${duration(milliseconds)}`;
    dispatchEvent(new CustomEvent("sixty:ran", { detail: database }));
    return views;
  }

  async function start(prefix, show) {
    setRunning(true);
    status.textContent = "Running…";
    output.replaceChildren();
    await fill(output, () => runBatches(prefix, show));
    if (status.textContent === "Running…") status.textContent = "";
    setRunning(false);
  }

  text.value = sessionStorage.getItem(DRAFT) ?? "";
  text.oninput = () => sessionStorage.setItem(DRAFT, text.value);
  text.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) starters[event.shiftKey ? 1 : 0].click();
  };
  setRunning(false);
  const hint = html("span.muted", "Ctrl+Enter runs the selection, or everything");
  return html(
    "div.stack",
    heading("Query"),
    html("div.card", text, html("div.bar", starters, stop, status, hint)),
    output,
  );
}

let page;

export function editorPage() {
  page ??= build();
  return page;
}
