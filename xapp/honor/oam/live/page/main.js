// Follows the feed, moves the playhead and draws the slot under it.

import { cells, timeline } from "./cells.js";
import { drawChoice } from "./choice.js";
import { byId, html, redraw, say } from "./dom.js";
import { baselineNote, figures, lead } from "./figures.js";
import { ROWS, drawList, known, marks, moveFocus } from "./handovers.js";
import { drawNetworks } from "./road.js";
import { key } from "./shapes.js";
import { Story } from "./story.js";
import { why } from "./why.js";

const POLL_MS = 100;
const RETRY_MS = 1000;
const TICK_MS = 50;
const STALE_S = 2;
const LONG_GAP_S = 5;
const TAP_PX = 8;

const story = new Story();
// `slot` is null while the page follows the newest frame. `listSlot` holds the list still while
// the user goes through it.
const START = { slot: null, playing: true, listSlot: null, entry: null, vehicle: null, rows: ROWS };
const head = { ...START };
const shapesSeen = new Set();
let connected = false;
let heardAt = performance.now();
let drawnFor = "";

function state() {
  const { state: run, decide_only: decideOnly, live, slot_s: slotS } = story.about;
  if (story.isTrace) return ["Playback", "calm"];
  if (run === "finished") return ["The run has ended", "calm"];
  if (!connected) return ["No connection: this is the last that was seen", "bad"];
  if (!story.frames.length) return ["Waiting for reports", "warn"];
  const silentS = (performance.now() - heardAt) / 1000;
  if (silentS > Math.max(STALE_S, 3 * slotS)) return [`No report for ${Math.floor(silentS)} s`, "bad"];
  if (head.slot !== null) return ["Looking back", "warn"];
  if (!live || decideOnly == null) return ["Live", "good"];
  return decideOnly ? ["Live, deciding only", "warn"] : ["Live, steering", "good"];
}

function facts({ source, trace, live, shadow, next_start_s: nextStartS, has_decisions: hasDecisions }) {
  const named = ({ policy, sha256 }) => (sha256 ? `${policy}, model ${sha256.slice(0, 8)}` : policy);
  const agreed = shadow?.slots ? `, agrees in ${((100 * shadow.slots_agreed) / shadow.slots).toFixed(1)}% of slots` : "";
  return [
    { testbed: "Test bed", xapp: "xApp", trace }[source],
    live && named(live),
    shadow && `candidate ${named(shadow)}${agreed}`,
    hasDecisions === false && "no decisions recorded",
    nextStartS != null && `goes on at --start ${nextStartS.toFixed(1)}`,
  ].filter(Boolean).join(" · ");
}

const indexNow = () => (head.slot === null ? Math.max(story.frames.length - 1, 0) : story.indexAt(head.slot));

/** The newest frame's list also has what was decided since. */
const listSlot = (index) => head.listSlot ?? (index >= story.frames.length - 1 ? Infinity : story.frames[index].slot);

function drawHeader(index) {
  const { about, frames } = story;
  const time = frames.length ? story.clock(frames[index].slot) : "";
  say("facts", facts(about));
  say("play", head.playing ? "Pause" : "Play");
  say("clock", time);
  redraw(byId("problems"), about.problems ?? {}, () =>
    Object.entries(about.problems ?? {}).map(([topic, text]) => html("li", {}, html("b", {}, topic), `: ${text}`)),
  );
  byId("now").hidden = story.isWhole;
  Object.assign(byId("seek"), { max: Math.max(frames.length - 1, 0), value: index, ariaValueText: time });
  const width = byId("marks").clientWidth;
  redraw(byId("marks"), [story.feed, story.count, story.listing, story.revision, width], () => marks(story, width));
}

function drawNetwork(index, choice) {
  const placed = Object.keys(story.frames[index]?.places?.cells ?? {}).length > 0;
  if (placed) drawNetworks(byId("picture"), story, index, choice);
  else byId("picture").replaceChildren();
  byId("cells").replaceChildren(...(placed ? [] : cells(story, index, choice)));
  byId("timeline").replaceChildren(...(placed ? [] : timeline(story, index, byId("picture").clientWidth, choice)));
  drawChoice(story, index, choice);
  // The key has whatever has been drawn, so it can lack nothing.
  for (const node of document.querySelectorAll("[data-shape]")) shapesSeen.add(node.dataset.shape);
  const smallCars = byId("picture").classList.contains("map");
  redraw(byId("key"), [[...shapesSeen], smallCars], () => key([...shapesSeen], smallCars));
}

function draw() {
  if (!story.about) return;
  const [words, mood] = state();
  say("state", words);
  byId("state").className = `badge ${mood}`;
  const index = indexNow();
  const frame = story.frames[index];
  const { feed, count, listing, revision, about } = story;
  const moment = JSON.stringify([feed, count, listing, revision, about, { ...head, slot: index }, byId("picture").clientWidth]);
  if (moment === drawnFor) return;
  drawnFor = moment;

  const entry = story.entry(head.entry);
  drawHeader(index);
  drawNetwork(index, { vehicle: head.vehicle, entry });
  say("lead", lead(story, frame));
  say("baseline", baselineNote(story));
  redraw(byId("figures"), [feed, frame?.slot, story.policy], () => figures(story, index));
  const entries = known(story, listSlot(index));
  drawList(story, entries, head.rows, head.entry);
  const explained = entries.find((one) => one.key === head.entry) ?? entries[0];
  const pictured = !entry || entry.slot >= story.frames[0]?.slot;
  redraw(byId("why"), [feed, explained, pictured], () => why(story, explained, pictured));
}

function advance(seconds) {
  const { frames } = story;
  if (!head.playing || !frames.length) return;
  if (head.slot !== null) {
    const { slot_s: slotS } = story.about;
    head.slot = Math.max(head.slot, frames[0].slot) + (seconds * Number(byId("speed").value)) / slotS;
    const next = frames.find((frame) => frame.slot > head.slot);
    if (!next) head.slot = null;
    else if ((next.slot - head.slot - 1) * slotS > LONG_GAP_S) head.slot = next.slot;
  }
  if (head.slot === null && story.isWhole) Object.assign(head, { slot: frames.at(-1).slot, playing: false });
}

async function follow() {
  const [feed, count] = [story.feed, story.count];
  connected = await story.update().then(() => true, () => false);
  if (story.feed !== feed) Object.assign(head, START, { slot: story.isTrace ? story.frames[0].slot : null });
  if (story.count !== count) heardAt = performance.now();
  // A test bed stays up for as long as a page asks.
  if (!story.isTrace) setTimeout(follow, connected && !story.isWhole ? POLL_MS : RETRY_MS);
}

function on(id, event, change) {
  byId(id).addEventListener(event, (details) => {
    if (story.about) change(details);
    draw();
  });
}

/** Scrolls the picture or the cells, and never the page, until the chosen UE is in sight. */
function revealChosen() {
  draw();
  const marked = document.querySelector("#picture .halo, #cells .chosen");
  if (!marked) return;
  const pane = marked.closest("#picture, #cells");
  const [inner, outer] = [marked, pane].map((node) => node.getBoundingClientRect());
  pane.scrollBy(inner.x - outer.x - outer.width / 2, inner.y - outer.y - outer.height / 2);
}

function chooseVehicle(id) {
  Object.assign(head, { vehicle: id || null, entry: null });
  revealChosen();
}

on("handovers", "click", ({ target }) => {
  const entry = story.entry(target.closest("tr")?.dataset.key);
  if (!entry || entry.key === head.entry) return chooseVehicle(null);
  const held = listSlot(indexNow());
  Object.assign(head, { entry: entry.key, vehicle: entry.vehicle, slot: entry.slot, playing: false, listSlot: held });
  revealChosen();
});
on("handovers", "keydown", moveFocus);
on("more", "click", () => {
  const firstNew = head.rows;
  head.rows += ROWS;
  draw();
  byId("handovers").children[firstNew]?.querySelector("button").focus();
});
on("vehicle", "change", ({ target }) => chooseVehicle(target.value));

// The picture is drawn anew between a press and its release, so a vehicle gets no `click`.
let press = null;
on("network", "pointerdown", ({ target, x, y }) => (press = { id: target.closest("#picture [data-ue], .ue")?.dataset.ue, x, y }));
on("network", "pointerup", ({ x, y }) => {
  if (press?.id && Math.hypot(x - press.x, y - press.y) < TAP_PX) chooseVehicle(press.id === head.vehicle ? null : press.id);
  press = null;
});

on("play", "click", () => {
  if (!story.frames.length) return;
  const [first, last] = [story.frames[0].slot, story.frames.at(-1).slot];
  const playing = !head.playing;
  const slot = playing && story.isWhole && head.slot >= last ? first : (head.slot ?? last);
  Object.assign(head, { playing, slot, listSlot: null, entry: null });
});
on("seek", "input", ({ target }) => {
  Object.assign(head, { slot: story.frames[target.valueAsNumber]?.slot ?? null, playing: false, listSlot: null, entry: null });
});
on("now", "click", () => Object.assign(head, START, { vehicle: head.vehicle }));

let tickedAt = performance.now();
setInterval(() => {
  const now = performance.now();
  advance((now - tickedAt) / 1000);
  tickedAt = now;
  if (!document.hidden) draw();
}, TICK_MS);
follow();
