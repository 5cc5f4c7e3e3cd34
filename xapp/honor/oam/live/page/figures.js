// The running figures beside the baseline, and what that baseline is.

import { fixed, html, svg } from "./dom.js";

const WINDOW_S = 60;
const POINTS = 120;
const FIGURES = [
  { key: "handovers", title: "Handovers", unit: "so far", digits: 0 },
  { key: "ping_pong_hz", title: "Ping-pongs", unit: "per vehicle-second", digits: 3 },
  { key: "latency_ms", title: "Latency", unit: "mean, ms", digits: 2 },
  { key: "pdr", title: "Delivery", unit: "% of packets", digits: 1, scale: 100, higher: true, points: true },
];
const UTILITY = [
  { key: "pat", title: "Utility (PAT)", unit: "per vehicle", digits: 2, higher: true },
  { key: "par", title: "Rate (PAR)", unit: "b/s/Hz", digits: 2, higher: true },
];

function read(side, { key, scale = 1 }) {
  const value = side?.figures[key];
  return value == null ? null : value * scale;
}

function change(figure, ours, theirs) {
  if (ours == null || theirs == null || (!theirs && !figure.points)) return null;
  const amount = figure.points ? ours - theirs : (100 * (ours - theirs)) / Math.abs(theirs);
  const size = fixed(Math.abs(amount), figure.points ? 1 : 0);
  const [sign, verdict] = Number(size)
    ? [amount > 0 ? "+" : "−", amount > 0 === Boolean(figure.higher) ? "better" : "worse"]
    : ["±", ""];
  return html("span", { class: `change ${verdict}` }, `${sign}${size}${figure.points ? " points" : "%"}`);
}

function sparkline(frames, figure) {
  const series = [
    ["theirs", (frame) => frame.baseline],
    ["ours", (frame) => frame],
  ].map(([name, side]) => [name, frames.map((f) => [f.slot, read(side(f), figure)]).filter(([, v]) => v != null)]);
  const values = series.flatMap(([, points]) => points.map(([, value]) => value));
  const [low, high] = [Math.min(...values, figure.points ? Infinity : 0), Math.max(...values)];
  const [first, last] = [frames[0]?.slot, frames.at(-1)?.slot];
  const place = ([slot, value]) =>
    `${(100 * (slot - first)) / (last - first || 1)},${38 - (36 * (value - low)) / (high - low || 1)}`;
  return svg(
    "svg",
    { viewBox: "0 0 100 40", preserveAspectRatio: "none", "aria-hidden": "true" },
    series.map(([name, points]) => svg("polyline", { class: name, points: points.map(place).join(" ") })),
  );
}

const reading = (side, name, text) =>
  html("p", { class: side }, html("b", {}, text), html("small", {}, name));

export function figures(story, index) {
  const frame = story.frames[index];
  const { baseline } = story.about;
  const recent = story.recent(index, WINDOW_S);
  const step = Math.ceil(recent.length / POINTS);
  const sampled = recent.filter((one, at) => (one.slot % step === 0) || at === recent.length - 1);
  const shadow = baseline?.kind === "shadow";
  // A shadow rests in a slot that the xApp skipped, and its count stands.
  const other = (shadow ? recent.findLast((one) => one.baseline) : frame)?.baseline;
  const utility = frame?.figures.pat != null;
  const shown = utility
    ? [...FIGURES, ...UTILITY].filter((figure) => read(frame, figure) != null)
    : FIGURES;
  return shown.map((figure) => {
    const [ours, theirs] = [read(frame, figure), read(other, figure)];
    const name = baseline && (shadow ? `${baseline.policy} ${theirs == null ? "unknown" : "asked"}` : baseline.policy);
    return html(
      "div",
      { class: "panel figure", id: `figure-${figure.key}` },
      html("h2", {}, figure.title, html("small", {}, figure.unit), !shadow && change(figure, ours, theirs)),
      html(
        "div",
        {},
        reading("ours", ours == null && frame?.figures.slots ? "not reported" : story.policy, fixed(ours, figure.digits)),
        baseline && reading("theirs", name, fixed(theirs, figure.digits)),
        sparkline(sampled, figure),
      ),
    );
  });
}

export function baselineNote({ source, baseline }) {
  const since = {
    testbed: "Figures count from 0:00.",
    xapp: "Figures count from 0:00, when this xApp's page was opened.",
    trace: "Figures count from the start of this playback.",
  }[source];
  if (!baseline) return `No baseline runs beside this one: see --baseline. ${since}`;
  if (baseline.failure) return `No baseline in this run: ${baseline.failure}. ${since}`;
  return baseline.kind === "paired"
    ? `The baseline is a paired run: ${baseline.policy} steers a second simulation of the same seed, ` +
        `in process, so its controls are never late. ${since} One run is no average.`
    : `The baseline is a shadow: ${baseline.policy} reads the same reports and steers nothing. ` +
        "Its requests are no handover count, since it asks again for what it did not get, and its " +
        `ping-pongs, latency and delivery cannot be known. ${since}`;
}
