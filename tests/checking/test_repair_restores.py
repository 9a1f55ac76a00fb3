"""Real exports are damaged in many ways at once, none of which changes what they mean."""

import itertools
import random
from pathlib import Path

import onnx
import pytest
from onnx import helper

from onnx_doctor.checking.repair import fix_file
from onnx_doctor.model.build import index_model
from onnx_doctor.storage.reader import read_model
from tests.checking.test_repair import selecting
from tests.compose.running import assert_identical, feeds_for
from tests.models import checker_accepts, session

EXPORTED = Path(__file__).parent.parent / "data" / "exported"
SAMPLES = (
    "dynamo_cond",
    "ts_control_flow",
    "ts_cnn_functions",
    "ts_lstm",
    "ort_qdq_cnn",
    "skl_forest_zipmap",
)


def graphs(model):
    return [graph for graph in model.graphs if graph.target_type == "graph"]


def shuffle_nodes(model, rng):
    for graph in model.graphs:
        graph.proto.node.sort(key=lambda node: rng.random())


def repeat_node_names(model, rng):
    for node in model.nodes:
        node.proto.name = rng.choice(("a", "a_1", ""))


def blank_graph_names(model, rng):
    for graph in graphs(model):
        graph.proto.name = ""


def drop_type_tags(model, rng):
    for node in model.nodes:
        for attribute in node.attributes.values():
            if attribute.filled and rng.random() < 0.3:
                attribute.proto.ClearField("type")


def repeat_entries(model, rng):
    model.proto.metadata_props.add(key="k", value="v")
    for entries in (model.proto.graph.initializer, model.proto.opset_import, model.proto.metadata_props):
        entries.extend(list(entries)[-1:])


def add_waste(model, rng):
    for number, graph in enumerate(graphs(model)):
        names = [f"waste_{number}_{step}" for step in range(4)]
        graph.proto.initializer.append(helper.make_tensor(names[0], 1, [1], [0]))
        graph.proto.node.extend(helper.make_node("Neg", [a], [b]) for a, b in itertools.pairwise(names))
    model.proto.opset_import.add(domain="unused", version=1)


def write_minus_one(model, rng):
    for entry in (*model.proto.graph.value_info, *model.proto.graph.output):
        for dim in entry.type.tensor_type.shape.dim:
            if not dim.HasField("dim_value"):
                dim.dim_value = -1


def drop_function_imports(model, rng):
    kept = [
        opset for opset in model.proto.opset_import if opset.domain not in {f.domain for f in model.functions}
    ]
    del model.proto.opset_import[:]
    model.proto.opset_import.extend(kept)


DAMAGES = (
    shuffle_nodes,
    repeat_node_names,
    blank_graph_names,
    drop_type_tags,
    repeat_entries,
    add_waste,
    write_minus_one,
    drop_function_imports,
)


def restores(sample, seed, path):
    rng, proto = random.Random(seed), onnx.load(EXPORTED / f"{sample}.onnx")
    for damage in rng.sample(DAMAGES, 6):
        damage(index_model(proto), rng)
    path.write_bytes(proto.SerializeToString())
    outcome = fix_file(read_model(path), selecting())
    assert outcome.refusal is None
    assert [finding.message for finding in outcome.remaining if finding.level == "error"] == []
    assert not fix_file(read_model(path), selecting()).fixed
    assert checker_accepts(path) or not checker_accepts(EXPORTED / f"{sample}.onnx")
    original = session(EXPORTED / f"{sample}.onnx")
    feeds = feeds_for(original)
    assert_identical(session(path).run(None, feeds), original.run(None, feeds))


@pytest.mark.parametrize("sample", SAMPLES)
def test_safe_fixes_restore_what_the_export_computed(sample, tmp_path):
    for seed in range(2):
        restores(sample, seed, tmp_path / "m.onnx")
