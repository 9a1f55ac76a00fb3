import onnx
import pytest

from tests.compose.running import (
    BRANCHING,
    DATA,
    EXPORTED,
    assert_identical,
    calling,
    feeds_for,
    invoke,
    names,
    save,
)
from tests.models import parse, session


@pytest.mark.parametrize("path", sorted(EXPORTED.glob("*.onnx")), ids=lambda path: path.stem)
def test_real_exports_give_identical_outputs(path, tmp_path):
    invoke("prefix", path, "p/", "-o", tmp_path / "out.onnx")
    before, after = session(path), session(tmp_path / "out.onnx")
    feeds = feeds_for(before)
    assert names(after.get_outputs()) == [f"p/{name}" for name in names(before.get_outputs())]
    assert_identical(after.run(None, {f"p/{name}": feeds[name] for name in feeds}), before.run(None, feeds))


@pytest.mark.parametrize("category", ["nodes", "edges", "inputs", "outputs", "initializers", "functions"])
def test_each_switch_keeps_its_own_names(category, tmp_path):
    model = parse(BRANCHING)
    model.functions.extend(calling("x", "y", "Neg").functions)
    model.graph.value_info.extend(onnx.parser.parse_graph("g (float[N,3] t, float[3] w) => () {}").input)
    invoke("prefix", save(model, tmp_path / "m.onnx"), "p_", f"--no-{category}", "-o", tmp_path / "m.onnx")
    result = onnx.load(tmp_path / "m.onnx")
    samples = {
        "nodes": result.graph.node[1].name,
        "edges": result.graph.node[0].output[0],
        "inputs": result.graph.input[0].name,
        "outputs": result.graph.output[0].name,
        "initializers": result.graph.initializer[0].name,
        "functions": result.functions[0].name,
    }
    assert [kind for kind, name in samples.items() if not name.startswith("p_")] == [category]


@pytest.mark.parametrize(
    "path", sorted(DATA.glob("keep-intact/*/model.onnx")), ids=lambda path: path.parent.name
)
def test_nothing_but_names_changes(path, tmp_path):
    flags = [f"--no-{kind}" for kind in ("nodes", "edges", "inputs", "outputs", "initializers", "functions")]
    invoke("prefix", path, "p_", *flags, "-o", tmp_path / "out.onnx")
    assert onnx.load(tmp_path / "out.onnx", load_external_data=False) == onnx.load(
        path, load_external_data=False
    )


def test_a_file_that_is_no_model_is_named(tmp_path):
    said = invoke("prefix", DATA / "faults/html-page/bad.onnx", "p_", "-o", tmp_path / "out.onnx", code=2)
    assert "bad.onnx" in said
    assert not list(tmp_path.iterdir())
