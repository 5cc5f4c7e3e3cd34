// Follows the feed, moves the playhead and draws the slot under it.

import { cells, timeline } from "./cells.js";
import { byId, html, redraw } from "./dom.js";
import { baselineNote, figures } from "./figures.js";
import { drawHandovers } from "./handovers.js";
import { roads } from "./road.js";
import { Story } from "./story.js";

const POLL_MS = 100;
const RETRY_MS = 1000;
const TICK_MS = 50;
const STALE_S = 2;
const LONG_GAP_S = 5;

const story = new Story();
// `slot` is null while the page follows the newest frame.
const head = { slot: null, playing: true, chosen: null };
let connected = false;
let heardAt = performance.now();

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

function facts({ source, trace, live, shadow, next_start_s: nextStartS }) {
  const named = ({ policy, sha256 }) => (sha256 ? `${policy}, model ${sha256.slice(0, 8)}` : policy);
  const agreed = shadow?.slots ? `, agrees in ${((100 * shadow.slots_agreed) / shadow.slots).toFixed(1)}% of slots` : "";
  return [
    { testbed: "Test bed", xapp: "xApp", trace }[source],
    live && named(live),
    shadow && `candidate ${named(shadow)}${agreed}`,
    nextStartS != null && `goes on at --start ${nextStartS.toFixed(1)}`,
  ].filter(Boolean).join(" · ");
}

function draw() {
  const { about, frames } = story;
  if (!about) return;
  const index = head.slot === null ? Math.max(frames.length - 1, 0) : story.indexAt(head.slot);
  const frame = frames[index];
  const [words, mood] = state();
  redraw(byId("state"), words, () => words);
  byId("state").className = `badge ${mood}`;
  redraw(byId("facts"), facts(about), () => facts(about));
  redraw(byId("baseline"), baselineNote(about), () => baselineNote(about));
  redraw(byId("problems"), about.problems ?? {}, () =>
    Object.entries(about.problems ?? {}).map(([topic, text]) => html("li", {}, html("b", {}, topic), `: ${text}`)),
  );
  redraw(byId("play"), head.playing, () => (head.playing ? "Pause" : "Play"));
  byId("now").hidden = story.isTrace;
  byId("now").disabled = byId("speed").disabled = head.slot === null;
  Object.assign(byId("seek"), { max: Math.max(frames.length - 1, 0), value: index });
  redraw(byId("clock"), [story.feed, frame?.slot], () => (frame ? story.clock(frame.slot) : ""));

  const width = byId("roads").clientWidth;
  const moment = [story.feed, frame?.slot, width, story.policy];
  const closed = [about.forbidden_cells, about.draining_cells, Object.keys(about.nodes ?? {})];
  const placed = Boolean(frame?.places);
  redraw(byId("roads"), moment, () => (placed ? roads(story, index, width) : []));
  redraw(byId("cells"), [moment, closed], () => (placed ? [] : cells(story, index)));
  redraw(byId("timeline"), moment, () => (placed ? [] : timeline(story, index, width)));
  redraw(byId("figures"), moment, () => figures(story, index));
  drawHandovers(story, frame?.slot ?? -Infinity, head.chosen);
}

function advance(seconds) {
  const { frames } = story;
  if (head.slot === null || !head.playing || !frames.length) return;
  const { slot_s: slotS } = story.about;
  head.slot += (seconds * Number(byId("speed").value)) / slotS;
  const next = frames.find((frame) => frame.slot > head.slot);
  if (next) {
    if ((next.slot - head.slot - 1) * slotS > LONG_GAP_S) head.slot = next.slot;
  } else if (story.isTrace) {
    Object.assign(head, { slot: frames.at(-1).slot, playing: false });
  } else {
    head.slot = null;
  }
}

async function follow() {
  const [feed, count] = [story.feed, story.count];
  connected = await story.update().then(() => true, () => false);
  if (story.feed !== feed) {
    Object.assign(head, { slot: story.isTrace ? story.frames[0].slot : null, playing: true });
  }
  if (story.count !== count) heardAt = performance.now();
  if (!story.isTrace) setTimeout(follow, connected ? POLL_MS : RETRY_MS);
}

function on(id, event, change) {
  byId(id).addEventListener(event, (details) => {
    if (story.frames.length) change(details);
    draw();
  });
}

function choose({ target }) {
  const key = target.closest("tr")?.dataset.key;
  head.chosen = key === head.chosen ? null : key;
}

on("play", "click", () => {
  const [first, last] = [story.frames[0].slot, story.frames.at(-1).slot];
  head.playing = !head.playing;
  head.slot = head.playing && story.isTrace && head.slot >= last ? first : (head.slot ?? last);
});
on("seek", "input", ({ target }) => {
  Object.assign(head, { slot: story.frames[target.valueAsNumber].slot, playing: false });
});
on("now", "click", () => Object.assign(head, { slot: null, playing: true, chosen: null }));
// Not `click`: a busy list is rebuilt between the press and the release.
on("handovers", "pointerdown", choose);
on("handovers", "keydown", (event) => event.key === "Enter" && choose(event));

let tickedAt = performance.now();
setInterval(() => {
  const now = performance.now();
  advance((now - tickedAt) / 1000);
  tickedAt = now;
  if (!document.hidden) draw();
}, TICK_MS);
follow();
