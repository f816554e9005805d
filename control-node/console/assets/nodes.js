// Which compute nodes answer.
import * as api from "./api.js";
import { badge, fill, heading, html, plural } from "./view.js";

const REFRESH_MS = 2000;

const ADVICE = {
  online: "Every compute node answers.",
  paused: "Compute is paused. `sixty resume` starts it again.",
  degraded:
    "A node does not answer. The supervisor restarts one that has died; its log is in the warehouse's logs folder.",
};

async function tiles() {
  const { state, nodes } = await api.health();
  const tile = ({ id, online, distributions }) =>
    html(
      "div.card",
      html("div.bar", html("b.push", `Node ${id}`), badge(online ? "online" : state === "paused" ? state : "offline")),
      html("p.muted", plural(distributions, "distribution")),
    );
  return [html("div.card", badge(state), " ", ADVICE[state]), html("div.tiles", nodes.map(tile))];
}

export function nodesPage() {
  const content = html("div.stack");
  async function refresh() {
    await fill(content, tiles);
    setTimeout(() => content.isConnected && refresh(), REFRESH_MS);
  }
  refresh();
  return html("div.stack", heading("Nodes", html("a.accent", { href: "metrics" }, "Prometheus metrics")), content);
}
