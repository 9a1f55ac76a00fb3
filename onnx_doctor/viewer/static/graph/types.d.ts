// What is drawn of one graph. Coordinates are those of the world, which the camera maps to the screen.

interface Point {
  x: number;
  y: number;
}

interface Rect extends Point {
  width: number;
  height: number;
}

/** How much of a graph is spelled out. */
interface Look {
  /** Shape arithmetic is folded into the nodes that use it. */
  folded: boolean;
  /** Boxes show their nodes' names. */
  named: boolean;
}

/** All that the user has done to a model's picture. A link gives only the fields that are not optional. */
interface Place {
  model: ModelRef;
  /** The edition that the ids are of, and the names that they had in it, by `${kind} ${id}`. */
  edition: string;
  names: Record<string, string | undefined>;
  /** It leaves out the main graph. */
  trail: Step[];
  arrangements: Arrangement[];
  inferred: boolean;
  look?: Look;
  colouring?: string;
  showMetadata?: boolean;
  sizes?: Record<string, number | undefined>;
}

interface Host {
  /** Where a host without a history keeps the place, for a page that it loads anew. */
  memory?: { read(): Place | undefined; write(place: Place): void };
}

/** One graph's share of a place. Boxes go by their keys. */
interface Arrangement {
  graph: number;
  subject: Subject | null;
  selection?: string[];
  groups?: GroupChoice;
  dragged?: (Point & { key: string })[];
  camera?: Point & { zoom: number; frame: import("./camera.js").Frame };
  /** A box in view, which keeps its spot on the screen if the layout changes. */
  anchor?: Rect & { key: string };
}

/** The groups that are collapsed now, and those that loose nodes have joined or that form series. */
interface GroupChoice {
  collapsed: string[];
  parts: string[];
  hasSeries: boolean;
}

/** An operand that is shown inside its consumer. */
interface Row {
  label: string;
  value: number;
}

interface Box extends Rect {
  index: number;
  /** What tells it from the others in every layout: its kind, then an id, or a group's piece and path. */
  key: string;
  kind: "operator" | "input" | "capture" | "output" | "group";
  /** Null for a group, and for ports that share a box. */
  subject: Subject | null;
  title: string;
  /** What stands beside the title. */
  keyAttributes: string;
  subtitle: string;
  /** A group's name scope. */
  group: string;
  /** The nodes that it stands for, and the shape arithmetic that is folded into it. */
  nodes: number[];
  folded: number[];
  rows: Row[];
  /** Its one row is short enough to stand beside the title. */
  inline: boolean;
  entries: Entry[];
  /** The values whose labels hang under it. */
  results: number[];
  /** The boxes right above it and right under it in a stack. */
  previous: Box | null;
  next: Box | null;
  /** The height kept free for those labels, the width that they are likely to need, and what they may take. */
  tail: number;
  labelWidth: number;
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
  /** It is part of the main path. */
  main: boolean;
  /** Where it leaves, from the left of `from`, and where it arrives, from the left of `to`. */
  exit: number;
  port: number;
  /** Its part of the vertical run that all of the value's long edges share. */
  lane: { x: number; top: number; bottom: number } | null;
}

interface Scene {
  graph: number;
  boxes: Box[];
  edges: Edge[];
  /** The main path: the longest chain of boxes, from the top. */
  spine: Box[];
  /** The box in which each node and each value can be seen. */
  places: { node: Map<number, Box>; value: Map<number, Box> };
}

/** A stack of boxes, or one alone. Its height includes the labels. */
interface Block {
  index: number;
  boxes: Box[];
  width: number;
  labelWidth: number;
  height: number;
}

interface Link {
  edge: Edge;
  from: Block;
  to: Block;
}

interface Diagram {
  blocks: Block[];
  links: Link[];
}

/** A block, or a lane's passage through one layer. */
interface Cell {
  block: Block | null;
  id: number;
  rank: number;
  width: number;
  /** -1 to the left of the main path, 0 on it, and 1 to its right. */
  side: number;
  /** Counted from the main path, and so negative on its left. */
  order: number;
  x: number;
  above: Cell[];
  below: Cell[];
}

/** The links of one value that skip layers, and how many layers the longest skips. */
interface Lane {
  links: Link[];
  length: number;
  x: number;
}
