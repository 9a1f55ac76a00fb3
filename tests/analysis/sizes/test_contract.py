"""Each kind of limit, in words and against ONNX Runtime."""

from itertools import product

import numpy as np
import pytest

from onnx_doctor import contract, diagnose
from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.analysis.sizes import growth, lines, patterns, solver, vetted
from onnx_doctor.storage.reader import open_model
from tests.contracts import DECODER, POSITIONS, SKIP, accepts, runs_on, weighted
from tests.models import generator, parse, session

WINDOWS = """g (float[1,1,n] x) => (float[?,?,?] y) <float[1,1,5] w> {
    a = Conv<strides = [3]>(x, w)  y = Conv(a, w) }"""
BUFFER = """g (float[n] x) => (float[n] y) <float[20] buffer, int64[1] zero = {0}> {
    size = Shape(x)  part = Slice(buffer, zero, size)  y = Add(x, part) }"""
MIRROR = """g (float[n] x) => (float[?] y) <int64[2] pads = {6, 6}> { y = Pad<mode = "reflect">(x, pads) }"""
BEST = """g (float[n,2] x) => (float[?] y) <int64[1] all = {-1}, int64[1] k = {9}> {
    flat = Reshape(x, all)  y, at = TopK(flat, k) }"""
PATCHES = """g (float[h,w] x) => (float[?] y) <int64[1] to = {12}> { y = Reshape(x, to) }"""
UNNAMED = "g (float[?,2] a, float[?,3] b) => (float[?,5] y) { y = Concat<axis = 1>(a, b) }"
BRANCH = """g (float[n] x) => (float[?] y) <int64 ten = {10}, int64[2] pairs = {-1, 2}, int64[1] all = {-1}> {
    size = Size(x)  long = Greater(size, ten)
    y = If(long) <then_branch = a () => (float[?] p) { two = Reshape(x, pairs)  p = Reshape(two, all) },
                  else_branch = b () => (float[?] q) { q = Neg(x) }> }"""
CALLED = """g (float[n] x, float[m] z) => (float[?,?] y, float[?,?] v) { y = local.Fours(x)  v = local.Fours(z) }
<domain: "local", opset_import: ["": 21]>
Fours (x) => (y) { to = Constant<value_ints = [-1, 4]>()  y = Reshape(x, to) }"""
FLAGGED = """g (float[n] x, bool flag) => (float[?] y) <int64[1] three = {3}> {
    y = If(flag) <then_branch = a () => (float[?] p) { p = Reshape(x, three) },
                  else_branch = b () => (float[?] q) { q = Neg(x) }> }"""

LOOKUP = """g (float[n] x) => (float[] y) <float[40] table, int64 zero = {{0}}, int64 one = {{1}}, int64 far = {{99}},
    int64[1] first = {{0}}, int64[1] third = {{2}}, int64[1] last = {{-3}}, int64[1] end = {{2147483647}}> {{
    size = Size(x)  shape = Shape(x)  all = Range(zero, size, one)  {}  y = GatherElements(table, at) }}"""
ODD = """g (float[n] x) => (float[?,?] y) <int64[2] pads = {0, 1}, int64[2] to = {-1, 4}> {
    padded = Pad(x, pads)  y = Reshape(padded, to) }"""
HALVED = """g (float[n] x) => (float[?] y) <float[1] two = {2}, float[20] w> {
    size = Shape(x)  real = Cast<to = 1>(size)  half = Div(real, two)  count = Cast<to = 7>(half)
    y, at = TopK(w, count) }"""
CHOSEN = """g (float[n] x) => (float[?] y) <int64 ten = {10}> {
    size = Size(x)  long = Greater(size, ten)
    to = If(long) <then_branch = a () => (int64[1] p) { p = Constant<value_ints = [12]>() },
                   else_branch = b () => (int64[1] q) { q = Constant<value_ints = [3]>() }>
    y, at = TopK(x, to) }"""
COPIED = """g (float[n,6] x) => (float[?,?] y) <int64[1] all = {-1}, int64[1] one = {1}> {
    size = Shape<end = 1>(x)  less = Sub(size, one)  to = Concat<axis = 0>(less, all)  y = Reshape(x, to) }"""
NEVER = "g (float[n,3] x) => (float[?] y) <int64[1] to = {4}> { y = Reshape(x, to) }"

PLANNED = """g (float[n] x, float[m] z) => (float[?] y) <float[n] a, float[n] b, float[n] c, float[n] d> {
    a = Neg(x)  b = Add(a, z)  c = Neg(b)  d = Mul(c, b)  y = Neg(d) }"""
SUMMED = """g (float[a] x, float[b] z, float["a + b"] m) => (float[?] y) {
    both = Concat<axis = 0>(x, z)  y = Add(both, m) }"""
GROUPED = """g (float[batch,seq,32] q, float[batch,seq,16] k, float[batch,2,past,8] cache, int32[batch] lengths)
    => (float[?,?,?] y) <int64 one = {1}> {
    shape = Shape<start = 1>(cache)  old = Gather(shape, one)
    own = Shape(q)  new = Gather(own, one)  sum = Add(old, new)  total = Cast<to = 6>(sum)
    y, a, b = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(q, k, k, cache, cache, lengths, total) }"""

TRIMMED = """g (float[a] x, float[b] z) => (float[?] y) <int64[2] fours = {-1, 4}, int64[1] all = {-1}, float[9] w> {
    grid = Reshape(x, fours)  flat = Reshape(grid, all)  both = Concat<axis = 0>(flat, z)
    size = Shape(both)  y, at = TopK(w, size) }"""
STRIDED = """g (float[a] x, float[b] z) => (float[?,?] y) <int64[1] all = {-1}> {
    size = Shape(z)  to = Concat<axis = 0>(size, all)  y = Reshape(x, to) }"""
CLASHING = """g (float[n] x) => (float[?] y) <int64[1] three = {3}, int64[1] five = {5}> {
    a = Reshape(x, three)  b = Reshape(x, five)  y = Concat<axis = 0>(a, b) }"""

OVERHANGING = """g (float[1,1,n] x) => (float[1,1,1] y) {{
    p = MaxPool<kernel_shape = [{}], strides = [2]>(x)  q = MaxPool<kernel_shape = [2], strides = [2]>(p)
    y = GlobalAveragePool(q) }}"""
CROPPED = """g (float[n] x) => (float[?] y) <int64[2] pads = {-1, -1}> { y = Pad<mode = "edge">(x, pads) }"""
BESIDE_EMPTY = """g (float[n,4] x) => (float[?,?,?] y)
    <int64[1] two = {2}, int64[1] end = {2147483647}, int64[3] to = {0, -1, 2}> {
    rest = Slice(x, two, end)  y = Reshape(rest, to) }"""
IN_FLOATS = """g (float[n] x) => (float[?,?] y) <float[1] half = {{0.5}}, float[1] three = {{3}}, float[1] one = {{1}},
    int64[1] all = {{-1}}> {{
    size = Shape(x)  real = Cast<to = 1>(size)  {}  side = Cast<to = 7>(f)
    to = Concat<axis = 0>(side, {})  y = Reshape(x, to) }}"""
SHARED_OUT = """g (float[n] x) => (float[?] y) <int64[1] three = {3}, int64[1] many = {60}> {
    size = Shape(x)  less = Sub(size, three)  each = Div(many, less)  count = Mul(each, each)
    y, at = TopK(x, count) }"""
COUNTING = """g (float[n] x) => (float[?] y) <float[40] table, int64 start = {{{start}}}, int64 step = {{{step}}},
    int64 endless = {{9223372036854775807}}, bool yes = {{1}}> {{
    size = Size(x)
    last, y = Loop({trips}, yes, start) <body = b (int64 i, bool c, int64 at) => (bool d, int64 next, float o) {{
        next = Add(at, step)  o = Gather(table, at)  d = {condition} }}> }}"""
DILATED = """g (float[n] x) => (float[n] y) <int64[1] three = {3}, int64[1] zero = {0}, int64[1] end = {2147483647},
    int64[2] rows = {-1, 3}, int64[1] all = {-1}> {
    size = Shape(x)  less = Neg(size)  more = Mod(less, three)  pads = Concat<axis = 0>(zero, more)
    padded = Pad(x, pads)  grid = Reshape(padded, rows)  flat = Reshape(grid, all)
    none = Equal(more, zero)  back = Neg(more)  stop = Where(none, end, back)
    cut = Slice(flat, zero, stop)  both = Add(cut, x)  y, at = TopK(both, three) }"""


def feeds(model):
    """At all sizes up to a bound, whatever the contract says. An axis without a name varies by itself."""
    inputs = generator(model)
    names = sorted(inputs.sample({}, even_refused=True).sizes)
    stop = {1: 310, 2: 14}.get(len(names), 6)
    for point in product(*(range(name != "past", stop) for name in names)):
        sizes = dict(zip(names, point, strict=True))
        sample = inputs.sample(sizes, even_refused=True)
        assert sample.sizes == sizes
        yield sample.feed


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (POSITIONS, "seq: 1..300"),
        (BUFFER, "n: 1..20"),
        (WINDOWS, "n: 17 or more"),
        (MIRROR, "n: 7 or more"),
        (BEST, "n: 5 or more"),
        (SKIP, "h: multiples of 4"),
        (PATCHES, "h*w = 12"),
        (UNNAMED, "b.0 = a.0"),
        (BRANCH, "n: "),
        (CALLED, "m: multiples of 4"),
        (DECODER, "total = past+seq"),
        (LOOKUP.format("at = Slice(all, third, end)"), "n: 1..40"),
        (LOOKUP.format("at = Slice(all, first, last, first)"), "n: 1..43"),
        (LOOKUP.format("at = Slice(all, last, end)"), "n: 1..40"),
        (LOOKUP.format("at = Abs(all)"), "n: 1..40"),
        (LOOKUP.format("at = Clip(all, one, far)"), "n: 1..40"),
        (LOOKUP.format("at = Expand(all, shape)"), "n: 1..40"),
        (STRIDED, "a a multiple of b"),
        (ODD, "n: 3, 7 and so on"),
        (HALVED, "n: 1..41"),
        (CHOSEN, "n: 12 or more"),
        (OVERHANGING.format(4), "n: 3 or more"),
        (CROPPED, "n: 3 or more"),
        (BESIDE_EMPTY, "n: 3 or more"),
        (IN_FLOATS.format("f = Pow(real, half)", "side"), "n: "),
        (IN_FLOATS.format("r = Sqrt(real)  f = Ceil(r)", "all"), "n: "),
        (IN_FLOATS.format("q = Div(real, three)  s = Add(q, one)  f = Ceil(s)", "all"), "n: "),
        (COUNTING.format(start=0, step=2, trips="size", condition="Identity(c)"), "n: 1..20"),
        (COUNTING.format(start=-1, step=-1, trips="size", condition="Identity(c)"), "n: 1..40"),
        (COUNTING.format(start=0, step=3, trips="endless", condition="Less(next, size)"), "n: 1..42"),
        (DILATED, "n: 3 or more"),
    ],
)
def test_a_contract_is_exact(text, words):
    model = weighted(text)
    found, runtime = contract(model), session(model)
    assert found["complete"]
    assert any(words in each["text"] for each in found["conditions"]), found["conditions"]
    assert accepts(found, found["example"])
    for feed in feeds(model):
        shapes = {name: array.shape for name, array in feed.items()}
        assert accepts(found, shapes) == runs_on(runtime, feed), shapes


def test_axes_and_values():
    found = contract(weighted(POSITIONS))
    assert found["axes"] == [{"name": "seq", "min": 1, "max": 300, "step": 1}]
    assert found["values"] == [{"input": "ids", "min": 0, "max": 49, "location": "graph:node/0(embed)"}]
    assert contract(weighted(SKIP))["axes"] == [{"name": "h", "min": 4, "max": None, "step": 4}]
    assert {"name": "past", "min": 0, "max": 63, "step": 1} in contract(weighted(DECODER))["axes"]


def test_a_branch_that_an_input_chooses_is_undecided_until_it_is_bound():
    model = weighted(FLAGGED)
    assert not contract(model)["complete"] and accepts(contract(model), {"x": [5], "flag": []})
    for flag in (False, True):
        found = contract(model, input_values={"flag": flag})
        assert found["complete"] and accepts(found, {"x": [5], "flag": []}) != flag


def test_an_unknown_operator_is_undecided():
    found = contract(weighted("g (float[n] x) => (float[n] y) { [own] y = custom.Own(x) }"))
    assert not found["complete"]
    assert [each["location"] for each in found["undecided"]] == ["graph:node/0(own)"]


def test_running_out_of_effort_is_undecided_and_refuses_nothing_that_runs(monkeypatch):
    monkeypatch.setattr(lines, "MOST_TRIES", 10)
    found = contract(weighted(SKIP))
    assert not found["complete"] and "too much work" in found["undecided"][0]["reason"]
    assert [accepts(found, {"x": [1, 1, size]}) for size in (8, 9)] == [True, False]


def test_a_name_is_never_code():
    model = weighted(BUFFER)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "'] or 1/0 or ['\n"
    assert [accepts(contract(model), {"x": [size]}) for size in (20, 21)] == [True, False]


@pytest.mark.parametrize(
    "text",
    [
        COPIED,
        OVERHANGING.format(2),
        SHARED_OUT,
        COUNTING.format(start=0, step=1, trips="size", condition="Greater(o, o)"),
        LOOKUP.format("some = Cast<to = 7>(x)  at = Add(some, all)"),
        LOOKUP.format("some = Cast<to = 7>(x)  at = CumSum(some, zero)"),
        NEVER,
        CLASHING,
        TRIMMED,
        LOOKUP.format("down = Neg(all)  at = Mul(down, one)"),
        LOOKUP.format("some = Cast<to = 7>(x)  at = Clip(some, zero)"),
        LOOKUP.format("row = Unsqueeze(all, first)  cut = Slice(row, first, end)  at = Squeeze(cut, first)"),
    ],
)
def test_what_runs_is_accepted_and_a_complete_contract_accepts_no_more(text):
    model = weighted(text)
    found, runtime = contract(model), session(model)
    for feed in feeds(model):
        is_accepted = accepts(found, {name: array.shape for name, array in feed.items()})
        assert is_accepted == runs_on(runtime, feed) or (is_accepted and not found["complete"]), feed[
            "x"
        ].shape


def test_an_input_without_a_shape_is_undecided_until_it_is_given_one():
    model = weighted(
        "g (float[] x) => (float[] y) { s = SequenceConstruct(x)  y = ConcatFromSequence<axis = 0>(s) }"
    )
    assert "declares no shape" in contract(model)["undecided"][0]["reason"]
    assert contract(model, input_shapes={"x": [2, 3]})["complete"]


@pytest.mark.parametrize(("sizes", "is_refused"), [("1..64", False), (range(1, 66), True)])
def test_a_declared_size_fails_only_if_no_size_of_the_other_axes_helps(sizes, is_refused):
    model = weighted(DECODER)
    errors = [each.message for each in diagnose(model, dims={"seq": sizes}) if each.severity == "error"]
    assert ["seq=65" in each for each in errors] == [True] * is_refused
    shapes = {"x": (1, 64 + is_refused, 4), "past_key": (1, 0, 4), "mask": (1, 1, 64 + is_refused)}
    assert accepts(contract(model), shapes) != is_refused


def test_a_batch_of_several_takes_a_prompt_or_one_token():
    model = parse(GROUPED)
    found, runtime = contract(model), session(model)
    assert any(each["text"] == "batch at most 1, seq at most 1 or past = 0" for each in found["conditions"])
    for batch, seq, past in product((1, 2), (1, 3), (0, 2)):
        shapes = {"q": (batch, seq, 32), "k": (batch, seq, 16), "cache": (batch, 2, past, 8)}
        feed = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
        feed["lengths"] = np.full(batch, past + seq - 1, np.int32)
        assert accepts(found, shapes | {"lengths": (batch,)}) == runs_on(runtime, feed), shapes


def test_declarations_rule_out_a_broadcast_that_outgrows_a_planned_buffer():
    model = parse(PLANNED)
    feed = {"x": np.ones(1, np.float32), "z": np.ones(3, np.float32)}
    for works in (False, True):
        assert accepts(contract(model), {"x": [1], "z": [3]}) == runs_on(session(model), feed) == works
        del model.graph.value_info[:]


def test_an_axis_named_by_a_formula_is_held_to_it_where_a_node_needs_that():
    model = parse(SUMMED)
    found, runtime = contract(model), session(model)
    assert any("= a+b" in each["text"] for each in found["conditions"])
    for size in (4, 5):
        shapes = {"x": [2], "z": [3], "m": [size]}
        feed = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
        assert accepts(found, shapes) == runs_on(runtime, feed)


@pytest.mark.parametrize("tries", [10, 1_000_000])
def test_the_end_of_a_declared_range_is_tried_whatever_effort_is_left(tries, monkeypatch):
    monkeypatch.setattr(lines, "MOST_TRIES", tries)
    (error,) = [
        each for each in diagnose(weighted(POSITIONS), dims={"seq": "1..301"}) if each.severity == "error"
    ]
    assert "seq=301" in error.message


def test_a_name_alone_refuses_nothing():
    model = parse(SUMMED.replace("Add(both, m)", "Concat<axis = 0>(both, m)"))
    shapes = {"x": [2], "z": [3], "m": [1]}
    assert runs_on(session(model), {name: np.ones(shape, np.float32) for name, shape in shapes.items()})
    assert accepts(contract(model), shapes)


def test_a_size_that_works_only_beside_a_size_of_one_counts_where_nothing_broadcasts():
    model = weighted(TRIMMED)
    assert runs_on(session(model), {"x": np.ones(8, np.float32), "z": np.ones(1, np.float32)})
    words = " ".join(each.message for each in diagnose(model))
    assert "multiples of 4" in words and "at most 9" in words and "only size 4" not in words
    assert contract(model)["axes"][0] == {"name": "a", "min": 4, "max": None, "step": 4}


@pytest.mark.parametrize(
    ("text", "module", "limit"),
    [
        (SKIP, lines, "_LONGEST_PERIOD"),
        (SKIP, growth, "_MOST_BANDS"),
        (PATCHES, solver, "_MOST_JOINED"),
        (BRANCH, patterns, "_MOST_EXTRAS"),
    ],
)
def test_past_a_limit_of_effort_the_conditions_still_match_the_runtime(monkeypatch, text, module, limit):
    monkeypatch.setattr(module, limit, 0)
    model = weighted(text)
    found, runtime = contract(model), session(model)
    for feed in feeds(model):
        assert accepts(found, {name: array.shape for name, array in feed.items()}) == runs_on(runtime, feed)


def test_axes_that_work_in_no_combination_are_reported():
    model = weighted(CLASHING.replace("[n]", "[h,w]"))
    assert [each["text"] for each in contract(model)["conditions"]] == ["no size works"]
    assert any("no size works" in each.message.lower() for each in diagnose(model))


@pytest.mark.parametrize(("text", "dims"), [(MIRROR, {"n": "0..20"}), (PATCHES, {"h": "1..5"})])
def test_declared_sizes_that_are_neither_proved_nor_refuted_are_called_undecided(text, dims):
    assert "declared-sizes-undecided" in [each.rule.name for each in diagnose(weighted(text), dims=dims)]


def test_a_limit_is_stated_in_one_condition():
    texts = [each["text"] for each in contract(weighted(TRIMMED))["conditions"]]
    assert sum("multiples of 4" in text for text in texts) == 1 and any("at most 9" in text for text in texts)


def test_a_loop_that_may_stop_early_is_not_held_to_its_trip_count():
    model = weighted(COUNTING.format(start=0, step=1, trips="endless", condition="Greater(o, o)"))
    assert [each for each in diagnose(model) if each.severity == "error"] == []


@pytest.mark.parametrize(("width", "fails"), [(36, False), (24, True)])
def test_a_root_is_followed_at_given_sizes(width, fails):
    model = weighted(IN_FLOATS.format("f = Pow(real, half)", "side"))
    assert any(each.severity == "error" for each in diagnose(model, dims={"n": width})) == fails


@pytest.mark.parametrize(
    ("capping", "warns"),
    [
        ("at = Mul(count, attention_mask)", True),
        ("hidden = Equal(attention_mask, zero)  at = Where(hidden, zero, count)", True),
        ("fits = Less(count, far)  at = Where(fits, count, zero)", False),
    ],
)
@pytest.mark.parametrize("dims", [{}, {"n": 50}])
def test_positions_that_count_a_mask_outgrow_their_table(capping, warns, dims):
    model = weighted(f"""g (int64[n] attention_mask) => (float[n] y) <float[40] table, int64 zero = {{0}}, int64 far = {{40}}> {{
        count = CumSum(attention_mask, zero)  {capping}  y = Gather(table, at) }}""")
    assert runs_on(session(model), {"attention_mask": np.ones(50, np.int64)}) != warns
    assert [each.severity for each in diagnose(model, dims=dims) if each.severity != "info"] == [
        "warning"
    ] * warns
    assert not contract(model)["complete"] and accepts(contract(model), {"attention_mask": [50]})


@pytest.mark.parametrize("name", ["AT_ALL_SIZES", "WITH_COMPUTED_OPERANDS"])
def test_an_operator_that_is_not_vetted_is_undecided(name, monkeypatch):
    monkeypatch.setattr(vetted, name, getattr(vetted, name) - {("", "Slice"), ("", "Add")})
    assert not contract(weighted(BUFFER))["complete"]


def test_an_operand_that_may_be_empty_is_undecided_unless_its_operator_is_vetted_for_that():
    text = "g (float[1,2,past] x) => (float[?,?,?] y) <float[2,2,3] w> {{ y = {} }}"
    assert contract(weighted(text.format("Neg(x)")))["complete"]
    assert (
        "empty"
        in contract(weighted(text.format("ConvTranspose<output_shape = [1]>(x, w)")))["undecided"][0][
            "reason"
        ]
    )


@pytest.mark.parametrize(("last", "near", "is_safe"), [(15, 4, True), (16, 4, False), (15, 0, False)])
def test_relative_positions_in_buckets_stay_in_their_table(last, near, is_safe):
    model = weighted(f"""g (float[n] x) => (float[n,n] y) <float[16] table, int64 zero = {{0}}, int64 one = {{1}},
        int64[1] axis = {{1}}, int64 near = {{{near}}}, int64 last = {{{last}}}, float four = {{4}}, float scale = {{5.5}}> {{
        size = Size(x)  row = Range(zero, size, one)  column = Unsqueeze(row, axis)
        signed = Sub(row, column)  distance = Abs(signed)  is_near = Less(distance, near)
        real = Cast<to = 1>(distance)  ratio = Div(real, four)  log = Log(ratio)  scaled = Mul(log, scale)
        whole = Cast<to = 7>(scaled)  far = Add(whole, near)  capped = Min(far, last)
        at = Where(is_near, distance, capped)  y = Gather(table, at) }}""")
    assert contract(model)["complete"] == runs_on(session(model), {"x": np.ones(99, np.float32)}) == is_safe


def test_a_clamped_size_that_can_never_fit_leaves_no_size():
    model = weighted("""g (float[n] x) => (float[5] y) <int64[1] zero = {0}, int64[1] three = {3}, int64[1] five = {5}> {
        part = Slice(x, zero, three)  y = Reshape(part, five) }""")
    assert [each["text"] for each in contract(model)["conditions"]] == ["no size works"]


def test_an_axis_without_a_size_gives_no_example():
    assert solver.solve(analyse(open_model(weighted(CLASHING)))).example({"n": 4}) is None
