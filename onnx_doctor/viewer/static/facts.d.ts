// What Python tells the page. Graphs, nodes and values refer to one another by their index in `Structure`.

type Pair = [key: string, text: string];
type Severity = "error" | "warning" | "info";

interface ValueType {
  /** `float32`, or such as `sequence(int64)`. */
  element: string;
  /** Sizes, symbols, and null for an unknown size. Null if the rank is unknown; absent if it is no tensor. */
  shape?: (string | { symbol: string } | null)[] | null;
}

/** The type of each value, as an index into `types`. */
interface Typing {
  types: ValueType[];
  values: (number | null)[];
}

interface ValueFacts {
  name: string;
  graph: number;
  /** Where an initializer's data is. */
  storage?: string;
  bytes?: number | null;
  /** The elements of a Constant node, if they are few. */
  literal?: string;
  /** A name that is read, but that nothing defines. */
  missing?: boolean;
  metadata?: Pair[];
}

interface AttributeFacts {
  name: string;
  type: string;
  text: string;
  default?: boolean;
}

/** A way into a subgraph or a local function. */
interface Entry {
  label: string;
  graph: number;
}

interface NodeFacts {
  graph: number;
  operator: number;
  name: string;
  inputs: (number | null)[];
  outputs: (number | null)[];
  /** Its name scope, such as `/encoder/layer.0`. */
  group?: string;
  captures?: number[];
  attributes?: AttributeFacts[];
  entries?: Entry[];
  metadata?: Pair[];
}

interface OperatorFacts {
  name: string;
  domain: string;
  opset: number | null;
  doc: OperatorDoc | null;
}

interface DocItem {
  name: string;
  note: string;
  text: string;
}

interface OperatorDoc {
  version: number;
  text: string;
  inputs: DocItem[];
  outputs: DocItem[];
  attributes: DocItem[];
  constraints: DocItem[];
}

interface GraphFacts {
  kind: "graph" | "subgraph" | "function";
  name: string;
  /** What the breadcrumbs call it. */
  label: string;
  owner: number | null;
  nodes: number[];
  inputs: number[];
  outputs: number[];
  captures: number[];
  initializers: number[];
  opsets: Pair[];
  metadata: Pair[];
}

interface Structure {
  name: string;
  about: Pair[];
  metadata: Pair[];
  /** The main graph comes first. */
  graphs: GraphFacts[];
  nodes: NodeFacts[];
  values: ValueFacts[];
  operators: OperatorFacts[];
  declared: Typing;
}

type Subject = { kind: "node" | "value" | "graph"; id: number };

interface Finding {
  code: string;
  rule: string;
  severity: Severity;
  message: string;
  suggestion: string;
  location: string;
  /** An output that nothing produces comes as its graph and its position. */
  subject: Subject & { output?: number };
}

interface NodeLifetimes {
  released?: number[];
  inputs?: number[];
  weights?: number[];
  unused?: number[];
}

interface Lifetimes {
  nodes: NodeLifetimes[];
  /** By value. */
  tags: ("constant" | "shape" | null)[];
}

interface Costs {
  /** By node; null where it is not known. */
  flops: (number | null)[];
  /** What had to be assumed to get numbers. */
  assumption: string;
}

interface Parts {
  structure: Structure;
  findings: Finding[];
  shapes: Typing;
  lifetimes: Lifetimes;
  costs: Costs;
}

/** A local file, or the id of a model that the host knows. */
type ModelRef = File | string;

interface BackendTest {
  id: string;
  name: string;
  model: string;
  category: string;
}

interface Collecting {
  done: number;
  total: number;
  /** Those that can be opened already. */
  ready: BackendTest[];
}

interface Settings {
  /** The model to show first. */
  start: string | null;
  repository: string | null;
}

/** The page's only access to data. */
interface Host extends Settings {
  load<Part extends keyof Parts>(model: ModelRef, part: Part): Promise<Parts[Part]>;
  /** Null for a host that cannot open other models. */
  backendTests: ((progress: (soFar: Collecting) => void) => Promise<BackendTest[]>) | null;
}
