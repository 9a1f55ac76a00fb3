import os
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_doctor.cli import composing
from onnx_doctor.storage import writer
from tests.command_line import peak_mebibytes
from tests.compose.running import (
    BRANCHING,
    EXPORTED,
    X,
    assert_identical,
    calling,
    feeds_for,
    invoke,
    names,
    run,
    save,
    unary,
)
from tests.models import found, parse, session

FORK = "g (float[N,3] x) => (float[N,3] y, float[N,3] z) { y = Relu(x)  z = Abs(x) }"
SUM = "g (float[N,3] u, float[N,3] w) => (float[N,3] v) { v = Add(u, w) }"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.onnx"


@pytest.fixture
def merge(tmp_path, out):
    def merging(a, b, *flags, code=0):
        paths = [
            save(model, tmp_path / f"{name}.onnx") if isinstance(model, onnx.ModelProto) else model
            for name, model in (("a", a), ("b", b))
        ]
        said = invoke("merge", *paths, "-o", out, *flags, code=code)
        assert out.exists() == (code == 0)
        return said

    return merging


def test_the_only_output_joins_the_only_input_and_inner_names_give_way(merge, out):
    a, b = unary("Relu", "x", "y"), unary("Neg", "x", "y")
    a.graph.node[0].name = b.graph.node[0].name = "node"
    said = merge(a, b)
    assert "Joined 'y' -> 'x'." in said
    assert "Renamed 1 node and 1 value" in said
    assert (run(out, x=X)["y"] == -X.clip(0)).all()


def test_equal_names_are_joined(merge, out):
    assert "Joined 'z' -> 'z'." in merge(parse(FORK), unary("Neg", "z", "v"))
    assert list(run(out, x=X)) == ["y", "v"]


def test_an_unclear_join_lists_both_sides(merge):
    said = merge(parse(FORK), parse(SUM), code=2)
    assert all(f"  {name}  float32[N,3]\n" in said for name in "yzuw")
    assert "--io-map" in said


@pytest.mark.parametrize(
    "flags", [["--io-map", "y=u", "--io-map", "z=w"], ["--io-map", "y=u", "z=w"], ["--io-map=y=u,z=w"]]
)
def test_spellings_of_a_list(merge, out, flags):
    merge(parse(FORK), parse(SUM), *flags, "--outputs", "y", "v", "--inputs", "x")
    got = run(out, x=X)
    assert list(got) == ["y", "v"]
    assert (got["v"] == X.clip(0) + abs(X)).all()


def test_names_may_hold_separators(merge, out):
    merge(
        unary("Relu", "x", '"a=b,c"'),
        unary("Neg", '"d=e"', '"f,g"'),
        "--io-map",
        "a=b,c=d=e",
        "--outputs",
        "f,g",
    )
    assert list(run(out, x=X)) == ["f,g"]


def test_a_malformed_pair_is_a_usage_error(merge):
    assert "OUT_NAME=IN_NAME, not 'y'" in merge(parse(FORK), parse(SUM), "--io-map", "y", code=2)


def test_clashing_ports_get_a_message(merge, out):
    pair = unary("Relu", "w", "y"), parse(SUM), "--io-map", "y=u"
    said = merge(*pair, code=2)
    assert all(word in said for word in ("port named 'w'", "--prefix2", "--share-input"))
    merge(*pair, "--prefix2", "b_")
    assert list(run(out, w=X, b_w=X)) == ["b_v"]


def test_weights_of_ir_version_3_are_no_ports(merge, out):
    model = parse("g (float[N,3] x, float[1] w) => (float[N,3] y) <float[1] w = {2}> { y = Mul(x, w) }", 8, 3)
    merge(model, model, "--inputs", "x")
    assert (run(out, x=X)["y"] == 4 * X).all()


def test_a_shared_input_feeds_both(merge, out):
    merge(unary("Relu", "w", "y"), parse(SUM), "--share-input", "w")
    assert (run(out, w=X)["v"] == X.clip(0) + X).all()


def test_two_models_side_by_side(merge, out):
    merge(
        unary("Relu", "x", "y"),
        unary("Neg", "x", "y"),
        "--share-input",
        "x",
        "--prefix1",
        "a_",
        "--prefix2",
        "b_",
    )
    assert_identical([*run(out, x=X).values()], [np.maximum(X, 0), -X])


def test_a_shared_input_must_fit(merge):
    assert "shapes differ" in merge(
        unary("Neg", "x", "y"), unary("Neg", "x", "z", "float[3]"), "--share-input", "x", code=2
    )


def test_names_inside_subgraphs_give_way(merge, out):
    merge(parse(BRANCHING), unary("Neg", "u", "sum"))
    assert (run(out, x=X, c=np.array(False))["sum"] == -2 * X).all()
    merge(unary("Neg", "two", "r"), parse(BRANCHING), "--io-map", "r=x")
    assert (run(out, two=X, c=np.array(False))["y"] == -2 * X).all()


def test_a_function_that_differs_only_in_what_it_calls_is_renamed(merge, out):
    def nested(source, result, body):
        model = calling(source, result, "local.G")
        model.functions.extend(calling("x", "y", body, name="G").functions)
        return model

    merge(nested("x", "y", "Neg"), nested("u", "v", "Relu"))
    assert names(onnx.load(out).functions) == ["F", "G", "F_2", "G_2"]
    assert (run(out, x=X)["v"] == (-X).clip(0)).all()


def test_header_fields(merge, out):
    a, b = unary("Relu", "x", "y"), unary("Neg", "u", "v")
    helper.set_model_props(a, {"step": "pre"})
    helper.set_model_props(b, {"step": "net"})
    fields = {"producer_name": "me", "producer_version": "2", "domain": "com.example", "model_version": 7}
    flags = [f"--{field.replace('_', '-')}={value}" for field, value in fields.items()]
    merge(a, b, *flags, "--name", "both", "--doc-string", "Two in one")
    merged = onnx.load(out)
    assert {field: getattr(merged, field) for field in fields} == fields
    assert (merged.graph.name, merged.graph.doc_string) == ("both", "Two in one")
    assert [(entry.key, entry.value) for entry in merged.metadata_props] == [
        ("step", "pre"),
        ("step_2", "net"),
    ]


def test_different_versions_need_upgrade(merge, out):
    pair = (
        parse("g (float[N,3] x) => (float[N,1] y) { y = ReduceSum<axes = [1]>(x) }", 11, 6),
        unary("Neg", "u", "v", "float[N,1]"),
    )
    assert "--upgrade" in merge(*pair, code=2)
    assert "Lifted the first model's opset ai.onnx from 11 to 21." in merge(*pair, "--upgrade")
    assert (run(out, x=X)["v"] == -X.sum(1, keepdims=True)).all()


def test_nothing_is_written_if_the_join_makes_an_error(merge):
    b = parse("g (float[?,?] u) => (float[?,1] v) <float[4,1] w = {1, 2, 3, 4}> { v = MatMul(u, w) }")
    said = merge(unary("Relu", "x", "y"), b, code=2)
    assert "1 new error" in said
    assert "MatMul" in said


def test_an_error_that_was_there_is_only_mentioned(merge):
    b = parse("g (float[2,3] u) => (float[?,1] v) <float[4,1] w = {1, 2, 3, 4}> { v = MatMul(u, w) }")
    assert "inherits 1 error" in merge(unary("Relu", "x", "y", "float[2,3]"), b, "--prefix2", "b_")


def test_errors_are_inherited_through_a_prefix_although_nodes_are_dropped(merge):
    ports = "(float[2,3] x) => (float[?,1] y, float[2,3] z) <float[4,1] w = {1, 2, 3, 4}>"
    a = parse(f"g {ports} {{ y = MatMul(x, w)  z = Neg(x) }}")
    flags = "--io-map", "y=i", "--outputs", "o", "--prefix1", "a_"
    assert "inherits 1 error" in merge(a, unary("Relu", "i", "o", "float[?,1]"), *flags)


def test_a_node_that_onnx_and_the_runtime_infer_differently_is_rewritten(merge):
    pooling = "MaxPool<kernel_shape = [1], strides = [3], ceil_mode = 1>"
    b = parse(f"g (float[2,1,3] i) => (float[?,?,?] o) {{ o = {pooling}(i) }}")
    assert "Rewrote MaxPool" in merge(unary("Relu", "x", "y", "float[2,1,3]"), b)


def scaling(path, factor, external=True):
    model = parse("g (float[N,1024] x) => (float[N,1024] y) { y = Mul(x, w) }")
    model.graph.initializer.append(numpy_helper.from_array(np.full(1024, factor, np.float32), "w"))
    return save(model, path, save_as_external_data=external, location="model.data")


def factor_of(path):
    return set(run(path, x=np.ones((1, 1024), np.float32))["y"].flat)


def test_data_files_of_one_name_are_both_carried_along(merge, out, tmp_path):
    a, b = scaling(tmp_path / "a/model.onnx", 2), scaling(tmp_path / "b/model.onnx", 3)
    assert "out.onnx.data" in merge(a, b)
    a.with_suffix(".data").unlink()
    b.with_suffix(".data").unlink()
    assert factor_of(out) == {6}


def test_the_output_may_be_an_input_but_not_its_data(tmp_path):
    a, b = scaling(tmp_path / "a/model.onnx", 2), scaling(tmp_path / "b/model.onnx", 3)
    assert "is a data file of" in invoke("merge", a, b, "-o", b.with_suffix(".data"), code=2)
    invoke("merge", a, b, "-o", b)
    invoke("merge", a, b, "-o", b)
    assert (factor_of(a), factor_of(b)) == ({2}, {12})


def test_missing_data_is_refused(merge, tmp_path):
    a, b = scaling(tmp_path / "a/model.onnx", 2), scaling(tmp_path / "b/model.onnx", 3)
    b.with_suffix(".data").unlink()
    assert "'model.data'" in merge(a, b, code=2)


def test_a_result_past_the_limit_goes_to_external_data(merge, out, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "LARGEST_FILE", 6000)
    monkeypatch.setattr(composing, "_SLOW_TO_WRITE", 6000)
    said = merge(scaling(tmp_path / "a.onnx", 2, False), scaling(tmp_path / "b.onnx", 3, False))
    assert "100%" in said
    assert out.stat().st_size < 1000
    assert factor_of(out) == {6}


def adapter(shape):
    """From a classifier's scores to the input of another network."""
    sizes = ",".join(map(str, shape))
    text = f"""g (float[batch,10] x) => (float[batch,{sizes}] y) <int64[{len(shape)}] rest = {{{sizes}}}> {{
        mean = ReduceMean(x)  batch = Shape<end = 1>(x)  shape = Concat<axis = 0>(batch, rest)
        y = Expand(mean, shape)
    }}"""
    return parse(text, opset=17, ir_version=8)


@pytest.mark.parametrize(
    "chain",
    [
        ["dynamo_cond", "ts_control_flow"],
        ["ts_control_flow", "ts_control_flow"],
        ["ts_cnn_functions", (3, 64, 64), "ts_cnn_functions"],
        ["dynamo_cnn_external", (3, 64, 64), "ort_qdq_cnn"],
        ["ts_cnn_functions", (3, 64, 64), "dynamo_cnn_external"],
        ["ort_qdq_cnn", (4,), "xgboost_classifier"],
    ],
    ids=str,
)
def test_real_exports_compute_what_they_do_in_turn(chain, tmp_path, out):
    paths = [
        EXPORTED / f"{link}.onnx" if isinstance(link, str) else save(adapter(link), tmp_path / "adapter.onnx")
        for link in chain
    ]
    feeds = feeds_for(session(paths[0]))
    wanted = list(feeds.values())
    for loaded in map(session, paths):
        wanted = loaded.run(None, {loaded.get_inputs()[0].name: wanted[0]})
    for index, path in enumerate(paths[1:]):
        invoke("merge", out if index else paths[0], path, "-o", out, "--upgrade")
    assert found(out, "error") == []
    assert_identical([*run(out, **feeds).values()], wanted)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize(
    "rows",
    [
        20_000,
        pytest.param(
            270_000, marks=pytest.mark.skipif("ONNX_DOCTOR_BIG" not in os.environ, reason="writes 4.4 GB")
        ),
    ],
)
def test_memory_does_not_grow_with_the_weights(rows, tmp_path, out):
    tables = "i = ArgMax<axis = 1, keepdims = 0>(x)  y = Gather(table, i)"
    for name, first in (("a", 7), ("b", 9)):
        table = np.zeros((rows, 1024), np.float32)
        table[:1024] = np.roll(np.eye(1024), first, 1)
        model = parse(f"g (float[N,1024] x) => (float[N,1024] y) {{ {tables} }}")
        model.graph.initializer.add(
            name="table", data_type=TensorProto.FLOAT, dims=table.shape
        ).raw_data = table.tobytes()
        del table
        onnx.save(model, tmp_path / f"{name}.onnx")
    del model
    try:
        assert peak_mebibytes("merge", tmp_path / "a.onnx", tmp_path / "b.onnx", "-o", out) < 110
        assert session(out).run(None, {"x": np.eye(1, 1024, dtype=np.float32)})[0].argmax() == 16
    finally:
        for path in tmp_path.iterdir():
            path.unlink()


def test_an_old_error_is_not_new_because_the_shapes_in_its_message_changed(tmp_path):
    faulty = "g (float[N,3] x, float[M,4] w) => (float[N,3] y, float[] z) { y = Relu(x)  z = Add(x, w) }"
    path = save(parse(faulty), tmp_path / "a.onnx")
    invoke("merge", path, path, "--prefix2", "b/", "--io-map", "y=x", "-o", tmp_path / "out.onnx")
    assert names(onnx.load(tmp_path / "out.onnx").graph.output) == ["z", "b/y", "b/z"]


def test_an_upgrade_that_the_runtime_would_not_take_needs_another_target(merge):
    a = parse("g (float[N,3] x) => (float[N,3] y) { y = RandomNormalLike(x) }", 15, 8)
    b = parse("g (float[N,3] u) => (float[N,3] v) { v = Relu(u) }", 23, 11)
    assert "takes both originals" in merge(a, b, "--upgrade", code=2)
    merge(a, b, "--upgrade", "--target", "tensorrt")
