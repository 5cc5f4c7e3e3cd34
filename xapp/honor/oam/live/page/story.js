// What the page has been told so far. It only ever sends GET.

const KEPT_FRAMES = 3000;
const KEPT_REPORTS = 100000;
const KEPT_HANDOVERS = 2000;
const TIMEOUT_MS = 60000;

export class Story {
  feed = "";
  count = 0;
  about = null;
  frames = [];
  handovers = new Map();
  #numbers = new Map();

  get isTrace() {
    return this.about?.source === "trace";
  }

  async update() {
    const query = new URLSearchParams({ feed: this.feed, count: this.count });
    const response = await fetch(`feed?${query}`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const answer = await response.json();
    if (answer.feed !== this.feed) [this.frames, this.handovers] = [[], new Map()];
    Object.assign(this, { feed: answer.feed, count: answer.count, about: answer.about });
    this.#numbers = new Map(answer.about.cells.map((cell, index) => [cell.id, index + 1]));
    this.frames = this.frames.concat(answer.frames);
    for (const entry of answer.handovers) {
      const key = `${entry.slot} ${entry.vehicle}`;
      // What the reports alone showed does not replace what the xApp has explained.
      if (entry.outcome !== "observed" || !this.handovers.has(key)) this.handovers.set(key, { ...entry, key });
    }
    if (!this.isTrace) this.#forgetOldest();
  }

  #forgetOldest() {
    const vehicles = this.frames.at(-1)?.vehicles.length || 1;
    this.frames = this.frames.slice(-Math.min(KEPT_FRAMES, Math.ceil(KEPT_REPORTS / vehicles)));
    for (const key of this.handovers.keys()) {
      if (this.handovers.size <= KEPT_HANDOVERS) break;
      this.handovers.delete(key);
    }
  }

  /** The index of the last frame at or before `slot`, else 0. */
  indexAt(slot) {
    return Math.max(this.frames.findLastIndex((frame) => frame.slot <= slot), 0);
  }

  /** The frames of the last `seconds`, up to and with the one at `index`. */
  recent(index, seconds) {
    if (!this.frames.length) return [];
    const oldest = this.frames[index].slot - seconds / this.about.slot_s;
    return this.frames.slice(this.indexAt(oldest), index + 1).filter((f) => f.slot >= oldest);
  }

  /** A cell's place on the road, from 1. One that is not on it keeps its id. */
  number(cell) {
    return this.#numbers.get(cell) ?? cell;
  }

  /** What the imported log calls a cell, or else its place on the road. */
  cellName(cell) {
    return this.about.cell_names?.[cell] ?? this.number(cell);
  }

  ueName(id) {
    return this.about.vehicle_names?.[id] ?? id;
  }

  clock(slot) {
    const tenths = Math.max(Math.round((slot - this.about.first_slot) * this.about.slot_s * 10), 0);
    const seconds = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
    return `${Math.floor(tenths / 600)}:${seconds}`;
  }

  get policy() {
    if (this.about.decide_only) return "the RAN";
    return this.about.live?.policy ?? (this.isTrace ? "as logged" : "the xApp");
  }
}

/** Each change of a vehicle's cells within `frames`, which `side` reads. */
export function moves(frames, side = (frame) => frame) {
  const last = new Map();
  return frames.flatMap((frame) =>
    (side(frame)?.vehicles ?? []).flatMap(({ id, cells }) => {
      const before = last.get(id) ?? cells;
      last.set(id, cells);
      return String(before) === String(cells) ? [] : [{ id, before, cells, frame }];
    }),
  );
}
