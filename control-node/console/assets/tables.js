// The tables of the current database, and how each one's rows spread over the 60 distributions.
import * as api from "./api.js";
import { bytes, choosable, count, empty, fill, heading, html, plural, rowsOf, svg, table } from "./view.js";

const CHART = { width: 960, height: 220, top: 20, bottom: 22 };
const SKEWED = 1.5; // The fullest distribution, against the mean.
const FEW_ROWS = 6000; // So few spread unevenly by chance, and cost nothing.

const TABLES = `
SELECT s.name AS owner, t.name, p.distribution_policy_desc AS policy, k.names AS hashed, r.total
FROM sys.tables t
JOIN sys.schemas s ON s.schema_id = t.schema_id
JOIN sys.pdw_table_distribution_properties p ON p.object_id = t.object_id
LEFT JOIN (SELECT object_id, SUM(rows) AS total FROM sys.partitions WHERE index_id <= 1 GROUP BY object_id) r
  ON r.object_id = t.object_id
LEFT JOIN (SELECT c.object_id, STRING_AGG(c.name, ', ') WITHIN GROUP (ORDER BY d.distribution_ordinal) AS names
           FROM sys.pdw_column_distribution_properties d
           JOIN sys.columns c ON c.object_id = d.object_id AND c.column_id = d.column_id
           WHERE d.distribution_ordinal > 0 GROUP BY c.object_id) k ON k.object_id = t.object_id
ORDER BY r.total DESC, s.name, t.name`;

const layoutOf = ({ policy, hashed }) => (hashed ? `${policy}(${hashed})` : policy);

function chart(distributions, mean, most) {
  const [step, floor] = [CHART.width / distributions.length, CHART.height - CHART.bottom];
  const y = (rows) => floor - (rows / Math.max(most, 1)) * (floor - CHART.top);
  const bars = distributions.map(({ rows, distribution_id: id, pdw_node_id: node }, i) => {
    const tone =
      rows > SKEWED * mean && mean * distributions.length > FEW_ROWS ? "bad" : node % 2 ? "accent" : "violet";
    const shape = { x: i * step + 1.5, y: y(rows), width: step - 3, height: Math.max(1, floor - y(rows)), rx: 2 };
    const bar = svg(`rect.${tone}`, shape, svg("title", `Distribution ${id} on node ${node}: ${plural(rows, "row")}`));
    const label = { x: (i + 0.5) * step, y: CHART.height - 5, "text-anchor": "middle" };
    return [bar, (id === 1 || id % 5 === 0) && svg("text.note", label, id)];
  });
  return svg(
    "svg.chart",
    { viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "img", "aria-label": "Rows in each distribution" },
    bars,
    svg("line", { x1: 0, x2: CHART.width, y1: y(mean), y2: y(mean) }),
    svg(
      "text.note",
      { x: 0, y: 12 },
      `At most ${plural(most, "row")}. The dashed line is the mean; colours alternate by node.`,
    ),
  );
}

function verdict({ policy }, total, skew) {
  if (policy === "REPLICATE") return "Every node also keeps a whole copy, so its spread does not matter.";
  if (total <= FEW_ROWS) return "It is too small for its spread to matter.";
  const fullest = `The fullest distribution holds ${skew.toFixed(2)} times the mean`;
  return skew > SKEWED ? `${fullest}, and queries wait for it.` : `${fullest}, which is even.`;
}

async function spread(item) {
  const name = `${api.quoteName(item.owner)}.${api.quoteName(item.name)}`;
  const distributions = api.objectsOf(await api.run(`DBCC PDW_SHOWSPACEUSED (${api.quoteText(name)})`));
  const sum = (column) => distributions.reduce((total, row) => total + row[column], 0);
  const [mean, most] = [sum("rows") / distributions.length, Math.max(...distributions.map(({ rows }) => rows))];
  return html(
    "div.card",
    html("h3", `${item.owner}.${item.name}`),
    html(
      "p",
      `${plural(sum("rows"), "row")} in ${bytes(sum("reserved_space") * 1024)}. `,
      verdict(item, sum("rows"), most / mean),
    ),
    chart(distributions, mean, most),
  );
}

export async function tablesPage() {
  const tables = await api.select(TABLES);
  if (!tables.length) return html("div.stack", heading("Tables"), empty("This database has no tables."));
  const columns = [
    ["Table", ({ owner, name }) => `${owner}.${name}`],
    ["Distribution", (item) => html("code", layoutOf(item))],
    ["Rows", ({ total }) => count(total ?? 0), true],
  ];
  const [list, chosen] = [table(columns, tables), html("div")];
  choosable(rowsOf(list), (i) => fill(chosen, () => spread(tables[i])))(0);
  return html("div.stack", heading("Tables"), html("div.card", list), chosen);
}
