// The list of handovers and failures, and their marks under the slider.

import { byId, dot, fixed, html, keepInStep, redraw, say, svg } from "./dom.js";
import { OUTCOMES } from "./outcomes.js";
import { ticks } from "./shapes.js";
import { joined, left } from "./story.js";

export const ROWS = 50;

export const place = (story, cells) => cells.map((cell) => story.cellName(cell)).join("+") || "–";

/** Those up to `slot`, newest first, with no outcome that came later. */
export const known = (story, slot) =>
  story.handovers
    .filter((entry) => entry.slot <= slot)
    .map((entry) => (entry.settled > slot ? { ...entry, outcome: "sent" } : entry));

/** Of a cluster, a member that leaves and one that joins. */
function step(entry, field, digits) {
  const [from, to] = [entry[field][left(entry)[0]], entry[field][joined(entry)[0]]];
  return from == null && to == null ? "–" : `${fixed(from, digits)} → ${fixed(to, digits)}`;
}

function row(story, entry) {
  const [time, ue] = [story.clock(entry.slot), story.ueName(entry.vehicle)];
  const [from, to] = [place(story, entry.source), place(story, entry.target)];
  return html(
    "tr",
    {},
    html("td", {}, html("button", { type: "button", "aria-label": `${time}, UE ${ue}, from ${from} to ${to}` }, time)),
    html("td", {}, dot(entry.vehicle), ue),
    html("td", { title: entry.source.join(" ") }, from),
    html("td", { title: entry.target.join(" ") }, to),
    html("td", { class: "wide" }, step(entry, "level_db", 1)),
    html("td", { class: "wide" }, step(entry, "values", 2)),
    html("td"),
  );
}

function counted(story, shown, upToNow) {
  const forgotten = Math.max(story.total - story.handovers.length, 0);
  const all = upToNow + forgotten;
  if (!all) return "none yet";
  const gone = forgotten ? `; the first ${forgotten} are no longer kept` : "";
  return `${shown < all ? `the latest ${shown} of ${all}` : `${all} so far`}${gone}. Choose one to see it.`;
}

/** The first `rows` of `entries`. The chosen row and the focused one stay, however old they get. */
export function drawList(story, entries, rows, chosenKey) {
  const body = byId("handovers");
  const focusedKey = body.contains(document.activeElement) && document.activeElement.closest("tr").dataset.key;
  const shown = entries.filter(({ key }, at) => at < rows || key === focusedKey || key === chosenKey);
  const keys = shown.map(({ key }) => key);
  // Tab enters the list once, and the arrow keys move within it.
  const tabStop = [focusedKey, chosenKey, keys[0]].find((key) => keys.includes(key));
  keepInStep(body, keys, (at) => row(story, shown[at])).forEach((node, at) => {
    const { key, outcome, fallback } = shown[at];
    const words = `${OUTCOMES[outcome].word}${fallback ? ", by fallback" : ""}`;
    redraw(node.lastChild, words, () => words);
    node.lastChild.className = OUTCOMES[outcome].bad ? `${outcome} bad` : outcome;
    node.classList.toggle("chosen", key === chosenKey);
    node.querySelector("button").setAttribute("aria-pressed", key === chosenKey);
    node.querySelector("button").tabIndex = key === tabStop ? 0 : -1;
  });
  say("listed", counted(story, Math.min(rows, entries.length), entries.length));
  byId("more").hidden = entries.length <= rows;
}

export function moveFocus(event) {
  const here = event.target.closest("tr");
  const { firstChild: Home, lastChild: End } = event.currentTarget;
  const next = { ArrowUp: here.previousSibling, ArrowDown: here.nextSibling, Home, End }[event.key];
  if (next !== undefined) event.preventDefault();
  next?.querySelector("button").focus();
}

export function marks(story, width) {
  const { frames } = story;
  const xs = [new Set(), new Set()];
  let index = frames.length - 1;
  for (const { slot, outcome } of story.handovers) {
    while (index >= 0 && frames[index].slot > slot) index -= 1;
    if (index < 0) break;
    xs[Number(OUTCOMES[outcome].bad)].add(Math.round((width * index) / (frames.length - 1 || 1)));
  }
  return svg("svg", { width, height: 10, "aria-hidden": "true" }, xs.map((some, bad) => some.size > 0 && ticks([...some], bad)));
}
