// The network from above, with cells, vehicles and links. Only a test bed knows the positions.

import { TRAIL_S, changeOf } from "./choice.js";
import { fixed, html, redraw, keepInStep, svg } from "./dom.js";
import { layout, spread } from "./layout.js";
import * as shapes from "./shapes.js";
import { events, joined, left } from "./story.js";

const SCALES_M = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000];
const CAR_BOX = [29, 16];

/** Where each cell and vehicle is drawn. VAPs drive in the same lanes as the vehicles. */
function positions(story, { places }, view) {
  const placed = story.about.cells.filter(({ id }) => places.cells[id]);
  const vaps = placed.filter((cell) => cell.vap).map(({ id }) => [id, places.cells[id]]);
  const moving = [...Object.entries(places.vehicles), ...vaps];
  const exact = moving.map(([, place]) => view.point(place));
  const points = view.isMap ? exact : spread(exact, CAR_BOX, view);
  return new Map([
    ...placed.map(({ id }) => [id, view.mastPoint(places.cells[id])]),
    ...moving.map(([id], at) => [id, points[at]]),
  ]);
}

function ground({ isMap, route, band: [top, bottom] = [], width }) {
  if (isMap) return svg("path", { class: "route", d: route.map(([x, y]) => `M${x.toFixed(1)} ${y.toFixed(1)}h0`).join("") });
  const middle = (top + bottom) / 2;
  return [
    svg("rect", { class: "asphalt", y: top, width, height: bottom - top, rx: 4 }),
    svg("line", { class: "median", x1: 0, x2: width, y1: middle, y2: middle }),
  ];
}

function drawSide(story, index, view, at, side, choice) {
  const frame = story.frames[index];
  const azimuth = (cell) => {
    const degrees = story.about.azimuth_deg[cell];
    return degrees == null ? null : degrees + view.northDeg;
  };
  const antenna = (cell) => (azimuth(cell) == null ? at.get(cell) : shapes.sectorTip(at.get(cell), azimuth(cell)));
  const drawn = (cells) => cells.filter((cell) => at.has(cell));
  const reports = new Map(side(frame).vehicles.map((report) => [report.id, report]));
  const busy = new Set([...reports.values()].flatMap((report) => report.cells));
  const chosenAt = at.get(choice.vehicle);
  const change = chosenAt && changeOf(story, index, choice, side);

  const station = ({ id, vap }) => {
    const state = frame.silent.includes(id) ? "silent" : busy.has(id) ? "busy" : "idle";
    const [place, name] = [at.get(id), story.cellName(id)];
    if (vap) return shapes.vap(place, state, name, `VAP ${name}: ${id}`);
    if (azimuth(id) != null) return shapes.sector(place, azimuth(id), state, name, `Sector ${name}: ${id}`);
    return shapes.mast(place, state, name, place[1] < view.height / 2 ? -12 : 19, `RSU ${name}: ${id}`);
  };
  const car = (id) => {
    const report = reports.get(id);
    const link = report ? `level ${fixed(report.level_db, 1)} dB` : "on no cell";
    return shapes.car(at.get(id), id, Boolean(report), view.isMap ? "" : id.slice(-3), `UE ${id}: ${link}`);
  };
  // Several clusters at once cannot be told apart, so they stay faint until one is chosen.
  const look = (id) => (id === choice.vehicle ? "strong" : chosenAt || story.about.clusters ? "faint" : "");
  const past = events(story.recent(index, TRAIL_S), side).filter((event) => event.frame.places.vehicles[event.id]);
  const where = (event) => view.point(event.frame.places.vehicles[event.id]);
  const fading = (event) => 0.9 - (0.7 * (frame.slot - event.frame.slot) * story.about.slot_s) / TRAIL_S;
  return svg(
    "svg",
    { width: view.width, height: view.height, role: "img", "aria-label": view.isMap ? "The map" : "The road" },
    ground(view),
    // A map has too many vehicles to mark the handovers of all.
    past.filter((event) => !event.failure && (!view.isMap || event.id === choice.vehicle)).map((event) => shapes.mark(where(event), event.id, fading(event))),
    [...reports.values()].filter(({ id }) => at.has(id)).map(({ id, cells }) =>
      drawn(cells).map((cell) => shapes.link(antenna(cell), at.get(id), id, look(id)))),
    change && !change.failure && [
      ...drawn(left(change)).map((cell) => shapes.change("left", antenna(cell), chosenAt)),
      ...drawn(joined(change)).map((cell) => shapes.change("joined", antenna(cell), chosenAt)),
    ],
    story.about.cells.filter(({ id }) => at.has(id)).map(station),
    Object.keys(frame.places.vehicles).map(car),
    past.filter((event) => event.failure).map((event) =>
      shapes.failure(where(event), `UE ${event.id} lost its link at ${story.clock(event.frame.slot)}`)),
    chosenAt && (view.isMap ? shapes.halo(chosenAt, 10, 10) : shapes.halo(chosenAt)),
  );
}

function scale({ isMap, northDeg, pxPerM }) {
  const metres = SCALES_M.findLast((length) => length * pxPerM <= 120) ?? SCALES_M[0];
  const words = isMap
    ? ["Grey is where vehicles have driven. North: ", html("b", { class: "north", style: { rotate: `${northDeg}deg` } }, "↑")]
    : "The road's width is not to scale, and vehicles step aside to stay visible.";
  return html("small", { class: "legend" }, words, html("span", {}, html("i", { class: "scale", style: { width: `${metres * pxPerM}px` } }), `${metres} m`));
}

/** Draws the steered network into `parent`, and below it the paired run. */
export function drawNetworks(parent, story, index, choice) {
  const frame = story.frames[index];
  const view = layout(story, frame, parent.clientWidth);
  const at = positions(story, frame, view);
  const sides = [["ours", story.policy, "over E2", (one) => one]];
  if (frame.baseline?.vehicles) {
    sides.push(["theirs", story.about.baseline.policy, "on the same traffic and channel", (one) => one.baseline]);
  }
  parent.classList.toggle("map", view.isMap);
  const nodes = keepInStep(parent, sides.map(([name]) => name), () => html("div", {}, html("h2"), html("div")));
  sides.forEach(([name, policy, where, side], number) => {
    const [title, picture] = nodes[number].children;
    title.style.width = `${parent.clientWidth}px`;
    redraw(title, [policy, view.pxPerM, view.isMap], () => [html("b", { class: name }, policy), html("small", {}, where), !number && scale(view)]);
    // A chosen handover belongs to the steered network alone.
    picture.replaceChildren(drawSide(story, index, view, at, side, number ? { vehicle: choice.vehicle } : choice));
  });
}
