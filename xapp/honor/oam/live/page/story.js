// What the page has been told so far. It only ever sends GET.

const KEPT_FRAMES = 3000;
const KEPT_REPORTS = 100000;
const KEPT_HANDOVERS = 2000;
const TIMEOUT_MS = 60000;

export class Story {
  feed = "";
  count = 0;
  listing = "";
  revision = 0;
  total = 0;
  about = null;
  frames = [];
  /** The newest first. */
  handovers = [];
  #entries = new Map();
  #names = new Map();

  get isTrace() {
    return this.about?.source === "trace";
  }

  /** No further frame will come. */
  get isWhole() {
    return this.isTrace || this.about?.state === "finished";
  }

  async update() {
    const query = new URLSearchParams({ feed: this.feed, count: this.count, listing: this.listing, revision: this.revision });
    const response = await fetch(`feed?${query}`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const { frames, handovers, feed, count, listing, revision, total, about } = await response.json();
    if (feed !== this.feed) this.frames = [];
    if (listing !== this.listing) [this.#entries, this.handovers] = [new Map(), []];
    Object.assign(this, { feed, count, listing, revision, total, about, frames: this.frames.concat(frames) });
    const named = (vap, prefix) =>
      about.cells.filter((cell) => cell.vap === vap).map((cell, index) => [cell.id, `${prefix}${index + 1}`]);
    this.#names = new Map([...named(false, ""), ...named(true, "V"), ...Object.entries(about.cell_names ?? {})]);
    for (const entry of handovers) this.#entries.set(entry.key, entry);
    if (handovers.length) this.handovers = [...this.#entries.values()].reverse().sort((a, b) => b.slot - a.slot);
    if (!this.isTrace) this.#forgetOldest();
  }

  #forgetOldest() {
    const vehicles = this.frames.at(-1)?.vehicles.length || 1;
    this.frames = this.frames.slice(-Math.min(KEPT_FRAMES, Math.ceil(KEPT_REPORTS / vehicles)));
    for (const { key } of this.handovers.splice(KEPT_HANDOVERS)) this.#entries.delete(key);
  }

  entry(key) {
    return this.#entries.get(key);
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

  /** What an imported log calls a cell, or else its place on the road. Any other keeps its id. */
  cellName(cell) {
    return this.#names.get(cell) ?? cell;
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
    return this.about.live?.policy ?? (this.isTrace ? "the logged network" : "the xApp");
  }
}

/** The handovers and failures within `frames`, on the side that `side` reads. */
export const events = (frames, side = (frame) => frame) =>
  frames.flatMap((frame) => (side(frame)?.events ?? []).map((event) => ({ ...event, frame })));

export const joined = ({ source, target }) => target.filter((cell) => !source.includes(cell));

export const left = ({ source, target }) => source.filter((cell) => !target.includes(cell));
