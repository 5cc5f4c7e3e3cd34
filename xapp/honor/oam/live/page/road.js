// The road from above, with RSUs, vehicles and beams. Only a test bed knows the positions.

import { fixed, html, svg, ueColour } from "./dom.js";
import { moves } from "./story.js";

const HEIGHT = 136;
const EDGE = 24;
const MIN_PX_PER_CELL = 32;
const FLASH_S = 1.2;
const TRAIL_S = 30;
const SCALES_M = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000];

let known = { feed: null };

/** The extent only grows, so that the picture stands still. */
function extent(story, frame) {
  if (known.feed !== story.feed) known = { feed: story.feed, x: [], y: [], lanes: [] };
  const range = (old, values) => {
    const all = [...old, ...values];
    return all.length ? [Math.min(...all), Math.max(...all)] : [];
  };
  const fixedCells = story.about.cells.filter((cell) => !cell.vap);
  const masts = fixedCells.map((cell) => frame.places.cells[cell.id]).filter(Boolean);
  const cars = Object.values(frame.places.vehicles);
  const [first, last] = range([], masts.map(([x]) => x));
  const margin = (last - first) / Math.max(masts.length - 1, 1) / 2 || 100;
  const ends = masts.length ? [first - margin, last + margin] : [];
  known.x = range(known.x, [...ends, ...cars.map(([x]) => x)]);
  known.y = range(known.y, [...masts, ...cars].map(([, y]) => y));
  known.lanes = range(known.lanes, cars.map(([, y]) => y));
  return known;
}

function projection(story, frame, width) {
  const { x: [left = 0, right = 1], y: [low = 0, high = 0], lanes } = extent(story, frame);
  const pxPerM = (width - 2 * EDGE) / (right - left || 1);
  const across = (y) => HEIGHT / 2 - (y - (low + high) / 2) * ((HEIGHT - 44) / (high - low || 1));
  const point = (place) => place && [EDGE + (place[0] - left) * pxPerM, across(place[1])];
  // A road that runs between its RSUs is drawn whole before both of its sides have had a vehicle.
  const offsets = lanes.map((y) => Math.abs(across(y) - HEIGHT / 2));
  const between = Math.max(0, ...offsets) < 32;
  const half = Math.max(16, ...offsets) + 8;
  const band = between ? [HEIGHT / 2 - half, HEIGHT / 2 + half] : [across(lanes[1]) - 8, across(lanes[0]) + 8];
  return { point, band, pxPerM, width };
}

function beam([x, y], [toX, toY], id) {
  const length = Math.hypot(toX - x, toY - y) || 1;
  const [sideX, sideY] = [((y - toY) / length) * 6, ((toX - x) / length) * 6];
  const points = [x, y, toX + sideX, toY + sideY, toX - sideX, toY - sideY].join(" ");
  return svg("polygon", { class: "beam", points, style: { color: ueColour(id) } });
}

const line = ([x1, y1], [x2, y2], attributes) => svg("line", { x1, y1, x2, y2, ...attributes });

function mast(story, cell, [x, y], frame, busy) {
  const state = frame.silent.includes(cell.id) ? "silent" : busy.has(cell.id) ? "busy" : "";
  return svg(
    "g",
    { class: `rsu ${state}`, transform: `translate(${x} ${y})` },
    svg("title", {}, `${cell.vap ? "Vehicle access point" : "RSU"} ${cell.id}`),
    svg("rect", { x: -10, y: -9, width: 20, height: 18, rx: cell.vap ? 9 : 3 }),
    svg("text", { y: 4 }, story.number(cell.id)),
  );
}

function car(id, [x, y], report) {
  const link = report ? `SINR ${fixed(report.sinr_db, 1)} dB` : "on no RSU";
  return svg(
    "g",
    { class: report ? "car" : "car waiting", transform: `translate(${x} ${y})`, style: { color: ueColour(id) } },
    svg("title", {}, `UE ${id}: ${link}`),
    svg("rect", { x: -12, y: -6.5, width: 24, height: 13, rx: 5 }),
    svg("text", { y: 3.5 }, id.slice(-3)),
  );
}

function drawRoad(story, index, view, side) {
  const frame = story.frames[index];
  const { point, band: [top, bottom], width } = view;
  const cellAt = (cell) => point(frame.places.cells[cell]);
  const carAt = (id) => point(frame.places.vehicles[id]);
  const reports = new Map(side(frame).vehicles.map((report) => [report.id, report]));
  const busy = new Set([...reports.values()].flatMap((report) => report.cells));
  const age = (move) => (frame.slot - move.frame.slot) * story.about.slot_s;
  const trail = moves(story.recent(index, TRAIL_S), side).filter((m) => m.frame.places.vehicles[m.id]);
  const latest = new Map(trail.map((move) => [move.id, move]));
  const flashes = [...latest.values()].filter((move) => age(move) < FLASH_S && carAt(move.id));
  return svg(
    "svg",
    { width, height: HEIGHT, role: "img", "aria-label": "The road" },
    svg("rect", { class: "asphalt", y: top, width, height: bottom - top, rx: 4 }),
    line([0, (top + bottom) / 2], [width, (top + bottom) / 2], { class: "median" }),
    trail.map((move) => {
      const [cx, cy] = point(move.frame.places.vehicles[move.id]);
      const opacity = 0.9 - (0.7 * age(move)) / TRAIL_S;
      return svg("circle", { class: "mark", cx, cy, r: 2.6, opacity, style: { color: ueColour(move.id) } });
    }),
    flashes.map((move) => {
      const [[cx, cy], done] = [carAt(move.id), age(move) / FLASH_S];
      const look = { class: "flash", opacity: 1 - done, style: { color: ueColour(move.id) } };
      const left = move.before.filter((cell) => !move.cells.includes(cell) && cellAt(cell));
      return svg("g", look, left.map((cell) => line(cellAt(cell), [cx, cy])), svg("circle", { cx, cy, r: 14 + 10 * done }));
    }),
    [...reports.values()].filter(({ id }) => carAt(id)).map(({ id, cells }) =>
      cells.filter(cellAt).map((cell) => beam(cellAt(cell), carAt(id), id)),
    ),
    story.about.cells.filter(({ id }) => cellAt(id)).map((cell) => mast(story, cell, cellAt(cell.id), frame, busy)),
    Object.keys(frame.places.vehicles).map((id) => car(id, carAt(id), reports.get(id))),
  );
}

export function roads(story, index, availablePx) {
  const frame = story.frames[index];
  const width = Math.max(availablePx, story.about.cells.length * MIN_PX_PER_CELL);
  const view = projection(story, frame, width);
  const scaleM = SCALES_M.findLast((metres) => metres * view.pxPerM <= 120) ?? SCALES_M[0];
  const legend = html(
    "small",
    { class: "legend" },
    `Dots mark the last ${TRAIL_S} s of handovers. The road's width is not to scale.`,
    html("i", { class: "scale", style: { width: `${scaleM * view.pxPerM}px` } }),
    `${scaleM} m`,
  );
  const shown = [
    html("h2", {}, html("b", { class: "ours" }, story.policy), html("small", {}, "over E2"), legend),
    drawRoad(story, index, view, (one) => one),
  ];
  if (frame.baseline?.vehicles) {
    const name = html("b", { class: "theirs" }, story.about.baseline.policy);
    shown.push(
      html("h2", {}, name, html("small", {}, "on the same traffic and channel")),
      drawRoad(story, index, view, (one) => one.baseline),
    );
  }
  return shown;
}
