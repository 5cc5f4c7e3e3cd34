// One entry of the list, explained from its record alone: nothing here is computed or guessed.

import { fixed, html } from "./dom.js";
import { place } from "./handovers.js";
import { OUTCOMES } from "./outcomes.js";

const CANDIDATES = 7;
const REASONS = {
  best_score: "this was the policy's own choice",
  event_report: "this was the policy's own choice, on an event report",
  making_room: "the UE made room for another",
  draining: "its cell was being drained",
  preference: "an A1 preference ruled out its cell",
  overfull_cell: "its cell served more UEs than its capacity",
  crowd: "the cells were more crowded than the model knows",
  unfamiliar_input: "the levels were unlike those that the model learned from",
  failing_link: "the link was failing while a much stronger cell had room",
  report_period: "the reports came at a rate that the model does not know",
  bouncing: "UEs had been bouncing on this cell",
  failing_links: "links had been failing on this cell",
  policy_error: "the policy failed",
};
const LEAD = "A value is the lead over the serving cell in dB, where it triggered.";
const MEANINGS = {
  honor: "A value is minus the expected cost, counted in handovers: higher is better.",
  "honor-paper": "A value is the network's Q-value.",
  huc: "A value is the worth of the whole cluster, or of a VAP alone.",
  a3: LEAD,
  threshold: LEAD,
  dt: LEAD,
  tuned: "A value is the smoothed level in dB, capped, less the hysteresis.",
};

const lookUp = (table, name) => (Object.hasOwn(table, name) ? table[name] : null);

function grounds(story, entry) {
  const { policy, model_sha256: model, reason, fallback, outcome, values } = entry;
  if (!policy) {
    const silent = story.about.has_decisions === false ? "This stretch of the trace records no decisions" : "No decision is recorded for it";
    return outcome === "observed" ? [`${silent}, so the reason is unknown.`] : [];
  }
  const who = `${fallback ? "the fallback rule " : ""}${policy}${model ? ` with model ${model.slice(0, 8)}` : ""}`;
  const worth = (cell) => values[cell] ?? -Infinity;
  const [best] = Object.keys(values).sort((a, b) => worth(b) - worth(a));
  const passedOver = reason === "best_score" && entry.target.every((cell) => worth(cell) < worth(best));
  return [
    `Decided by ${who}. Recorded reason: ${lookUp(REASONS, reason) ?? reason}.`,
    passedOver && `Cell ${story.cellName(best)} had a higher value; the record does not say why it was passed over.`,
    best ? lookUp(MEANINGS, policy.split("[")[0]) : "This policy gave no values.",
  ];
}

function bars(values, digits) {
  const all = values.filter((value) => value != null);
  const [low, high] = [Math.min(...all), Math.max(...all)];
  return values.map((value) => {
    const width = value == null ? "0" : `${4 + 96 * (high > low ? (value - low) / (high - low) : 1)}%`;
    return [html("td", { class: "number" }, fixed(value, digits)), html("td", { class: "bar" }, html("i", { style: { width } }))];
  });
}

function candidates(story, entry) {
  const role = (cell) => {
    const [was, is] = [entry.source.includes(cell), entry.target.includes(cell)];
    return was && is ? "kept" : was ? "from" : is ? "to" : "";
  };
  const descending = (field, a, b) => (entry[field][b] ?? -1e9) - (entry[field][a] ?? -1e9);
  const ranked = (a, b) => descending("values", a, b) || descending("level_db", a, b);
  const involved = new Set([...entry.source, ...entry.target]);
  const others = Object.keys(entry.level_db).filter((cell) => !involved.has(cell)).sort(ranked);
  const cells = [...involved, ...others.slice(0, Math.max(CANDIDATES - involved.size, 0))].sort(ranked);
  const columns = [["Value", "values", 2], ["Reported level, dB", "level_db", 1]]
    .filter(([, field]) => Object.keys(entry[field]).length)
    .map(([title, field, digits]) => [title, bars(cells.map((cell) => entry[field][cell]), digits)]);
  return html(
    "table",
    {},
    html("tr", {}, html("th", { colspan: 2 }, "Cell"), columns.map(([title]) => html("th", { colspan: 2 }, title))),
    cells.map((cell, at) =>
      html("tr", { class: role(cell) }, html("td", { title: cell }, story.cellName(cell)), html("td", {}, role(cell)), columns.map(([, rows]) => rows[at])),
    ),
  );
}

export function why(story, entry, pictured) {
  if (!entry) return [html("h2", {}, "Why"), html("p", { class: "note" }, "No handover yet.")];
  const move = [entry.source, entry.target].filter((cells) => cells.length).map((cells) => place(story, cells));
  const words = [...grounds(story, entry), OUTCOMES[entry.outcome].meaning, !pictured && "The page has no picture of that moment."];
  return [
    html("h2", {}, `UE ${story.ueName(entry.vehicle)}: ${move.join(" → ")}`, html("small", {}, `at ${story.clock(entry.slot)}, slot ${entry.slot}`)),
    html("p", {}, words.filter(Boolean).join(" ")),
    candidates(story, entry),
  ];
}
