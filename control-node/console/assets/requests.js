// Running and past requests, and the steps of one on a timeline.
import * as api from "./api.js";
import {
  badge,
  button,
  choosable,
  count,
  duration,
  empty,
  fill,
  heading,
  html,
  rowsOf,
  table,
  toneOf,
} from "./view.js";

const REFRESH_MS = 2000;

const REQUESTS = `
SELECT TOP 200 r.request_id, r.status, s.login_name, CONVERT(varchar(19), r.submit_time, 120) AS submitted,
       r.total_elapsed_time AS took, r.label, r.command, e.details AS error
FROM sys.dm_pdw_exec_requests r
LEFT JOIN sys.dm_pdw_exec_sessions s ON s.session_id = r.session_id
LEFT JOIN sys.dm_pdw_errors e ON e.error_id = r.error_id
WHERE r.session_id <> SESSION_ID() AND ISNULL(r.label, '') <> '${api.LABEL}'
ORDER BY IIF(r.status IN ('Running', 'Suspended'), 0, 1), r.submit_time DESC, LEN(r.request_id) DESC, r.request_id DESC`;

const stepsOf = (id) => `
SELECT step_index, operation_type, distribution_type, status, total_elapsed_time AS took, row_count, estimated_rows,
       command, DATEDIFF(millisecond, MIN(start_time) OVER (), start_time) AS began
FROM sys.dm_pdw_request_steps WHERE request_id = ${api.quoteText(id)} ORDER BY step_index`;

const isActive = ({ status }) => status === "Running" || status === "Suspended";
const isHousekeeping = (step) =>
  step.operation_type === "RandomIDOperation" || /^(CREATE|DROP) TABLE \[tempdb\]/.test(step.command);
const rowCount = (rows) => (rows === null || rows < 0 ? "" : count(rows));

function timeline(steps) {
  const span = Math.max(1, ...steps.map(({ began, took }) => began + took));
  function track({ began, took, status }) {
    const bar = html(`div.${toneOf(status) === "good" ? "accent" : toneOf(status)}`, { title: status });
    bar.style.marginLeft = `min(${(100 * began) / span}%, 100% - 3px)`;
    bar.style.width = `${(100 * took) / span}%`;
    return html("div.track", began !== null && bar);
  }
  const columns = [
    ["Step", (step) => step.step_index, true],
    ["Operation", (step) => html("span", { title: step.command }, step.operation_type.replace(/Operation$/, ""))],
    ["Estimated rows", (step) => rowCount(step.estimated_rows), true],
    ["Rows", (step) => rowCount(step.row_count), true],
    ["Time", (step) => (step.took === null ? "" : duration(step.took)), true],
    [`0 to ${duration(span)}`, track],
  ];
  return table(columns, steps);
}

async function details(request, refresh) {
  const steps = (await api.select(stepsOf(request.request_id))).filter((step) => !isHousekeeping(step));
  const outcome = html("span.bad");
  const kill = () =>
    api.run(`KILL ${api.quoteText(request.request_id)}`).then(refresh, (error) => outcome.append(error.message));
  return html(
    "div.card",
    html(
      "div.bar",
      html("h3.push", request.request_id, request.label && ` · ${request.label}`),
      outcome,
      isActive(request) && button("Kill", kill),
    ),
    request.error && html("p.bad", request.error),
    steps.length > 0 && timeline(steps),
    html("pre", request.command),
  );
}

const COLUMNS = [
  ["Request", (request) => request.request_id],
  ["Status", (request) => badge(request.status)],
  ["Login", (request) => request.login_name],
  ["Submitted", (request) => request.submitted],
  ["Time", (request) => duration(request.took ?? 0), true],
  ["Command", (request) => html("span.clip", request.command)],
];

export function requestsPage() {
  const [list, chosen] = [html("div"), html("div")];
  let chosenId;
  let timer;

  async function load() {
    const requests = await api.select(REQUESTS);
    clearTimeout(timer);
    // Looking is itself a request, so it repeats only while there is something to watch.
    if (requests.some(isActive)) timer = setTimeout(() => list.isConnected && refresh(), REFRESH_MS);
    if (!requests.length) return empty("Nothing has run yet.");
    const grid = table(COLUMNS, requests);
    const choose = choosable(rowsOf(grid), (i) => {
      chosenId = requests[i].request_id;
      fill(chosen, () => details(requests[i], refresh));
    });
    choose(
      Math.max(
        0,
        requests.findIndex((request) => request.request_id === chosenId),
      ),
    );
    return html("div.card", grid);
  }

  const refresh = () => fill(list, load);
  refresh();
  return html("div.stack", heading("Requests", button("Refresh", refresh)), list, chosen);
}
