// Each thing that a picture draws, and the key, which draws it with the same function.

import { html, svg, ueColour } from "./dom.js";

const shape = (name, attributes, ...children) => svg("g", { "data-shape": name, ...attributes }, ...children);
const at = ([x, y]) => `translate(${x} ${y})`;
const coloured = (id) => ({ color: ueColour(id) });
const line = ([x1, y1], [x2, y2]) => svg("line", { x1, y1, x2, y2 });
const titled = (title) => title && svg("title", {}, title);

/** `state` is "busy", "idle" or "silent". The label stands `labelY` below the centre. */
export const mast = (place, state, label, labelY, title) =>
  shape(`mast-${state}`, { class: `station rsu ${state}`, transform: at(place) }, titled(title),
    svg("path", { d: "M0 -8L7 7H-7Z" }), svg("text", { y: labelY }, label));

export const vap = (place, state, label, title) =>
  shape("vap", { class: `station vap ${state}`, transform: at(place) }, titled(title),
    svg("path", { d: "M-14 0L0 -9L14 0L0 9Z" }), svg("text", { y: 3 }, label));

const ray = (degrees, radius) => [radius * Math.sin((degrees * Math.PI) / 180), -radius * Math.cos((degrees * Math.PI) / 180)];

export const sectorTip = ([x, y], azimuthDeg) => [x + ray(azimuthDeg, 14)[0], y + ray(azimuthDeg, 14)[1]];

export function sector(place, azimuthDeg, state, label, title) {
  const [x, y] = ray(azimuthDeg, 24);
  return shape(`sector-${state}`, { class: `station sector ${state}`, transform: at(place) }, titled(title),
    svg("path", { d: `M0 0L${ray(azimuthDeg - 32, 15)}A15 15 0 0 1 ${ray(azimuthDeg + 32, 15)}Z` }),
    svg("text", { x, y: y + 3.5 }, label));
}

/** Without a label it is small, as on a map. */
export function car(place, id, served, label, title) {
  const [width, height] = label ? [24, 13] : [7, 7];
  return shape(served ? "car" : "car-unserved",
    { class: served ? "car" : "car waiting", transform: at(place), style: coloured(id), "data-ue": id },
    titled(title), svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: label ? 5 : 1.5 }), svg("text", { y: 3.5 }, label));
}

/** `look` is "", "strong" or "faint". */
export const link = (from, to, id, look = "") => shape("link", { class: `beam ${look}`, style: coloured(id) }, line(from, to));

export const mark = ([cx, cy], id, opacity = 1) =>
  shape("handover", { class: "mark", opacity, style: coloured(id) }, svg("circle", { cx, cy, r: 2.6 }));

export const failure = (place, title) =>
  shape("failure", { class: "failure", transform: at(place) }, titled(title), svg("path", { d: "M-4 -4L4 4M-4 4L4 -4" }));

export const halo = (place, rx = 17, ry = 11) =>
  shape("chosen", { class: "halo", transform: at(place) }, svg("ellipse", { rx, ry }));

/** `kind` is "joined" or "left". The sign stands on the line from the cell to the car. */
export function change(kind, from, to) {
  const near = Math.min(0.5, 20 / (Math.hypot(to[0] - from[0], to[1] - from[1]) || 1));
  const sign = from.map((value, axis) => value + (to[axis] - value) * near);
  return shape(kind, { class: `changed ${kind}` }, line(from, to),
    svg("g", { transform: at(sign) }, svg("circle", { r: 6 }), svg("path", { d: kind === "joined" ? "M-3.5 0h7M0 -3.5v7" : "M-3.5 0h7" })));
}

export const track = (d, id, look = "", title = "") =>
  shape("track", { class: `track ${look}`, style: coloured(id) }, titled(title), svg("path", { d }));

/** Under the slider: a stroke at each of `xs`, or a wedge for those that went wrong. */
export const ticks = (xs, bad) =>
  shape(bad ? "tick-bad" : "tick", { class: bad ? "tick bad" : "tick" },
    svg("path", { d: xs.map((x) => (bad ? `M${x} 3l3 6h-6Z` : `M${x} 0v5`)).join("") }));

const C = [15, 9];
const ENDS = [[1, 9], [29, 9]];
const sample = (name) => shape(`cell-${name}`, { class: `sample ${name}` }, svg("rect", { x: 3, y: 2, width: 24, height: 14, rx: 3 }));
const KEY = {
  "mast-busy": [() => mast(C, "busy"), "roadside unit (RSU) in use"],
  "mast-idle": [() => mast(C, "idle"), "idle RSU"],
  "mast-silent": [() => mast(C, "silent"), "RSU that sends no report"],
  vap: [() => vap(C, "idle", "V"), "vehicle access point (VAP), dark when in use"],
  "sector-busy": [() => sector([8, 9], 90, "busy"), "sector in use, facing as its antenna does"],
  "sector-idle": [() => sector([8, 9], 90, "idle"), "idle sector"],
  "sector-silent": [() => sector([8, 9], 90, "silent"), "sector that sends no report"],
  "cell-busy": [() => sample("busy"), "cell, with its UEs and their signal level"],
  "cell-troubled": [() => sample("troubled"), "cell with a problem, which it names"],
  car: [(small) => car(C, "1", true, small ? "" : "1"), "vehicle (UE), each in its own colour"],
  "car-unserved": [(small) => car(C, "1", false, small ? "" : "1"), "vehicle on no cell"],
  link: [() => link(...ENDS, "1"), "link to a serving cell"],
  track: [() => track("M1 14H15V4H29", "1"), "one UE, in its own colour; a step is a handover"],
  handover: [() => mark(C, "1"), "handover in the last 30 s"],
  failure: [() => failure(C), "lost link in the last 30 s"],
  chosen: [() => halo(C, 12, 7), "the chosen vehicle"],
  joined: [() => change("joined", ...ENDS), "cell that it joins"],
  left: [() => change("left", ...ENDS), "cell that it leaves"],
  tick: [() => ticks([9, 15, 21], false), "handovers, under the slider"],
  "tick-bad": [() => ticks([15], true), "one not made, or a lost link"],
};

/** Names every shape in `names`. */
export const key = (names, smallCars) =>
  Object.entries(KEY).filter(([name]) => names.includes(name)).map(([name, [draw, words]]) =>
    html("li", { "data-names": name }, svg("svg", { width: 30, height: 18, "aria-hidden": "true" }, draw(smallCars)), words));
