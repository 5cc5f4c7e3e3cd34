// Where nobody knows the positions: each cell with its UEs, and who was on which over time.

import { TRAIL_S, changeOf } from "./choice.js";
import { dot, fixed, html, svg } from "./dom.js";
import * as shapes from "./shapes.js";
import { events, joined, left } from "./story.js";

const LISTED_UES = 6;
const MAX_LINES = 40;

function tile(story, cell, frame, nodes, chosen, change) {
  const { forbidden_cells: forbidden = [], draining_cells: draining = [] } = story.about;
  const [name, node] = nodes.get(cell.id) ?? [];
  const ues = frame?.vehicles.filter((report) => report.cells.includes(cell.id)) ?? [];
  ues.sort((a, b) => (b.id === chosen) - (a.id === chosen));
  const trouble = [
    node && !node.steered && "not steered",
    (!frame || frame.silent.includes(cell.id)) && "no report",
    forbidden.includes(cell.id) && "forbidden",
    draining.includes(cell.id) && "draining",
  ].filter(Boolean);
  const state = trouble.length ? "troubled" : ues.length ? "busy" : null;
  const moved = change && !change.failure && (joined(change).includes(cell.id) ? "+ to here" : left(change).includes(cell.id) && "− from here");
  return html(
    "div",
    { class: `cell ${state ?? ""}`, "data-shape": state && `cell-${state}` },
    html("h3", {}, `${cell.vap ? "VAP" : "Cell"} ${story.cellName(cell.id)}`, html("em", {}, trouble.join(", "))),
    !story.about.cell_names?.[cell.id] && html("small", {}, cell.id),
    name && html("small", { class: "node" }, name),
    ues.slice(0, LISTED_UES).map((ue) =>
      html(
        "p",
        { class: ue.id === chosen ? "ue chosen" : "ue", "data-ue": ue.id, "data-shape": ue.id === chosen ? "chosen" : null },
        dot(ue.id),
        html("span", {}, `UE ${story.ueName(ue.id)}`),
        ue.cells[0] === cell.id && html("small", {}, `${fixed(ue.level_db, 0)} dB`),
      ),
    ),
    ues.length > LISTED_UES && html("small", {}, `and ${ues.length - LISTED_UES} more`),
    moved && html("b", { class: "moved" }, moved),
  );
}

export function cells(story, index, choice) {
  const frame = story.frames[index];
  const nodes = new Map(
    Object.entries(story.about.nodes ?? {}).flatMap((entry) => entry[1].cells.map((cell) => [cell, entry])),
  );
  const change = frame && choice.vehicle != null && changeOf(story, index, choice);
  const tiles = story.about.cells.map((cell) => tile(story, cell, frame, nodes, choice.vehicle, change));
  return tiles.length ? tiles : [html("p", { class: "note" }, "No cell is known yet.")];
}

export function timeline(story, index, width, { vehicle: chosen }) {
  const frames = story.recent(index, TRAIL_S);
  const rows = new Map(story.about.cells.map((cell, row) => [cell.id, row]));
  if (!frames.length || !rows.size) return [];
  const rowPx = Math.min(20, 150 / rows.size);
  const names = story.about.cells.map((cell) => story.cellName(cell.id));
  const namePx = Math.min(7 * Math.max(...names.map((name) => name.length)), width / 3);
  const [start, height, now] = [Math.max(28, namePx + 8), rows.size * rowPx + 8, frames.at(-1).slot];
  const x = (slot) => width - 8 - (((now - slot) * story.about.slot_s) / TRAIL_S) * (width - start - 8);
  const y = (row) => 4 + (row + 0.5) * rowPx;
  const paths = new Map();
  for (const frame of frames) {
    for (const { id, cells: [cell] } of frame.vehicles) {
      const row = rows.get(cell);
      if (row == null) continue;
      const path = paths.get(id) ?? { d: `M${x(frame.slot)} ${y(row)}`, row };
      if (path.row !== row) path.d += `H${x(frame.slot)}V${y(row)}`;
      paths.set(id, Object.assign(path, { row, slot: frame.slot }));
    }
  }
  const every = Math.ceil(11 / rowPx);
  const some = paths.size > MAX_LINES ? `; ${MAX_LINES} of ${paths.size} UEs` : "";
  const shown = [...paths].sort(([a], [b]) => (a === chosen) - (b === chosen)).slice(-MAX_LINES);
  const look = (id) => (!paths.has(chosen) ? "" : id === chosen ? "strong" : "faint");
  return [
    html("h2", {}, "Serving cell", html("small", {}, `over the last ${TRAIL_S} s${some}`)),
    svg(
      "svg",
      { width, height, role: "img", "aria-label": "Each UE's serving cell over time" },
      names.map((name, row) => (row + 1) % every === 0 && [
        svg("line", { class: "grid", x1: start, x2: width, y1: y(row), y2: y(row) }),
        svg("text", { class: "axis", x: start - 6, y: y(row) + 3.5 }, name),
      ]),
      shown.map(([id, path]) => shapes.track(`${path.d}H${x(path.slot)}`, id, look(id), `UE ${story.ueName(id)}`)),
      events(frames).filter((event) => event.failure && rows.has(event.source[0])).map(({ id, frame, source }) =>
        shapes.failure([x(frame.slot), y(rows.get(source[0]))], `UE ${story.ueName(id)} lost its link`)),
    ),
  ];
}
