// The UE that the user follows: its cells, and what last joined and left them.

import { byId, html, keepInStep, listed, say } from "./dom.js";
import { OUTCOMES } from "./outcomes.js";
import { events, joined, left } from "./story.js";

export const TRAIL_S = 30;

/** The chosen handover while the playhead is on it, else the UE's latest handover or failure. */
export function changeOf(story, index, { vehicle, entry }, side) {
  const { slot } = story.frames[index];
  if (entry?.policy && story.indexAt(entry.slot) === index && entry.slot >= slot) return entry;
  return events(story.recent(index, TRAIL_S), side).findLast((event) => event.id === vehicle);
}

function words(story, index, choice) {
  const { vehicle } = choice;
  if (vehicle == null) return story.about.clusters ? "Choose a vehicle or a handover to see its cluster." : "";
  const names = (cells) => listed(cells.map((cell) => story.cellName(cell)));
  const cells = story.frames[index].vehicles.find(({ id }) => id === vehicle)?.cells;
  const where = !cells ? "no cell" : cells.length > 1 ? `the cluster of ${names(cells)}` : `cell ${names(cells)}`;
  const now = `UE ${story.ueName(vehicle)} is on ${where}.`;
  const change = changeOf(story, index, choice);
  if (!change) return now;
  const when = `At ${story.clock(change.frame?.slot ?? change.slot)}`;
  if (change.failure) return `${now} ${when} it lost its link.`;
  const verbs = change.frame ? ["joined", "left"] : ["join", "leave"];
  const parts = [joined(change), left(change)].flatMap((some, at) => (some.length ? `${verbs[at]} ${names(some)}` : []));
  const what = parts.join(" and ") || `${change.frame ? "took" : "take"} ${names(change.target.slice(0, 1))} as its primary cell`;
  if (change.frame) return `${now} ${when} it ${what}.`;
  return `${now} ${when} the decision was to ${what}. Outcome: ${OUTCOMES[change.outcome].word}.`;
}

export function drawChoice(story, index, choice) {
  const frame = story.frames[index];
  const present = [...(frame?.vehicles ?? []).map(({ id }) => id), ...Object.keys(frame?.places?.vehicles ?? {})];
  const ids = [...new Set(["", ...present, choice.vehicle ?? ""])].sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
  const option = (at) => html("option", { value: ids[at] }, ids[at] ? `UE ${story.ueName(ids[at])}` : "Follow no UE");
  keepInStep(byId("vehicle"), ids, option);
  if (byId("vehicle").value !== (choice.vehicle ?? "")) byId("vehicle").value = choice.vehicle ?? "";
  say("chosen", frame ? words(story, index, choice) : "");
}
