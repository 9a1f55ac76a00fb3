import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from onnx_doctor import RuleRegistry, diagnose
from onnx_doctor.checking.repair import diff_file, errors_of, fix_file
from onnx_doctor.diagnostics_providers import builtin_providers
from onnx_doctor.lint.context import Context
from onnx_doctor.lint.engine import lint
from onnx_doctor.lint.finding import Finding
from onnx_doctor.lint.new_errors import new_errors
from onnx_doctor.model.build import index_model
from onnx_doctor.storage.reader import read_model
from tests.compose.running import assert_identical, feeds_for
from tests.models import checker_accepts, found, parse, session

DATA = Path(__file__).parent.parent / "data"
RULES = RuleRegistry()
UNNAMED = '"" (float[2] x) => (float[2] y) { y = Relu(x) }'


def selecting(*names):
    def enabled(rule):
        return rule.name in names if names else rule.default_enabled

    return lambda model: lint(Context(model), builtin_providers(), enabled)


def fix(path, *names, **options):
    return fix_file(read_model(path), selecting(*names), **options)


def fixing_by(change, applies=lambda model: True):
    """Findings of a rule whose fix is `change(proto)`."""
    return lambda model: (
        [Finding(model, "Made up.", fix=lambda editor: change(model.proto), rule=RULES["ONNX001"])]
        * applies(model)
    )


@pytest.fixture
def save(tmp_path):
    def save(model):
        (tmp_path / "m.onnx").write_bytes(
            (parse(model) if isinstance(model, str) else model).SerializeToString()
        )
        return tmp_path / "m.onnx"

    return save


def identity(path):
    return path.stat().st_ino, path.stat().st_mtime_ns, path.read_bytes()


def loads(path):
    try:
        session(path)
    except Exception:  # noqa: BLE001 - ONNX Runtime's errors share no base class
        return False
    return checker_accepts(path)


@pytest.mark.parametrize("sample", sorted(DATA.glob("keep-intact/*")), ids=lambda path: path.name)
def test_naming_the_graph_changes_no_other_byte(sample, tmp_path):
    path = shutil.copytree(sample, tmp_path / "copy") / "model.onnx"
    others = {other: identity(other) for other in path.parent.iterdir() if other != path}
    assert [each.rule.code for each in fix(path, "empty-graph-name").fixed] == ["ONNX001"]
    expected = onnx.ModelProto.FromString((sample / "model.onnx").read_bytes())
    expected.graph.name = "main_graph"
    assert path.read_bytes() == expected.SerializeToString()
    assert {other: identity(other) for other in path.parent.iterdir() if other != path} == others


def test_the_faulty_samples_gain_no_error_and_many_load_again(tmp_path):
    cured = []
    for path in sorted(shutil.copytree(DATA / "faults", tmp_path / "faults").glob("*/bad.onnx")):
        before = diagnose(path)
        if not any(each.rule.fixable for each in before):
            continue
        errors, loaded = set(found(path, "error")), loads(path)
        assert fix(path, unsafe=True).refusal is None, path
        assert set(found(path, "error")) <= errors, path
        assert loads(path) >= loaded, path
        cured += [path] * (loads(path) > loaded)
        once = identity(path)
        assert (fix(path, unsafe=True).fixed, identity(path)) == ((), once), path
    assert len(cured) >= 10


def test_with_nothing_to_fix_only_a_copy_is_written(save, tmp_path):
    path = save("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    path.write_bytes(path.read_bytes() + b"\x08\x8a\x00")  # not as protobuf would write it
    before = identity(path)
    fix(path)
    fix(path, output=tmp_path / "." / "m.onnx")
    fix(path, output=tmp_path / "copy.onnx")
    assert identity(path) == before
    assert (tmp_path / "copy.onnx").read_bytes() == path.read_bytes()


def test_output_leaves_the_original_alone(save, tmp_path):
    path = save(UNNAMED)
    before = identity(path)
    outcome = fix(path, output=tmp_path / "new.onnx")
    assert (outcome.model.graph.name, outcome.remaining, identity(path)) == ("main_graph", [], before)


def test_fixing_repeats_and_keeps_to_the_selection(save):
    text = '"" (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = Relu(a) a = Neg(x) dead = Add(x, w) }'
    assert [each.rule.name for each in fix(save(text), "unsorted-graph-nodes").fixed] == [
        "unsorted-graph-nodes"
    ]
    path = save(text)
    assert fix(path).remaining == []
    graph = onnx.load(path).graph
    assert ([node.op_type for node in graph.node], list(graph.initializer)) == (["Neg", "Relu"], [])


def test_an_unsafe_fix_has_to_be_asked_for(save):
    path = save("g (float[2] x, float[2] spare) => (float[2] y) { y = Relu(x) }")
    assert not fix(path).fixed
    assert len(fix(path, unsafe=True).model.graph.inputs) == 1


def test_a_new_error_of_an_unselected_rule_stops_the_write(save):
    path = save(UNNAMED)
    before = identity(path)
    find = fixing_by(
        lambda proto: proto.graph.node[0].input.append("x"), lambda model: len(model.nodes[0].inputs) < 2
    )
    outcome = fix_file(read_model(path), find)
    assert "graph:node/0(Relu)" in outcome.refusal and "--ignore ONNX001" in outcome.refusal
    assert (outcome.fixed, len(outcome.remaining), identity(path)) == ((), 1, before)
    assert diff_file(read_model(path), "m.onnx", find) == ("", (), outcome.refusal, ())


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda proto: setattr(proto, "model_version", 1 - proto.model_version), "does not settle"),
        (lambda proto: setattr(proto, "model_version", 1 + proto.model_version), "does not settle"),
        (lambda proto: proto.graph.node[7], "IndexError"),
    ],
)
def test_a_broken_fix_writes_nothing(change, reason, save):
    path = save(UNNAMED)
    before = identity(path)
    assert reason in fix_file(read_model(path), fixing_by(change)).refusal
    assert identity(path) == before


def test_a_fix_that_changes_nothing_is_not_listed(save):
    outcome = fix_file(read_model(save(UNNAMED)), fixing_by(lambda proto: None))
    assert (outcome.fixed, len(outcome.remaining), outcome.refusal) == ((), 1, None)


def test_after_a_refusal_the_originals_findings_remain(save):
    path = save(UNNAMED)
    path.chmod(0o444)
    outcome = fix(path)
    assert "read-only" in outcome.refusal
    assert [finding.rule.code for finding in outcome.remaining] == ["ONNX001"]


def test_an_old_error_on_a_moved_and_renamed_node_is_not_new(save):
    path = save("""g (float[2] x, float[3] z) => (float[2] y) {
        [twin] y = Add(a, z)
        dead = Abs(x)
        [twin] a = Neg(x)
    }""")
    outcome = fix(path)
    assert outcome.refusal is None and len(outcome.fixed) >= 3
    assert found(path, "error") == ["broadcast-mismatch"]


def test_errors_are_paired_across_a_copy_one_for_one():
    def errors(body):
        return errors_of(index_model(parse(f"g (float[2] x, float[3] z) => (float[2] y) {{ {body} }}")))

    before = errors("y = Add(x, z)")
    assert not new_errors(before, errors("a = Neg(x) [sum] y = Add(a, z)"))
    assert len(new_errors(before, errors("a = Add(x, z) y = Add(x, z)"))) == 1
    assert len(new_errors(before, errors("y = Mul(x, z)"))) == 1


@pytest.mark.parametrize(("last", "is_fixed"), [(0.0, True), (-0.0, False)])
def test_duplicate_weights_go_only_if_every_bit_is_the_same(last, is_fixed, save):
    model = parse("g (float[1024] x) => (float[1024] y) { y = Add(x, w) }")
    weights = np.array([np.nan] * 1023 + [0.0], np.float32)
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    model.graph.initializer.append(helper.make_tensor("w", 1, [1024], weights))
    weights[-1] = last
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    assert len(fix(save(model), "non-unique-initializer-name").model.tensors) == (1 if is_fixed else 3)


def test_the_diff_shows_the_change_without_weights_and_writes_nothing(save):
    path = save('"" (float[2] x) => (float[2] y) <float[2] w = {1234.5, 2}> { y = Add(x, w) }')
    before = identity(path)
    assert diff_file(read_model(path), "m.onnx", selecting()).diff.splitlines() == [
        "--- m.onnx",
        "+++ m.onnx",
        "@@ -1,6 +1,7 @@",
        " ir_version: 10",
        ' opset_import: "" 21',
        " graph:",
        '+  name: "main_graph"',
        "   input: float32[2] x",
        "   initializer: float32[2] w = <8 bytes>",
        "   node: y = Add(x, w)",
    ]
    assert identity(path) == before
    fix(path)
    assert diff_file(read_model(path), "m.onnx", selecting()).diff == ""


@pytest.mark.parametrize("sample", sorted(DATA.glob("exported/*.onnx")), ids=lambda path: path.stem)
def test_a_real_export_computes_the_same_bits(sample, tmp_path):
    if sample.stem == "skl_tfidf_logreg" and not loads(sample):
        pytest.skip("its StringNormalizer needs the en_US locale")
    every_rule = selecting(*(rule.name for rule in RULES if rule.fix == "safe"))
    assert fix_file(read_model(sample), every_rule, output=tmp_path / "m.onnx").refusal is None
    before, after = session(sample), session(tmp_path / "m.onnx")
    ports = [
        [(port.name, port.type) for port in each.get_inputs() + each.get_outputs()]
        for each in (before, after)
    ]
    assert ports[0] == ports[1]
    feeds = feeds_for(before)
    assert_identical(after.run(None, feeds), before.run(None, feeds))


@pytest.mark.parametrize(
    "body", ["(float[2] typo) { y = Add(x, w) }", "(float[2] y) { a = Add(x, w) y = Neg(b) }"]
)
def test_nothing_is_unused_in_a_broken_graph(body, save):
    model = parse(f"g (float[2] x) => {body}")
    model.graph.initializer.append(helper.make_tensor("w", 1, [2], [1, 2]))
    assert not fix(save(model), unsafe=True).fixed


def test_what_training_info_refers_to_stays(save):
    model = parse('"" (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = Relu(x) loss = Neg(x) }')
    training = model.training_info.add()
    training.algorithm.CopyFrom(onnx.parser.parse_graph("t () => (float[2] next) { next = Sub(w, loss) }"))
    training.update_binding.add(key="w", value="next")
    path = save(model)
    fix(path, unsafe=True)
    model.graph.name = "main_graph"
    assert onnx.load(path) == model


def test_an_error_from_a_rule_that_usually_warns_stops_the_write(save):
    find = fixing_by(lambda proto: proto.graph.output[0].ClearField("name"))
    assert RULES["ONNX103"].severity == "warning"
    assert "ONNX103" in fix_file(read_model(save(UNNAMED)), find).refusal
