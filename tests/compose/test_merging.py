import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_doctor.compose import check_overlapping_names, merge_graphs, merge_models
from tests.compose.running import BRANCHING, X, calling, dims, invoke, names, run, save, unary
from tests.models import parse

FORK = "g (float[N,3] x, float[N,3] k) => (float[N,3] y, float[N,3] z) { y = Relu(x)  z = Neg(k) }"


@pytest.fixture
def a():
    return unary("Relu", "x", "y")


@pytest.fixture
def b():
    return unary("Neg", "u", "v")


@pytest.mark.parametrize(
    ("type_text", "cause"),
    [
        ("int64[N,3]", "types"),
        ("float[N,4]", "shapes"),
        ("float[N,3,1]", "shapes"),
        ("seq(float[N,3])", "types"),
    ],
)
def test_joined_ports_must_fit(a, type_text, cause):
    b = unary("Identity", "u", "v", type_text)
    with pytest.raises(ValueError, match=f"'y' is float32.N,3.*'u'.*{cause}"):
        merge_models(a, b, [("y", "u")])
    with pytest.raises(ValueError, match=cause):
        merge_graphs(a.graph, b.graph, [("y", "u")])


def test_an_undeclared_shape_is_inferred_for_the_fit(a):
    a.graph.output[0].type.tensor_type.ClearField("shape")
    with pytest.raises(ValueError, match="shapes differ"):
        merge_models(a, unary("Neg", "u", "v", "float[N,4]"), [("y", "u")])


def test_a_dynamic_axis_fits_a_fixed_one(a):
    assert run(merge_models(a, unary("Neg", "u", "v", "float[2,K]"), [("y", "u")]), x=X)["v"].shape == (2, 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"io_map": [("y", "u"), ("z", "u")]}, "'u' cannot be fed by both 'y' and 'z'"),
        ({"io_map": [("w", "u")]}, "no output 'w'. It has 'y' and 'z'"),
        ({"io_map": [("y", "w")]}, "no input 'w'. It has 'u'"),
        ({"outputs": ["v", "zz"]}, "output 'zz'.*Did you mean 'z'"),
        ({"inputs": ["x", "kk"]}, "input 'kk'"),
        ({"inputs": ["x", "k", "u"]}, "'u' is joined"),
        ({"inputs": ["x"]}, "depend on input 'k'"),
    ],
)
def test_mistaken_ports_are_refused(b, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        merge_models(parse(FORK), b, **{"io_map": [("y", "u")], **arguments})


def test_one_output_may_feed_two_inputs(a):
    b = parse("g (float[N,3] u, float[N,3] w) => (float[N,3] v) { v = Add(u, w) }")
    assert (run(merge_models(a, b, [("y", "u"), ("y", "w")]), x=X)["v"] == 2 * X.clip(0)).all()


@pytest.mark.parametrize("outputs", [["v"], ["b_v"]])
def test_outputs_are_named_with_or_without_the_prefix(a, b, outputs):
    assert list(run(merge_models(a, b, [("y", "u")], outputs=outputs, prefix2="b_"), x=X)) == ["b_v"]


def test_an_unprefixed_name_of_both_graphs_is_ambiguous(a):
    with pytest.raises(ValueError, match="'a_y' or 'b_y'"):
        merge_models(a, a, [], outputs=["y"], prefix1="a_", prefix2="b_")


def test_choosing_ports_drops_what_only_the_others_needed(b):
    a = parse("""
        g (float[N,3] x, float[N,3] k) => (float[N,3] y, float[N,3] z) <float[1] w = {2}, float[N,3] t> {
            y = Relu(x)  t = Mul(k, w)  z = local.F(t)
        }
        <domain: "local", opset_import: ["": 21]> F (p) => (q) { q = Abs(p) }""")
    merged = merge_models(a, b, [("y", "u")], inputs=["x"], outputs=["y", "v"])
    assert [node.op_type for node in merged.graph.node] == ["Relu", "Neg"]
    assert not (merged.graph.initializer or merged.graph.value_info or merged.functions)
    assert list(run(merged, x=X)) == ["y", "v"]


def test_pruning_keeps_what_a_subgraph_captures(b):
    a = parse(BRANCHING)
    a.graph.output.append(helper.make_tensor_value_info("t", TensorProto.FLOAT, ["N", 3]))
    merged = merge_models(a, b, [("y", "u")], outputs=["v"])
    assert (run(merged, x=X, c=np.array(True))["v"] == -(X.clip(0) + np.array([1, 2, 3]))).all()


def test_a_joined_input_is_followed_into_subgraphs():
    merged = merge_models(unary("Neg", "s", "r"), parse(BRANCHING), [("r", "x")])
    assert (run(merged, s=X, c=np.array(False))["y"] == -2 * X).all()


def test_a_joined_input_loses_its_default(a):
    b = parse("g (float[2,3] u) => (float[2,3] v) <float[2,3] u = {0,0,0,0,0,0}> { v = Neg(u) }")
    merged = merge_models(a, b, [("y", "u")])
    assert not merged.graph.initializer
    assert (run(merged, x=X)["v"] == -X.clip(0)).all()


def test_duplicate_node_names_are_told_apart(a, b):
    a.graph.node[0].name = b.graph.node[0].name = "node"
    merged = merge_models(a, b, [("y", "u")])
    assert names(merged.graph.node) == ["node", "node_2"]
    assert (run(merged, x=X)["v"] == -X.clip(0)).all()


@pytest.mark.parametrize("name", ["u", "y"])
@pytest.mark.parametrize("outputs", [None, ["y", "v"]])
def test_the_second_model_may_pass_an_input_through(a, name, outputs):
    b = parse(f"g (float[N,3] {name}) => (float[N,3] {name}, float[N,3] v) {{ v = Neg({name}) }}")
    merged = merge_models(a, b, [("y", name)], outputs=outputs)
    assert names(merged.graph.output) == (outputs or [name, "v"])
    assert (run(merged, x=X)[merged.graph.output[0].name] == X.clip(0)).all()


def test_the_first_model_may_pass_an_input_through(b):
    merged = merge_models(parse("g (float[N,3] x) => (float[N,3] x) {}"), b, [("x", "u")])
    assert (run(merged, x=X)["v"] == -X).all()


def test_identical_functions_are_kept_once():
    merged = merge_models(calling("x", "y", "Neg"), calling("u", "v", "Neg"), [("y", "u")])
    assert names(merged.functions) == ["F"]
    assert (run(merged, x=X)["v"] == X).all()


def test_different_functions_of_one_name_need_a_prefix():
    pair = calling("x", "y", "Neg"), calling("u", "v", "Relu"), [("y", "u")]
    with pytest.raises(ValueError, match="local function 'F'"):
        merge_models(*pair)
    assert (run(merge_models(*pair, prefix2="b_"), x=X)["b_v"] == (-X).clip(0)).all()


@pytest.mark.parametrize("bare", [0, 1])
def test_a_function_does_not_take_over_a_custom_operator(bare):
    models = calling("x", "y", "Neg"), calling("u", "v", "Neg")
    del models[bare].functions[:]
    with pytest.raises(ValueError, match="local function 'F'"):
        merge_models(*models, [("y", "u")])


def weighted(path, source, result, weight, location):
    model = parse(
        f"g (float[N,3] {source}) => (float[N,3] {result}) {{ {result} = Mul({source}, w_{result}) }}"
    )
    model.graph.initializer.append(numpy_helper.from_array(np.float32(weight), f"w_{result}"))
    save(model, path, save_as_external_data=True, location=location, size_threshold=0)
    return onnx.load(path, load_external_data=False)


def test_unloaded_external_data_stays_a_reference(tmp_path):
    a = weighted(tmp_path / "a.onnx", "x", "y", [2, 2, 2], "a.bin")
    b = weighted(tmp_path / "b.onnx", "u", "v", [3, 3, 3], "b.bin")
    assert (run(save(merge_models(a, b, [("y", "u")]), tmp_path / "m.onnx"), x=X)["v"] == 6 * X).all()
    assert (
        run(save(merge_models(a, a, [("y", "x")], prefix2="_"), tmp_path / "m.onnx"), x=X)["_y"] == 4 * X
    ).all()


def test_two_data_files_of_one_name_are_refused_where_it_shows(tmp_path):
    a = weighted(tmp_path / "a/m.onnx", "x", "y", [2, 2, 2], "data")
    b = weighted(tmp_path / "b/m.onnx", "u", "v", [3], "data")
    with pytest.raises(ValueError, match="external data in 'data'"):
        merge_models(a, b, [("y", "u")])


def test_annotations_metadata_and_unknown_fields_are_kept(a, b):
    unknown = b"\xf8\x07\x2a"
    for model, tensor, value in ((a, "y", "1"), (b, "u", "2")):
        model.graph.initializer.append(numpy_helper.from_array(np.float32(1), f"scale{value}"))
        annotation = model.graph.quantization_annotation.add(tensor_name=tensor)
        annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value=f"scale{value}")
        model.graph.metadata_props.add(key="signature", value=value)
        helper.set_model_props(model, {"license": "MIT", f"part{value}": value})
        model.doc_string = f"Part {value}"
    b.graph.MergeFromString(unknown)
    merged = merge_models(a, b, [("y", "u")], prefix2="b_")
    annotated = [
        (x.tensor_name, x.quant_parameter_tensor_names[0].value) for x in merged.graph.quantization_annotation
    ]
    assert annotated == [("y", "scale1"), ("y", "b_scale2")]
    assert [(x.key, x.value) for x in merged.graph.metadata_props] == [
        ("signature", "1"),
        ("signature_2", "2"),
    ]
    assert [x.key for x in merged.metadata_props] == ["license", "part1", "part2"]
    assert merged.doc_string == "Part 1\n\nPart 2"
    assert merged.graph.SerializeToString().endswith(unknown)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.training_info.add(), "second model has training_info"),
        (lambda m: setattr(m, "ir_version", 9), r"IR version \(10 and 9\).*--upgrade"),
        (
            lambda m: m.opset_import[0].MergeFrom(helper.make_opsetid("ai.onnx", 17)),
            r"\(21 and 17\).*--upgrade",
        ),
        (lambda m: helper.set_model_props(m, {"license": "GPL"}), "metadata key 'license'"),
        (lambda m: m.configuration.add(name="devices", num_devices=4), "configurations named 'devices'"),
    ],
)
def test_what_cannot_be_kept_is_refused_by_name(a, b, change, cause):
    helper.set_model_props(a, {"license": "MIT"})
    a.configuration.add(name="devices", num_devices=2)
    change(b)
    with pytest.raises(ValueError, match=cause):
        merge_models(a, b, [("y", "u")])


def test_overlaps_are_found_in_subgraphs():
    a, b = parse(BRANCHING), parse("g (float[3] u) => (float[3] sum) <float[1] two = {2}> { sum = Neg(u) }")
    assert check_overlapping_names(a.graph, b.graph) == [("edge", ["sum"]), ("initializer", ["two"])]
    with pytest.raises(ValueError, match="overlapping names: both use 'sum' and 'two'"):
        merge_models(a, b, [])


def test_overlaps_leave_out_what_is_joined_and_cross_categories(a):
    b = parse("g (float[N,3] y) => (float[N,3] v) <float[1] x = {1}> { v = Neg(y) }")
    a.graph.value_info.append(a.graph.output[0])
    b.graph.value_info.append(b.graph.input[0])
    assert check_overlapping_names(a.graph, b.graph) == [("edge", ["y", "x"]), ("value_info", ["y"])]
    assert check_overlapping_names(a.graph, b.graph, [("y", "y")]) == [("edge", ["x"])]


def test_unnamed_sparse_indices_do_not_overlap(a, b):
    for model, name in ((a, "s"), (b, "t")):
        values, indices = (
            numpy_helper.from_array(np.float32([1]), name),
            numpy_helper.from_array(np.int64([0])),
        )
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [3]))
    assert check_overlapping_names(a.graph, b.graph) == []
    assert len(merge_models(a, b, [("y", "u")]).graph.sparse_initializer) == 2
    assert ("sparse_initializer", ["s"]) in check_overlapping_names(a.graph, a.graph)


def test_a_symbol_for_unrelated_axes_is_told_apart(a):
    b = parse("""
        g (float[B,3] u, float[N,3] k) => (float["B + N",3] v, float["floor(N/2)"] h) {
            v = Concat<axis=0>(u, k)  h = custom.Half(k)
        }""")
    graph = merge_models(a, b, [("y", "u")]).graph
    assert [dims(port)[0] for port in (*graph.input, *graph.output)] == [
        "N",
        "N_2",
        "B + N_2",
        "floor(N_2/2)",
    ]


def test_a_symbol_that_a_join_ties_is_kept(a):
    b = parse("g (float[N,3] u, float[N,3] k) => (float[N,3] v) { v = Add(u, k) }")
    graph = merge_models(a, b, [("y", "u")]).graph
    assert [dims(port)[0] for port in (*graph.input, *graph.output)] == ["N", "N", "N"]


def test_swapped_symbols_follow_the_join():
    a = parse("g (float[H,W] x) => (float[W,H] y) { y = Transpose(x) }")
    merged = merge_models(a, unary("Neg", "u", "v", "float[H,W]"), [("y", "u")])
    assert dims(merged.graph.output[0]) == ["W", "H"]
    assert run(merged, x=X)["v"].shape == (3, 2)


def test_what_both_models_configure_alike_is_kept_once_and_none_clears_a_field(a, b):
    for model in (a, b):
        model.ir_version, model.producer_name = 11, "exporter"
        model.configuration.add(name="pair", num_devices=2)
    merged = merge_models(a, b, [("y", "u")], producer_name=None)
    assert (names(merged.configuration), merged.HasField("producer_name")) == (["pair"], False)
    assert run(merged, x=X)["v"].tolist() == (-X.clip(0)).tolist()


def test_sequences_are_joined_by_the_shapes_of_their_elements():
    first = parse("g (float[N,3] x) => (seq(float[N,3]) s) { s = SequenceConstruct(x, x) }")
    text = "g (seq(float[N,3]) t) => (float[2,N,3] y) { y = ConcatFromSequence<axis = 0, new_axis = 1>(t) }"
    merged = merge_models(first, parse(text), [("s", "t")])
    assert (dims(merged.graph.output[0]), run(merged, x=X)["y"].shape) == ([2, "N", 3], (2, 2, 3))
    with pytest.raises(ValueError, match="shapes differ"):
        merge_models(first, parse(text.replace("3", "4")), [("s", "t")])


def test_a_sequence_is_not_passed_through_an_identity_that_takes_none():
    first = parse("g (float[3] x) => (seq(float[3]) s) { s = SequenceConstruct(x) }", opset=13)
    with pytest.raises(ValueError, match="opset 13 takes no"):
        merge_models(first, parse("g (seq(float[3]) t) => (seq(float[3]) t) {}", opset=13), [("s", "t")])


def test_an_output_that_both_models_hand_on_is_listed_once(a):
    merged = merge_models(a, parse("g (float[N,3] y) => (float[N,3] y) {}"), [("y", "y")], outputs=["y"])
    assert list(run(merged, x=X)) == ["y"]
    passing = "g (float[N,3] x) => (float[N,3] x) {}"
    assert list(run(merge_models(parse(passing), parse(passing), [("x", "x")]), x=X)) == ["x"]


def test_a_function_that_does_not_clash_keeps_its_name_beside_one_that_does(tmp_path):
    second = calling("u", "v", "local.G")
    second.functions.extend(calling("p", "q", "Abs", name="G").functions)
    paths = save(calling("x", "y", "Neg"), tmp_path / "a.onnx"), save(second, tmp_path / "b.onnx")
    invoke("merge", *paths, "-o", out := tmp_path / "out.onnx")
    assert names(onnx.load(out).functions) == ["F", "F_2", "G"]
    assert run(out, x=X)["v"].tolist() == abs(X).tolist()
