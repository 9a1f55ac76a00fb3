"""What is said of a model does not depend on how its constants are stored, nor on their size."""

import json
import re
from random import Random

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from onnx_doctor import RuleRegistry, contract, diagnose
from onnx_doctor.analysis.value_facts import MOST_FLOATS, MOST_INDICES, MOST_INTEGERS
from onnx_doctor.model.files import CHUNK_BYTES
from onnx_doctor.storage.skeleton import SMALLEST_PAYLOAD
from tests.analysis.random_graphs import Builder
from tests.examples import ROOT, blocks
from tests.models import found, parse
from tests.rule_examples import section
from tests.storage.forms import stored_as

FORMS = [
    ("initializer", "raw", "memory"),
    ("initializer", "typed", "file"),
    ("initializer", "external", "file"),
    ("value", "raw", "file"),
    ("value", "typed", "memory"),
    ("value", "external", "file"),
    ("literal", "raw", "memory"),
]
UNUSED = ("unused-initializer", "unused-node", "disconnected-layer")
"""These name or count the holder itself."""
WITHOUT_WEIGHTS = 4096
"""The largest constant whose range is read without `--weights`, by docs/ranges.md."""
MOST_SCALES = 65_536
"""By the page of `invalid-scale`."""


@pytest.fixture
def forms(tmp_path):
    def each_form(model):
        for holder, field, place in FORMS:
            yield stored_as(model, holder, field, tmp_path if place == "file" else None)

    return each_form


def said(model):
    """The findings and the contract, but for the numbers of nodes and the word for a constant's holder."""
    findings = [
        ["unused", each.severity]
        if each.rule.name in UNUSED
        else [each.rule.name, each.severity, each.message]
        for each in diagnose(model, weights=True)
    ]
    text = json.dumps([sorted(findings), contract(model)], indent=0)
    assert "internal-error" not in text
    return re.sub(r"node/\d+", "node", text).replace("The initializer", "The constant")


def assert_alike(models):
    first, *others = map(said, models)
    assert others == [first] * len(others)


def can_be_stored_otherwise(model):
    """Before IR version 4, an initializer has to be an input."""
    try:
        onnx.checker.check_model(model)
    except onnx.checker.ValidationError:
        return False
    has_constants = model.graph.initializer or any(node.op_type == "Constant" for node in model.graph.node)
    return has_constants and model.ir_version >= 4


def test_the_examples_of_the_rules(forms):
    examples = [list(blocks(section(rule, "Failing"))) for rule in RuleRegistry()]
    texts = [each[0][2] for each in examples if [language for language, *_ in each] == ["onnx"]]
    models = list(filter(can_be_stored_otherwise, map(onnx.parser.parse_model, texts)))
    assert len(models) > 30
    for model in models:
        assert_alike(forms(model))


@pytest.mark.parametrize("pattern", ["faults/*/bad.onnx", "exported/ts_*.onnx", "exported/ort_q4*.onnx"])
def test_the_samples(pattern, forms):
    readable = (path for path in sorted((ROOT / "tests/data").glob(pattern)) if is_readable(path))
    models = list(filter(can_be_stored_otherwise, map(onnx.load, readable)))
    assert models
    for model in models:
        assert_alike(forms(model))


def is_readable(path):
    return not any(
        each.rule.code.startswith(("FILE", "PB")) or "external" in each.rule.name for each in diagnose(path)
    )


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs(seed, forms):
    builder = Builder(Random(seed))
    for _ in range(10):
        model, _ = builder.grow()
    del model.graph.output[:-1]  # a constant that is an output would keep its holder
    assert_alike(forms(model))


def around(*thresholds):
    return [threshold + step for threshold in thresholds for step in (0, 1)]


def with_constant(text, elements):
    model = parse(text)
    model.graph.initializer.append(numpy_helper.from_array(elements, "c"))
    return model


def ending_in(last, count, dtype, rest=1):
    """The fault is in the last element, which a reader that stops early misses."""
    return np.append(np.full(count - 1, rest), last).astype(dtype)


INDEX_COUNTS = [*around(MOST_INTEGERS, SMALLEST_PAYLOAD // 4 - 1), MOST_INDICES]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("count", INDEX_COUNTS)
def test_an_index_out_of_range_is_found_among_any_number(count, dtype, forms):
    for last, faults in ((6, []), (7, ["index-out-of-range"]), (-8, ["index-out-of-range"])):
        model = with_constant(
            "g (float[7] x) => (float[?] y) { y = Gather(x, c) }", ending_in(last, count, dtype)
        )
        assert [found(form) for form in forms(model)] == [faults] * len(FORMS)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("count", INDEX_COUNTS[:-1])
@pytest.mark.parametrize(
    "nodes",
    [
        "y = GatherElements(x, c)",
        "moved = Transpose(c)  y = Gather(x, moved)",
        "wide = Cast<to=7>(c)  y = Gather(x, wide)",
    ],
)
def test_the_greatest_index_bounds_an_axis(nodes, count, dtype, forms):
    model = with_constant(f"g (float[n] x) => (float[?] y) {{ {nodes} }}", ending_in(6, count, dtype))
    for each in map(contract, forms(model)):
        assert (each["complete"], [condition["text"] for condition in each["conditions"]]) == (
            True,
            ["n: 7 or more"],
        )


@pytest.mark.parametrize("pairs", [*around(MOST_INTEGERS // 2), MOST_INDICES // 2])
@pytest.mark.parametrize(("last", "faults"), [([6, 2], []), ([2, 6], ["index-out-of-range"])])
def test_each_place_of_an_index_tuple_is_held_against_its_own_axis(last, faults, pairs, forms):
    indices = ending_in(last, 2 * pairs - 1, np.int64).reshape(pairs, 2)
    model = with_constant(
        "g (float[7,3] x) => (float[?] y) { same = Identity(c)  y = GatherND(x, same) }", indices
    )
    assert [found(form) for form in forms(model)] == [faults] * len(FORMS)


@pytest.mark.parametrize("count", around(MOST_INTEGERS))
def test_a_negative_position_is_found_among_any_number(count, forms):
    text = f"""g (float[1,1,{count},4] x, float[9,2] cache) => (float[1,1,{count},4] y) {{
        y = RotaryEmbedding(x, cache, cache, c)
    }}"""
    model = with_constant(text, ending_in(-1, count, np.int64)[None])
    model.opset_import[0].version = 23
    assert [found(form) for form in forms(model)] == [["index-out-of-range"]] * len(FORMS)


def test_more_indices_than_are_read_leave_the_contract_incomplete(forms):
    indices = ending_in(6, MOST_INDICES + 1, np.int32)
    model = with_constant("g (float[n] x) => (float[?] y) { y = Gather(x, c) }", indices)
    assert not any(contract(form)["complete"] for form in forms(model))


@pytest.mark.parametrize(
    "count", [*around(MOST_FLOATS, SMALLEST_PAYLOAD // 4 - 1, WITHOUT_WEIGHTS), CHUNK_BYTES // 4 + 1]
)
@pytest.mark.parametrize(
    ("result", "node", "last", "rule"),
    [
        ("float", "Div(x, c)", 0, "division-by-zero"),
        ("float16", "Cast<to=10>(c)", 1e6, "cast-overflows-constant"),
        ("float", "Mul(x, c)", np.nan, "nan-weights"),
        ("float", "Mul(x, c)", np.inf, "infinite-weights"),
    ],
)
def test_a_bad_float_is_found_among_any_number(result, node, last, rule, count, forms):
    text = f"g (float[{count}] x) => ({result}[{count}] y) {{ y = {node} }}"
    for form in forms(with_constant(text, ending_in(last, count, np.float32))):
        assert rule in [each.rule.name for each in diagnose(form, weights=True)]
        assert (rule in found(form)) == (count <= WITHOUT_WEIGHTS and "weights" not in rule)


@pytest.mark.parametrize("count", [*around(MOST_FLOATS, SMALLEST_PAYLOAD // 4 - 1), *around(MOST_SCALES)])
def test_a_bad_scale_is_found_among_as_many_as_are_read(count, forms):
    text = f"g (int8[{count}] x) => (float[{count}] y) {{ y = DequantizeLinear<axis=0>(x, c) }}"
    for form in forms(with_constant(text, ending_in(0, count, np.float32, rest=0.5))):
        assert ("invalid-scale" in found(form)) == (count <= MOST_SCALES)


@pytest.mark.parametrize(
    ("attribute", "given"), [("value_ints: ints", "[1, 7]"), ("value: tensor", "int64[2] {1, 7}")]
)
def test_a_constant_that_a_call_gives(attribute, given):
    model = parse(f"""g (float[7] x) => (float[2] y) {{ y = local.Pick<places = {given}>(x) }}
        <domain: "local", opset_import: ["": 21]>
        Pick <places> (x) => (y) {{ c = Constant<{attribute} = @places>()  y = Gather(x, c) }}""")
    assert found(model) == ["index-out-of-range"]
