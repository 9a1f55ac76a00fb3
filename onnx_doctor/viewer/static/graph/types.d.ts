// What is drawn of one graph. Coordinates are those of the world, which the camera maps to the screen.

interface Point {
  x: number;
  y: number;
}

interface Rect extends Point {
  width: number;
  height: number;
}

/** An operand that is shown inside its consumer. */
interface Row {
  label: string;
  value: number;
}

interface Box extends Rect {
  index: number;
  kind: "operator" | "input" | "capture" | "output" | "group";
  /** Null for a group. */
  subject: Subject | null;
  title: string;
  subtitle: string;
  /** A group's name scope. */
  group: string;
  /** The nodes that it stands for, folded constants aside. */
  nodes: number[];
  rows: Row[];
  entries: Entry[];
  /** The values whose labels hang under it. */
  results: number[];
  /** The height kept free for those labels, and the width that they may take. */
  tail: number;
  room: number;
  /** Where the layout put it, and where its layer ends. */
  home: Point;
  floor: number;
}

interface Edge {
  from: Box;
  to: Box;
  value: number;
  /** Read by a subgraph of `to`, not as an operand. */
  captured: boolean;
  /** Where it arrives, from the left of `to`. */
  port: number;
  /** Its part of the vertical run that all of the value's long edges share. */
  lane: { x: number; top: number; bottom: number } | null;
}

interface Scene {
  graph: number;
  boxes: Box[];
  edges: Edge[];
  /** The box in which each node and each value can be seen. */
  places: { node: Map<number, Box>; value: Map<number, Box> };
}

/** A box, or a lane's passage through one layer. */
interface Cell {
  box: Box | null;
  id: number;
  width: number;
  order: number;
  x: number;
  above: Cell[];
  below: Cell[];
}

/** The edges of one value that skip layers, and how many layers the longest skips. */
interface Lane {
  edges: Edge[];
  length: number;
  x: number;
}
