// The running figures beside the baseline, who leads on each, and what that baseline is.

import { fixed, html, listed, svg } from "./dom.js";

const WINDOW_S = 60;
const POINTS = 120;
const FIGURES = [
  { key: "handovers", title: "Handovers", unit: "so far", digits: 0, always: true },
  { key: "ping_pong_hz", title: "Ping-pongs", unit: "per vehicle-second", digits: 3, always: true },
  { key: "failures", title: "Failures", unit: "lost links so far", digits: 0 },
  { key: "throughput_mbps", title: "Throughput", unit: "mean, Mb/s", digits: 2, higher: true },
  { key: "latency_ms", title: "Latency", unit: "mean, ms", digits: 2 },
  { key: "pdr", title: "Delivery", unit: "% of packets", digits: 1, scale: 100, higher: true, points: true },
  { key: "pat", title: "Utility", unit: "PAT, per vehicle", digits: 2, higher: true },
  { key: "par", title: "Rate", unit: "PAR, b/s/Hz", digits: 2, higher: true },
];

function read(side, { key, scale = 1 }) {
  const value = side?.figures[key];
  return value == null ? null : value * scale;
}

const shownIn = (frame) => FIGURES.filter((figure) => figure.always || read(frame, figure) != null);

/** "better", "worse" or "level", by the figures as they are printed. Null unless both are known. */
function standing(figure, frame) {
  const [ours, theirs] = [read(frame, figure), read(frame?.baseline, figure)];
  if (ours == null || theirs == null) return null;
  if (fixed(ours, figure.digits) === fixed(theirs, figure.digits)) return "level";
  return ours > theirs === Boolean(figure.higher) ? "better" : "worse";
}

function change(figure, frame) {
  const word = standing(figure, frame);
  if (!word) return null;
  const [ours, theirs] = [read(frame, figure), read(frame.baseline, figure)];
  const amount = Math.abs(figure.points ? ours - theirs : (100 * (ours - theirs)) / theirs);
  const size = `${ours > theirs ? "+" : "−"}${fixed(amount, amount < 10 ? 1 : 0)}${figure.points ? " points" : "%"}`;
  return html("span", { class: `change ${word}` }, word === "level" || !Number.isFinite(amount) ? word : `${size}, ${word}`);
}

/** Which policy leads on what, in words. */
export function lead(story, frame) {
  const { baseline, state } = story.about;
  if (!frame) return "";
  if (baseline?.kind === "shadow") {
    return `Neither policy can be said to lead: ${baseline.policy} steers nothing here, so its service is unknown.`;
  }
  if (!frame.baseline) return "No baseline runs beside this policy, so there is nothing to compare.";
  const on = (word) => shownIn(frame).filter((figure) => standing(figure, frame) === word).map(({ title }) => title.toLowerCase());
  const leads = (name, topics) => `${name} leads on ${topics.length ? listed(topics) : "nothing"}`;
  const when = frame !== story.frames.at(-1) ? `Up to ${story.clock(frame.slot)}` : state === "finished" ? "In this run" : "So far";
  const [better, worse, level] = ["better", "worse", "level"].map(on);
  if (!better.length && !worse.length) return `${when}, ${story.policy} and ${baseline.policy} are level.`;
  const even = level.length ? ` They are level on ${listed(level)}.` : "";
  return `${when}, ${leads(story.policy, better)}; ${leads(baseline.policy, worse)}.${even}`;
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
  html("p", { class: side }, html("b", {}, text), html("small", {}, html("i", { class: "stroke" }), name));

export function figures(story, index) {
  const frame = story.frames[index];
  const { baseline } = story.about;
  const recent = story.recent(index, WINDOW_S);
  const step = Math.ceil(recent.length / POINTS);
  const sampled = recent.filter((one, at) => one.slot % step === 0 || at === recent.length - 1);
  const shadow = baseline?.kind === "shadow";
  return shownIn(frame).map((figure) => {
    const [ours, theirs] = [read(frame, figure), read(frame?.baseline, figure)];
    const name = baseline && (shadow ? `${baseline.policy} ${theirs == null ? "unknown" : "asked"}` : baseline.policy);
    return html(
      "div",
      { class: "panel figure", id: `figure-${figure.key}` },
      html("h2", {}, figure.title, html("small", {}, figure.unit), !shadow && change(figure, frame)),
      html(
        "div",
        {},
        reading("ours", story.policy, fixed(ours, figure.digits)),
        baseline && reading("theirs", name, fixed(theirs, figure.digits)),
        sparkline(sampled, figure),
      ),
    );
  });
}

export function baselineNote(story) {
  const { source, baseline, figures_from: from } = story.about;
  const opened = source === "xapp" ? ", when a page was opened" : "";
  const since = from == null ? "" : `Figures count from ${story.clock(from)}${opened}, and the curves show the last ${WINDOW_S} s.`;
  if (!baseline) return `Add --baseline to compare. ${since}`;
  if (baseline.failure) return `No baseline in this run: ${baseline.failure}. ${since}`;
  return baseline.kind === "paired"
    ? `The baseline is a paired run: ${baseline.policy} steers a second simulation of the same seed, ` +
        `${baseline.in_ran ? "from inside the RAN" : "without E2"}. ${since} One run is no average.`
    : `The baseline is a shadow: ${baseline.policy} reads the same reports and steers nothing. ` +
        `Its requests are no handover count, since it asks again for what it did not get. ${since}`;
}
