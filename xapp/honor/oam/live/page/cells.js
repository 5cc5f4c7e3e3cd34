// Where nobody knows the positions: each cell with its UEs, and who was on which over time.

import { dot, fixed, html, svg, ueColour } from "./dom.js";

const LISTED_UES = 6;
const WINDOW_S = 30;
const MAX_LINES = 40;

function tile(story, cell, frame, nodes) {
  const { forbidden_cells: forbidden = [], draining_cells: draining = [] } = story.about;
  const [name, node] = nodes.get(cell.id) ?? [];
  const ues = frame?.vehicles.filter((report) => report.cells.includes(cell.id)) ?? [];
  const trouble = [
    node && !node.steered && "not steered",
    (!frame || frame.silent.includes(cell.id)) && "no report",
    forbidden.includes(cell.id) && "forbidden",
    draining.includes(cell.id) && "draining",
  ].filter(Boolean);
  return html(
    "div",
    { class: `cell${trouble.length ? " troubled" : ues.length ? " busy" : ""}` },
    html("h3", {}, `${cell.vap ? "VAP" : "Cell"} ${story.cellName(cell.id)}`, html("em", {}, trouble.join(", "))),
    !story.about.cell_names?.[cell.id] && html("small", {}, cell.id),
    name && html("small", { class: "node" }, name),
    ues.slice(0, LISTED_UES).map((ue) =>
      html(
        "p",
        { class: "ue" },
        dot(ue.id),
        html("span", {}, `UE ${story.ueName(ue.id)}`),
        ue.cells[0] === cell.id && html("small", {}, `${fixed(ue.sinr_db, 0)} dB`),
      ),
    ),
    ues.length > LISTED_UES && html("small", {}, `and ${ues.length - LISTED_UES} more`),
  );
}

export function cells(story, index) {
  const nodes = new Map(
    Object.entries(story.about.nodes ?? {}).flatMap((entry) => entry[1].cells.map((cell) => [cell, entry])),
  );
  const tiles = story.about.cells.map((cell) => tile(story, cell, story.frames[index], nodes));
  return tiles.length ? tiles : [html("p", { class: "note" }, "No cell is known yet.")];
}

export function timeline(story, index, width) {
  const frames = story.recent(index, WINDOW_S);
  const rows = story.about.cells.length;
  if (!frames.length || !rows) return [];
  const rowPx = Math.min(20, 150 / rows);
  const names = story.about.cells.map((cell) => String(story.cellName(cell.id)));
  const namePx = Math.min(7 * Math.max(...names.map((name) => name.length)), width / 3);
  const [left, height, now] = [Math.max(28, namePx + 8), rows * rowPx + 8, frames.at(-1).slot];
  const x = (slot) => width - 8 - (((now - slot) * story.about.slot_s) / WINDOW_S) * (width - left - 8);
  const y = (number) => 4 + (number - 0.5) * rowPx;
  const paths = new Map();
  for (const frame of frames) {
    for (const { id, cells: [cell] } of frame.vehicles) {
      const number = story.number(cell);
      if (typeof number !== "number") continue;
      const path = paths.get(id) ?? { d: `M${x(frame.slot)} ${y(number)}`, number };
      if (path.number !== number) path.d += `H${x(frame.slot)}V${y(number)}`;
      paths.set(id, Object.assign(path, { number, slot: frame.slot }));
    }
  }
  const every = Math.ceil(11 / rowPx);
  const labelled = story.about.cells.map((_, row) => row + 1).filter((number) => number % every === 0);
  const some = paths.size > MAX_LINES ? `; ${MAX_LINES} of ${paths.size} UEs` : "";
  return [
    html("h2", {}, "Serving cell", html("small", {}, `over the last ${WINDOW_S} s${some}`)),
    svg(
      "svg",
      { width, height, role: "img", "aria-label": "Each UE's serving cell over time" },
      labelled.map((number) => [
        svg("line", { class: "grid", x1: left, x2: width, y1: y(number), y2: y(number) }),
        svg("text", { class: "axis", x: left - 6, y: y(number) + 3.5 }, names[number - 1]),
      ]),
      [...paths].slice(-MAX_LINES).map(([id, path]) =>
        svg("path", { class: "track", d: `${path.d}H${x(path.slot)}`, style: { color: ueColour(id) } }, svg("title", {}, `UE ${story.ueName(id)}`)),
      ),
    ),
  ];
}
