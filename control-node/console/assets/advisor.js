// The distributions under which this database's recorded queries would cost least.
import * as api from "./api.js";
import { button, count, empty, fill, heading, html, plural, table } from "./view.js";

const ABOUT =
  "The advisor plans the queries that have run in this database under other distributions. It copies and changes nothing.";

const changes = (advice) => advice.advised_layout !== advice.current_layout;

const COLUMNS = [
  ["Table", (advice) => advice.table_name],
  ["Rows", (advice) => count(advice.row_count), true],
  ["Now", (advice) => html("code", advice.current_layout)],
  ["Advised", (advice) => (changes(advice) ? html("code.good", advice.advised_layout) : html("span.muted", "keep"))],
  ["Why", (advice) => html("div.prose", advice.reason)],
];

function adviceView(transcript) {
  const [tables, [{ statements, saving_percent: saving, script }]] = [0, 1].map((i) => api.objectsOf(transcript, i));
  const workload = plural(statements, "statement");
  if (!tables.length) return empty("No query on this database's tables has been recorded yet.");
  const verdict = tables.some(changes)
    ? `These changes should save about ${count(saving)}% of the work of ${workload}`
    : `The tables already suit ${workload}`;
  return [
    html("div.card", html("h3", verdict), table(COLUMNS, tables)),
    tables.some(changes) && html("div.card", html("h3", "The script that applies them"), html("pre", script)),
  ];
}

export function advisorPage() {
  const content = html("div.stack", empty(ABOUT));
  const start = button("Advise", advise, "primary");

  async function advise() {
    start.disabled = true;
    content.replaceChildren(empty("Planning…"));
    await fill(content, async () => adviceView(await api.run("EXEC sp_advise")));
    start.disabled = false;
  }

  return html("div.stack", heading("Advisor", start), content);
}
