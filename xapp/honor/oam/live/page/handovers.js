// The list of handovers, and the values behind one of them.

import { byId, dot, fixed, html, redraw } from "./dom.js";

const ROWS = 50;
const CANDIDATES = 7;
const OUTCOMES = {
  sent: "sent",
  confirmed: "confirmed",
  refused: "refused or lost",
  diverted: "went elsewhere",
  timed_out: "timed out",
  vanished: "UE left",
  withheld: "decided only",
  observed: "seen in reports",
};
const LEAD = "A value is the lead over the serving cell in dB, where it triggered.";
const MEANINGS = {
  honor: "A value is minus the cost to come beyond the best cell's, counted in handovers. Moving costs 1, and moving back 2.",
  "honor-paper": "A value is the network's Q-value.",
  huc: "A value is the worth of the whole cluster, or of a VAP alone.",
  threshold: LEAD,
  dt: LEAD,
  tuned: "A value is the smoothed SINR in dB, capped, less the hysteresis.",
};

/** Those decided by `slot`, newest first, with no outcome that came later. */
function known(story, slot) {
  return [...story.handovers.values()]
    .filter((entry) => (entry.outcome === "observed" ? entry.settled : entry.slot) <= slot)
    .sort((a, b) => b.slot - a.slot)
    .slice(0, ROWS)
    .map((entry) => (entry.settled > slot ? { ...entry, outcome: "sent" } : entry));
}

const place = (story, cells) => cells.map((cell) => story.cellName(cell)).join("+");

/** Of a cluster, a member that leaves and one that joins. */
function step(entry, field, digits) {
  const only = (cells, others) => entry[field][cells.find((cell) => !others.includes(cell))];
  const [from, to] = [only(entry.source, entry.target), only(entry.target, entry.source)];
  return from == null && to == null ? "–" : `${fixed(from, digits)} → ${fixed(to, digits)}`;
}

const row = (story, entry, chosen) =>
  html(
    "tr",
    { "data-key": entry.key, tabindex: 0, class: chosen ? "chosen" : null },
    html("td", {}, story.clock(entry.slot)),
    html("td", {}, dot(entry.vehicle), story.ueName(entry.vehicle)),
    html("td", { title: entry.source.join(" ") }, place(story, entry.source)),
    html("td", { title: entry.target.join(" ") }, place(story, entry.target)),
    html("td", {}, step(entry, "sinr_db", 1)),
    html("td", {}, step(entry, "values", 2)),
    html("td", { class: entry.outcome }, OUTCOMES[entry.outcome], entry.fallback && ", by fallback"),
  );

function bars(values, digits) {
  const all = values.filter((value) => value != null);
  const [low, high] = [Math.min(...all), Math.max(...all)];
  return values.map((value) => {
    const width = value == null ? "0" : `${4 + 96 * (high > low ? (value - low) / (high - low) : 1)}%`;
    return [html("td", { class: "number" }, fixed(value, digits)), html("td", { class: "bar" }, html("i", { style: { width } }))];
  });
}

/** Why a UE went to a cell that was not its best. */
function compromise(story, entry, best) {
  const worth = (cell) => entry.values[cell] ?? -Infinity;
  if (Math.max(...entry.target.map(worth)) >= best) return null;
  const wanted = Object.keys(entry.values).find((cell) => worth(cell) === best);
  const others = [...story.handovers.values()].filter((o) => o.slot === entry.slot && o.key !== entry.key);
  const taker = (cell) => others.find((other) => other.target.includes(cell) && !other.source.includes(cell));
  const [heir, rival] = [taker(entry.source[0]), taker(wanted)];
  if (heir && worth(entry.source[0]) > worth(entry.target[0])) {
    return `It made room for UE ${story.ueName(heir.vehicle)}: the matching maximises the sum of all values.`;
  }
  const fate = rival ? `went to UE ${story.ueName(rival.vehicle)}` : "may have been full or closed";
  return `Cell ${story.cellName(wanted)} was worth more to it, but ${fate}.`;
}

function explanation(story, entry) {
  const { source, recomputed_by: recomputed, live } = story.about;
  const values = Object.values(entry.values).filter((value) => value != null);
  if (!values.length) {
    if (entry.outcome !== "observed") return "This policy gives no values.";
    if (source === "trace") return recomputed ? `${recomputed} gives no values.` : "A trace holds no values: --policy computes them.";
    return "No values: the RAN made this one, or an xApp while no page was open.";
  }
  const policy = (recomputed ?? live?.policy ?? "").split(/[[ ]/)[0];
  return [
    recomputed && `A trace holds no values: ${recomputed} computed these anew.`,
    entry.fallback ? `The rule tuned decided (${entry.fallback}).` : Object.hasOwn(MEANINGS, policy) && MEANINGS[policy],
    compromise(story, entry, Math.max(...values)),
  ].filter(Boolean).join(" ");
}

function why(story, entry) {
  if (!entry) return [html("h2", {}, "Why"), html("p", { class: "note" }, "No handover yet.")];
  const role = (cell) => {
    const [was, is] = [entry.source.includes(cell), entry.target.includes(cell)];
    return was && is ? "kept" : was ? "from" : is ? "to" : "";
  };
  const descending = (field, a, b) => (entry[field][b] ?? -1e9) - (entry[field][a] ?? -1e9);
  const ranked = (a, b) => descending("values", a, b) || descending("sinr_db", a, b);
  const involved = new Set([...entry.source, ...entry.target]);
  const others = Object.keys(entry.sinr_db).filter((cell) => !involved.has(cell)).sort(ranked);
  const cells = [...involved, ...others.slice(0, Math.max(CANDIDATES - involved.size, 0))].sort(ranked);
  const values = bars(cells.map((cell) => entry.values[cell]), 2);
  const sinrs = bars(cells.map((cell) => entry.sinr_db[cell]), 1);
  const title = `Why UE ${story.ueName(entry.vehicle)}: ${place(story, entry.source)} → ${place(story, entry.target)}`;
  return [
    html("h2", {}, title, html("small", {}, `at ${story.clock(entry.slot)}, slot ${entry.slot}`)),
    html(
      "table",
      {},
      html("tr", {}, html("th", { colspan: 2 }, "Cell"), html("th", { colspan: 2 }, "Value"), html("th", { colspan: 2 }, "Reported SINR, dB")),
      cells.map((cell, at) =>
        html("tr", { class: role(cell) }, html("td", { title: cell }, story.cellName(cell)), html("td", {}, role(cell)), values[at], sinrs[at]),
      ),
    ),
    html("p", { class: "note" }, explanation(story, entry)),
  ];
}

export function drawHandovers(story, slot, chosenKey) {
  const entries = known(story, slot);
  const pinned = story.handovers.get(chosenKey);
  const chosen = pinned?.slot <= slot ? pinned : entries[0];
  const listed = entries.map((entry) => [entry.key, entry.outcome]);
  redraw(byId("handovers"), [story.feed, listed, chosen?.key], () =>
    entries.map((entry) => row(story, entry, entry.key === chosen.key)),
  );
  redraw(byId("why"), [story.feed, chosen], () => why(story, chosen));
}
