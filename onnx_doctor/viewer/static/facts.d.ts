// What Python tells the page. Graphs, nodes and values refer to one another by their index in `Structure`.

type Pair = [key: string, text: string];
type Severity = "error" | "warning" | "info";

/** A size, a symbol or a formula, or null for an unknown size. The page itself marks what `clashes`. */
type Dimension = string | { symbol: string; about?: Proportion; clashes?: boolean } | null;

/** What a formula roughly comes to: `times * symbol / over`. */
type Proportion = [times: string, symbol: string, over: string];

interface ValueType {
  /** `float32`, or such as `sequence(int64)`. */
  element: string;
  /** Null if the rank is unknown; absent if it is no tensor. */
  shape?: Dimension[] | null;
}

/** One graph on the way to another, and the node that leads into it. Null for no call in particular. */
interface Step {
  graph: number;
  owner: number | null;
}

/** One evaluation of a graph. The first of a list is the main graph's. */
interface Call<T> {
  /** What differs from call to call, by value or by node. */
  own: Record<number, T>;
  /** The evaluations inside it, by `${owner} ${graph}`. */
  inner: Record<string, number>;
}

/** The type of each value, as an index into `types`. */
interface Typing {
  types: ValueType[];
  values: (number | null)[];
  calls?: Call<number | null>[];
}

interface ValueFacts {
  name: string;
  graph: number;
  /** Where an initializer's data is. */
  storage?: string;
  bytes?: number | null;
  /** The elements of a Constant node or an integer initializer, if they are few. */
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
  /** Its telling attributes, such as `3×3, stride 2`. */
  keyAttributes?: string;
  /** It only works out shapes. */
  arithmetic?: boolean;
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
  /** Ids mean the same in two models of one edition. */
  edition: string;
  about: Pair[];
  metadata: Pair[];
  /** The main graph comes first. */
  graphs: GraphFacts[];
  nodes: NodeFacts[];
  values: ValueFacts[];
  operators: OperatorFacts[];
  declared: Typing;
  /** The runtimes that the command or the settings name, as `--target` takes them. */
  targets: string[];
  /** `difference` with `--compare`, and `time` with `--profile`. */
  runs: Record<string, Run | undefined>;
}

/** What running the model has shown. */
interface Run {
  /** By node: dB or milliseconds, or null where nothing was measured. */
  nodes: (number | null)[];
  /** What was run, and how it came out. */
  lines: string[];
  /** The dB that each output has to reach. */
  threshold: number | null;
  failure?: string;
}

type Subject = { kind: "node" | "value" | "graph"; id: number };

/** The line of the author's program that made a node. */
interface Source {
  file: string;
  line: number;
  function: string | null;
  code: string | null;
  /** Set by a host that can open it. */
  opens?: boolean;
  /** Whether that line no longer holds the code. */
  hasChanged?: boolean;
}

interface Finding {
  code: string;
  rule: string;
  severity: Severity;
  message: string;
  suggestion: string;
  location: string;
  source: Source | null;
  /** An output that nothing produces comes as its graph and its position. */
  subject: Subject & { output?: number };
}

/** One that needs no graph. */
type FileFinding = Omit<Finding, "subject" | "rule">;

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

/** A count, or the part of it that is known. */
type Flops = number | { least: number };

/** A size that the model leaves open. */
interface AssumedSize {
  name: string;
  /** What to call a length that the model has no name for. */
  label?: string;
  /** Null until the user gives one. */
  size: number | null;
  /** The result that has it, unless it is an input's. */
  value?: number;
}

interface Costs {
  /** By node. */
  flops: Flops[];
  calls?: Call<Flops>[];
  sizes: AssumedSize[];
}

/** Texts by value. */
interface Sizes {
  /** The elements of each result of shape arithmetic, such as `[batch,seq,12,32]`. */
  computed: Record<number, string>;
  /** For an input, the limits on its axes and its elements. */
  accepted: Record<number, string[]>;
}

/** `aside`: it becomes a constant, or works out shapes. */
type Verdict = "refused" | "doubtful" | "cpu" | "supported" | "aside";

interface Placement {
  /** By node. */
  nodes: Verdict[];
  /** What the target has against the model as a whole. */
  refusals: string[];
}

/** By its id in an earlier edition, the id of each thing now, or null if it is gone. */
type Counterparts = Record<Subject["kind"], (number | null)[]>;

interface Parts {
  /** Only of a followed file. Null if the edition that was asked about is not known. */
  counterparts: Counterparts | null;
  /** By target. */
  placements: Record<string, Placement>;
  structure: Structure;
  findings: Finding[];
  shapes: Typing;
  lifetimes: Lifetimes;
  costs: Costs;
  sizes: Sizes;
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
  /** Whether that model is a file whose changes are followed. */
  follows?: boolean;
  inEditor?: boolean;
}

/** The page's only access to data. */
interface Host extends Settings {
  load<Part extends keyof Parts>(
    model: ModelRef,
    part: Part,
    query?: Record<string, string>,
  ): Promise<Parts[Part]>;
  /** Its answers were worked out in advance, so a query changes nothing. */
  isFrozen?: boolean;
  /** Null for a host that cannot open other models. */
  backendTests: ((progress: (soFar: Collecting) => void) => Promise<BackendTest[]>) | null;
  /** Resolves once the followed file differs from what was last loaded. */
  changed?: () => Promise<void>;
  openSource?: (source: Source) => void;
}

/** What `routes.py` sends. */
interface Reply {
  data?: any;
  error?: string;
  /** Beside the error, what `check` says of a file that is no model. */
  findings?: FileFinding[];
  /** The state of the followed file that this is about. */
  revision?: string;
}

type Ask = (route: string, query: Record<string, string>, file?: File) => Promise<Reply>;

declare function acquireVsCodeApi(): {
  postMessage(message: object): void;
  getState(): any;
  setState(state: object): void;
};
