"""Tiny models that ONNX Runtime usually loads, full of what a careless edit trips over."""

import random
from typing import NamedTuple

import numpy as np

from tests.models import parse

BATCH = ("N", 2)
"""The shape of the input `x` and of the output `y`, by which two models are joined."""
FUNCTION = (
    '<domain: "local", opset_import: ["": 21]> F (p) => (q) { t = Neg(p)  dead = Abs(t)  q = Add(t, p) }'
)
INPUTS = "float[N,2] x, float[2,1,3] k, bool c, int64 trips"
DEFAULTS = {"target": ("int64[2]", "2, 3"), "gain": ("float", "3")}


def feeds():
    """Some sizes, both branches, loops that run and that do not, and defaults kept and overridden."""
    k = np.arange(6, dtype=np.float32).reshape(2, 1, 3) - 2
    overrides = {"target": np.array([3, 2]), "gain": np.array(5, np.float32)}
    for size, branch, trips, others in ((3, True, 0, {}), (3, False, 2, overrides), (1, True, 1, {})):
        x = np.arange(size * 2, dtype=np.float32).reshape(size, 2) - 1
        yield {"x": x, "k": k, "c": np.array(branch), "trips": np.array(trips), **others}


class Value(NamedTuple):
    name: str
    shape: tuple
    """Numbers, `N`, or `?`."""


class Scope:
    """One graph in the making. All its values are float32, so that any can be mixed into any other."""

    def __init__(self, rng, outer=None, steps=None):
        self.steps = steps or outer.steps
        self.rng, self.outer = rng, outer
        self.root = outer.root if outer else self
        self.visible = list(outer.visible) if outer else [Value("x", BATCH), Value("k", (2, 1, 3))]
        self.nodes, self.header = [], []
        self.is_stale = False
        self.scopes = 0
        self.depth = outer.depth + 1 if outer else 0
        self.root.scopes += 1
        # A subgraph that counts on from its parent takes the names that the parent will give out next.
        reuses = outer and rng.random() < 0.4
        self.stem = outer.stem if reuses else f"v{self.root.scopes}_"
        self.count = outer.count if reuses else 0

    def name(self):
        self.count += 1
        return f"{self.stem}{self.count}"

    def source_name(self):
        """For an input or an initializer, which may hide an outer value."""
        outer = [value for value in self.visible[2:] if self.outer and value in self.outer.visible]
        if not outer or self.nodes or self.rng.random() < 0.6:
            return self.name()
        hidden = self.rng.choice(outer)
        self.visible.remove(hidden)
        return hidden.name

    def pick(self, wanted=lambda value: True):
        candidates = list(filter(wanted, self.visible))
        return self.rng.choice(candidates[-3:] if self.rng.random() < 0.6 else candidates)

    def node(self, op, *operands):
        name = self.name()
        self.nodes.append(f"{name} = {op}({', '.join(getattr(each, 'name', each) for each in operands)})")
        return name

    def value(self, shape, op, *operands):
        return self.define(self.node(op, *operands), shape)

    def define(self, name, shape):
        self.visible.append(Value(name, tuple(shape)))
        if self.rng.random() < 0.35:
            self.header.append(self.declared(self.visible[-1]))
        return self.visible[-1]

    def constant(self, type_text, elements):
        if self.rng.random() < 0.5:
            return self.node(f"Constant<value = {type_text} {{{elements}}}>")
        name = self.name()
        self.header.append(f"{type_text} {name} = {{{elements}}}")
        return name

    def declared(self, value):
        """True, vague or stale."""
        rng, sizes, way = self.rng, list(value.shape), self.rng.random()
        if way < 0.2:
            return f"float[] {value.name}"
        if way < 0.35:
            sizes = [rng.choice([size, "?", -1]) for size in sizes]
        elif way < 0.47:
            self.root.is_stale = True
            frozen = [3 if size in ("N", "?") else size for size in sizes]
            sizes = rng.choice(
                [frozen, frozen, sizes[::-1], [*sizes, 1], [4, *sizes[1:]], ["N"] * len(sizes)]
            )
        return f"float[{','.join(map(str, sizes))}] {value.name}" if sizes else f"float {value.name}"

    def grow(self, steps):
        for _ in range(steps):
            self.rng.choice([each for each in self.steps if self.depth < 2 or each not in NESTING])(self)

    def text(self, inputs, outputs):
        if self.rng.random() < 0.1 and not self.outer:
            self.nodes.insert(0, self.nodes.pop(self.rng.randrange(len(self.nodes))))
        header = f"<{', '.join(self.header)}>" if self.header else ""
        return f"g ({inputs}) => ({', '.join(outputs)}) {header} {{\n" + "\n".join(self.nodes) + "\n}"

    def result(self, like):
        """A new value of that shape, which depends on some other."""
        base = self.pick(lambda value: value.shape == like.shape and ("?" not in like.shape or value == like))
        total = self.node("ReduceSum<keepdims = 0>", self.pick())
        self.visible.append(Value(self.node("Add", base, total), like.shape))
        return self.visible[-1]


def unary(scope):
    value = scope.pick()
    scope.value(value.shape, scope.rng.choice(["Neg", "Abs", "Identity", "local.F"]), value)


def scaled(scope):
    value = scope.pick()
    scope.value(
        value.shape, "Mul", value, scope.rng.choice([lambda: "gain", lambda: scope.constant("float", 2)])()
    )


def redefined_constant(scope):
    value, name = scope.pick(), scope.constant("float", 2)
    first = scope.value(value.shape, "Add", value, name)
    scope.nodes.append(f"{name} = Constant<value = float {{{scope.rng.choice([2, 7])}}}>()")
    scope.value(value.shape, "Mul", first, name)


def transposed(scope):
    value = scope.pick(lambda value: value.shape)
    scope.value(value.shape[::-1], "Transpose", value)


def doubled(scope):
    value = scope.pick(lambda value: value.shape)
    first, *rest = value.shape
    scope.value([first * 2 if isinstance(first, int) else "?", *rest], "Concat<axis = 0>", value, value)


def shape_read(scope):
    value = scope.pick()
    scope.value([len(value.shape)], "Cast<to = 1>", scope.node("Shape", value))


def reshaped_by_default(scope):
    scope.value("??", "Reshape", "k", "target")


def sequence(scope):
    value = scope.pick(lambda value: value.shape)
    pair = scope.node("SequenceConstruct", value, value)
    scope.value([2, *value.shape], "ConcatFromSequence<axis = 0, new_axis = 1>", pair)


def disputed(scope):
    """Operators that onnx and ONNX Runtime infer differently. The shapes here are the runtime's."""
    way = scope.rng.randrange(4)
    if way == 0:
        scope.value((2, 3), "Squeeze", "k", scope.constant("int64[0]", ""))
    elif way == 1:
        scope.value((2, 1, 1), "MaxPool<kernel_shape = [1], strides = [3], ceil_mode = 1>", "k")
    else:
        split = [scope.constant("int64", 1)] if way == 2 else []
        parts = scope.node("SplitToSequence<axis = 2, keepdims = 0>", "k", *split)
        scope.value((2, 1), "SequenceAt", parts, scope.constant("int64", 0))


def pooled_batch(scope):
    """A pool that onnx infers wrongly, but only once it knows `N`."""
    stride = scope.rng.choice([2, 3])
    kind = scope.rng.choice(["MaxPool", "AveragePool"])
    rows = scope.node("Unsqueeze", scope.node("Transpose", "x"), scope.constant("int64[1]", 0))
    window = f"kernel_shape = [2], strides = [{stride}], pads = [1, 1], ceil_mode = 1"
    scope.value((1, 2, "?"), f"{kind}<{window}>", rows)


def stretched(scope):
    scope.value((2, 1, 3), "PRelu", scope.constant("float[1]", -2), "k")


def branch_by_size(scope):
    """As exporters write `squeeze`. Its first branch runs only where `N` is 1, and may be taken otherwise."""
    size = scope.node("Gather", scope.node("Shape", "x"), scope.constant("int64", 0))
    is_single = scope.node("Equal", size, scope.constant("int64", 1))
    texts = []
    for op in ("Squeeze", "ReduceSum<keepdims = 0>"):
        inner = Scope(scope.rng, scope)
        row = inner.value((2,), op, "x", inner.constant("int64[1]", 0))
        inner.grow(scope.rng.randrange(2))
        texts.append(inner.text("", [inner.declared(inner.result(row))]))
    condition = scope.rng.choice([is_single, is_single, "c"])
    scope.value((2,), f"If<then_branch = {texts[0]}, else_branch = {texts[1]}>", condition)


def weighted(scope):
    """With a tensor that is large enough for a data file."""
    weights = scope.constant("float[512]", ",".join(map(str, scope.rng.choices(range(9), k=512))))
    value = scope.pick()
    scope.value(value.shape, "Add", value, scope.node("ReduceSum<keepdims = 0>", weights))


def subgraph_scope(scope):
    inner = Scope(scope.rng, scope)
    if scope.rng.random() < 0.3:
        name = inner.source_name()
        inner.header.append(f"float[2] {name} = {{4, 5}}")
        inner.visible.append(Value(name, (2,)))
    return inner


def branches(scope):
    like, texts = scope.pick(lambda value: "?" not in value.shape), []
    for _ in range(2):
        inner = subgraph_scope(scope)
        if like not in inner.visible:
            inner = Scope(scope.rng, scope)
        inner.grow(scope.rng.randrange(3))
        texts.append(inner.text("", [inner.declared(inner.result(like))]))
    scope.value(like.shape, f"If<then_branch = {texts[0]}, else_branch = {texts[1]}>", "c")


def loop(scope):
    rng, initial = scope.rng, scope.pick(lambda value: "?" not in value.shape)
    trips = "trips" if rng.random() < 0.7 else scope.constant("int64", rng.choice([0, 2]))
    body = subgraph_scope(scope)
    counter, goes_on, carried = body.name(), body.name(), Value(body.source_name(), initial.shape)
    body.visible.append(carried)
    inputs = f"int64 {counter}, bool {goes_on}, {body.declared(carried)}"
    body.grow(rng.randrange(3))
    stacked = body.result(body.pick())
    outputs = [f"bool {body.node('Identity', goes_on)}", *map(body.declared, (body.result(carried), stacked))]
    final, stack = scope.name(), scope.name()
    scope.nodes.append(
        f'{final}, {stack} = Loop<body = {body.text(inputs, outputs)}>({trips}, "", {initial.name})'
    )
    scope.define(final, initial.shape)
    scope.define(stack, ["?", *stacked.shape])


STEPS = [unary, unary, scaled, transposed, doubled, sequence, reshaped_by_default, disputed]
STEPS += [shape_read, shape_read, shape_read, redefined_constant, branches, branches, loop, loop]
"""Tests name seeds of this list, so new steps go to the next."""
ALL_STEPS = [pooled_batch, stretched, weighted, branch_by_size, *STEPS]
NESTING = (branches, loop, branch_by_size)


class Sample(NamedTuple):
    model: object
    is_stale: bool
    """Whether a declaration may be wrong, and with it what ONNX Runtime computes."""


def generate(seed, steps):
    rng = random.Random(seed)
    main = Scope(rng, steps=steps)
    main.header += [
        f"{type_text} {name} = {{{elements}}}" for name, (type_text, elements) in DEFAULTS.items()
    ]
    main.grow(rng.randint(2, 5))
    results = dict.fromkeys(main.pick(lambda value: value.name not in ("x", "k")) for _ in range(2))
    outputs = list(map(main.declared, results))
    outputs += [f"int64[?] {main.node('Shape', value)}" for value in results if rng.random() < 0.7]
    main.nodes.append(f"y = Identity({main.result(Value('x', BATCH)).name})")
    inputs = ", ".join([INPUTS, *(f"{type_text} {name}" for name, (type_text, _) in DEFAULTS.items())])
    text = main.text(inputs, [main.declared(Value("y", BATCH)), *outputs])
    return Sample(parse(f"{text}\n{FUNCTION}" if "local." in text else text), main.is_stale)
