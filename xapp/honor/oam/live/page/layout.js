// Where things stand in the picture: on a straight road whose width is stretched, or on a map.

const ROAD_HEIGHT = 156;
const ROAD_HALF = 41;
const MAST_OFFSET = 54;
const EDGE = 34;
const MIN_PX_PER_RSU = 16;
const MIN_PX_PER_SITE = 90;
const WIDEST_ROAD_M = 100;
const MAP_HEIGHTS = [150, 340];
const ROUTE_GRID_M = 25;
const MAX_ROUTE_POINTS = 5000;
const STEPS = [0, -1, 1, -2, 2, -3, 3, -4, 4];

let known = { feed: null };

const widened = ([low, high], values) => [Math.min(low, ...values), Math.max(high, ...values)];

/** The principal axis of `places`, in radians from east. */
function longAxis(places) {
  const sum = (term) => places.reduce((total, place) => total + term(place), 0);
  const [midX, midY] = [0, 1].map((axis) => sum((place) => place[axis]) / places.length);
  return Math.atan2(2 * sum(([x, y]) => (x - midX) * (y - midY)), sum(([x, y]) => (x - midX) ** 2 - (y - midY) ** 2)) / 2;
}

const turned = ([x, y], by) => [x * Math.cos(by) + y * Math.sin(by), y * Math.cos(by) - x * Math.sin(by)];

/** The extent only grows, so that the picture stands still. */
function extent(story, masts, hasSectors) {
  if (known.feed !== story.feed) {
    const [none, turn] = [[Infinity, -Infinity], hasSectors ? longAxis(masts) : 0];
    const [x, y] = [0, 1].map((axis) => widened(none, masts.map((place) => turned(place, turn)[axis])));
    known = { feed: story.feed, slot: -Infinity, turn, x, y, route: new Map() };
  }
  for (const { slot, places } of story.frames.filter((frame) => frame.slot > known.slot)) {
    const cars = Object.values(places.vehicles);
    const [x, y] = [known.x, known.y].map((range, axis) => widened(range, cars.map((place) => turned(place, known.turn)[axis])));
    Object.assign(known, { slot, x, y });
    for (const place of known.route.size < MAX_ROUTE_POINTS ? cars : []) {
      const square = String(place.map((metres) => Math.round(metres / ROUTE_GRID_M)));
      if (!known.route.has(square)) known.route.set(square, place);
    }
  }
  return known;
}

function road({ x: [west, east], y: [south, north] }, availablePx, masts) {
  const width = Math.max(availablePx, masts.length * MIN_PX_PER_RSU);
  const margin = (east - west) / Math.max(masts.length, 1) / 4;
  const pxPerM = (width - EDGE) / (east - west + 2 * margin || 1);
  const along = (x) => EDGE / 2 + (x - west + margin) * pxPerM;
  const across = (y) => (2 * (y - (south + north) / 2)) / (north - south || 1);
  const middle = ROAD_HEIGHT / 2;
  const lane = (y) => middle - Math.max(Math.min(across(y) * MAST_OFFSET, ROAD_HALF - 9), 9 - ROAD_HALF);
  return {
    isMap: false, width, height: ROAD_HEIGHT, pxPerM,
    band: [middle - ROAD_HALF, middle + ROAD_HALF],
    point: ([x, y]) => [along(x), lane(y)],
    mastPoint: ([x, y]) => [along(x), middle + (across(y) > 0 ? -MAST_OFFSET : MAST_OFFSET)],
  };
}

/** To scale, and turned so that the sites run from left to right. */
function map({ x: [first, last], y: [low, high], turn, route }, availablePx, masts) {
  const sites = new Set(masts.map(String)).size;
  const wantedPx = Math.max(availablePx, Math.min(sites * MIN_PX_PER_SITE, 4000));
  const pxPerM = Math.min((wantedPx - 2 * EDGE) / (last - first || 1), (MAP_HEIGHTS[1] - 2 * EDGE) / (high - low || 1));
  const width = Math.max(availablePx, Math.floor((last - first) * pxPerM + 2 * EDGE));
  const height = Math.max(MAP_HEIGHTS[0], (high - low) * pxPerM + 2 * EDGE);
  const point = (place) => {
    const [x, y] = turned(place, turn);
    return [width / 2 + (x - (first + last) / 2) * pxPerM, height / 2 - (y - (low + high) / 2) * pxPerM];
  };
  const northDeg = (turn * 180) / Math.PI;
  return { isMap: true, northDeg, width, height, pxPerM, point, mastPoint: point, route: [...route.values()].map(point) };
}

export function layout(story, frame, availablePx) {
  const masts = story.about.cells.filter((cell) => !cell.vap).map(({ id }) => frame.places.cells[id]).filter(Boolean);
  const hasSectors = Object.values(story.about.azimuth_deg).some((degrees) => degrees != null);
  const area = extent(story, masts, hasSectors);
  return (hasSectors || area.y[1] - area.y[0] > WIDEST_ROAD_M ? map : road)(area, availablePx, masts);
}

/** Moves each of `points` to the nearest free place: first across the road, then along it. */
export function spread(points, [width, height], { band: [top, bottom], width: right }) {
  const placed = [];
  const isFree = ([x, y]) =>
    y - height / 2 >= top && y + height / 2 <= bottom && x >= width / 2 && x <= right - width / 2 &&
    placed.every(([otherX, otherY]) => Math.abs(x - otherX) >= width - 0.01 || Math.abs(y - otherY) >= height - 0.01);
  const nearest = ([x, y]) => {
    for (const along of STEPS) {
      const free = STEPS.map((across) => [x + along * width, y + across * height]).find(isFree);
      if (free) return free;
    }
    return [x, y];
  };
  for (const point of points) placed.push(nearest(point));
  return placed;
}
