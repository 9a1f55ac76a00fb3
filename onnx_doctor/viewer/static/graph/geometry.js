// Rectangles, and the course of an edge between boxes that may have been dragged.

const CLEARANCE = 12;
export const ARROW = 5;

/** @param {Rect} a @param {Rect} b */
export function overlap(a, b) {
  return a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height;
}

/** @param {Rect} rect @param {number} margin @returns {Rect} */
export function grown({ x, y, width, height }, margin) {
  return { x: x - margin, y: y - margin, width: width + 2 * margin, height: height + 2 * margin };
}

/** @param {Point} a @param {Point} b @returns {Rect} */
export function between(a, b) {
  const [width, height] = [Math.abs(a.x - b.x), Math.abs(a.y - b.y)];
  return { x: Math.min(a.x, b.x), y: Math.min(a.y, b.y), width, height };
}

/** Around boxes with their labels, and the lanes of edges. @param {Box[]} boxes @param {Edge[]} edges */
export function bounds(boxes, edges = []) {
  if (!boxes.length) return { x: 0, y: 0, width: 0, height: 0 };
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const box of boxes) {
    left = Math.min(left, box.x);
    top = Math.min(top, box.y);
    right = Math.max(right, box.x + box.width);
    bottom = Math.max(bottom, box.y + box.height + box.tail);
  }
  for (const edge of edges) {
    const x = laneOf(edge)?.x ?? left;
    left = Math.min(left, x);
    right = Math.max(right, x);
  }
  return between({ x: left, y: top }, { x: right, y: bottom });
}

/** @param {Box} a @param {Box} b */
export function inReadingOrder(a, b) {
  return a.home.y - b.home.y || a.home.x - b.home.x;
}

/** The lane moves with two ends that moved alike. Otherwise, what is still between them is used. @param {Edge} edge */
function laneOf({ from, to, lane }) {
  if (!lane) return null;
  const [dx, dy] = [from.x - from.home.x, from.y - from.home.y];
  if (Math.abs(to.x - to.home.x - dx) + Math.abs(to.y - to.home.y - dy) < 0.01) {
    return dx || dy ? { x: lane.x + dx, top: lane.top + dy, bottom: lane.bottom + dy } : lane;
  }
  const top = Math.max(lane.top, from.floor + dy + CLEARANCE);
  const bottom = Math.min(lane.bottom, to.y - CLEARANCE);
  return top < bottom ? { x: lane.x, top, bottom } : null;
}

/** Whether an edge may pass through a rectangle. @param {Edge} edge @param {Rect} rect */
export function mayCross(edge, rect) {
  const { from, to } = edge;
  if (Math.min(from.y, to.y) > rect.y + rect.height) return false;
  if (Math.max(from.y + from.height, to.y) < rect.y) return false;
  const lane = laneOf(edge)?.x ?? from.x;
  const right = Math.max(from.x + from.width, to.x + to.width, lane);
  return Math.min(from.x, to.x, lane) <= rect.x + rect.width && right >= rect.x;
}

/** The points that an edge passes, each while heading down, unless it has to go back up. @param {Edge} edge */
export function route(edge) {
  const { from, to } = edge;
  const start = { x: from.x + edge.exit, y: from.y + from.height };
  const end = { x: to.x + edge.port, y: to.y - ARROW };
  if (end.y < start.y) {
    const x = Math.max(from.x + from.width, to.x + to.width) + CLEARANCE;
    return [start, { x, y: start.y }, { x, y: end.y }, end];
  }
  const floor = Math.min(from.floor + from.y - from.home.y, end.y - CLEARANCE / 2);
  const lane = laneOf(edge);
  const run = lane ? [lane.top, lane.bottom].map((y) => ({ x: lane.x, y })) : [];
  return [start, { x: start.x, y: Math.max(start.y, floor) }, ...run, end];
}

/** An SVG path through a route. @param {Point[]} points */
export function pathThrough(points) {
  const backwards = points[points.length - 1].y < points[0].y;
  const steps = points.map(({ x, y }, index) => {
    if (!index) return `M${x} ${y}`;
    const last = points[index - 1];
    if (last.x === x) return `V${y}`;
    const turn = index === 1 ? y + 1.5 * CLEARANCE : y - 1.5 * CLEARANCE;
    const bend = backwards ? turn : (last.y + y) / 2;
    return `C${last.x} ${bend} ${x} ${bend} ${x} ${y}`;
  });
  return steps.join("");
}

/** How far a point is from an edge, whose curves are taken in a few straight steps. @param {Edge} edge @param {Point} point */
export function distanceTo(edge, point) {
  const corners = route(edge);
  const points = corners.flatMap((to, index) => {
    const from = corners[Math.max(index - 1, 0)];
    return [0.2, 0.4, 0.6, 0.8, 1].map((t) => ({
      x: from.x + (to.x - from.x) * t * t * (3 - 2 * t),
      y: from.y + (to.y - from.y) * t * (1.5 - 1.5 * t + t * t),
    }));
  });
  const gaps = points.slice(1).map((b, index) => {
    const a = points[index];
    const [dx, dy] = [b.x - a.x, b.y - a.y];
    const along = ((point.x - a.x) * dx + (point.y - a.y) * dy) / (dx * dx + dy * dy || 1);
    const share = Math.max(0, Math.min(along, 1));
    return Math.hypot(a.x + share * dx - point.x, a.y + share * dy - point.y);
  });
  return Math.min(...gaps);
}
