import numpy as np
from onnx import TensorProto, helper, numpy_helper
from playwright.sync_api import expect

from tests.models import parse
from tests.viewer.samples import DATA, diamond, model_of


def test_a_node_shows_its_operands_and_typed_attributes(view):
    custom = helper.make_node("Mystery", ["a", ""], ["y"], "odd", domain="custom", table=list(range(500)))
    viewer = view(model_of([helper.make_node("Selu", ["x"], ["a"], "selu", alpha=0.5), custom], "x", "y"))
    viewer.select("selu")
    assert [viewer.field(key).inner_text() for key in ("Name", "Domain", "Opset")] == [
        "selu",
        "ai.onnx",
        "21",
    ]
    assert (viewer.names_in("Inputs"), viewer.names_in("Outputs")) == (["x"], ["a"])
    assert viewer.field("alpha").inner_text().split() == ["float", "0.5"]
    expect(viewer.field("gamma")).to_contain_text("[default]")
    viewer.select("odd")
    assert [viewer.field(key).inner_text() for key in ("Domain", "Opset", "#1")] == ["custom", "3", "omitted"]
    expect(viewer.field("table")).to_contain_text("11, ...] (500 in all)")
    expect(viewer.inspector.get_by_role("button", name="Doc")).to_be_disabled()


def test_kinds_of_dimension_look_different(view):
    model = parse("g (float[9007199254740993,n,?] x, float s, float[] r) => (float[] y) { y = Sum(x, s, r) }")
    viewer = view(model)
    expected = ["float32[9007199254740993,n,?]", "float32 scalar", "float32[…]"]
    assert [viewer.box(name).locator(".label").inner_text() for name in "xsr"] == expected
    viewer.press("Details")
    assert viewer.section("Inputs").locator(".type").all_inner_texts() == expected
    for place in ("#boxes", "#inspector"):
        kinds = [
            viewer.page.locator(f"{place} .{kind}").first for kind in ("size", "symbol", "scalar", "unknown")
        ]
        assert len({kind.evaluate("span => getComputedStyle(span).color") for kind in kinds}) == 4


def test_initializers_show_storage_and_never_values(view):
    dense = [numpy_helper.from_array(np.array([31337], np.int64), f"w{at}") for at in range(3000)]
    values = numpy_helper.from_array(np.array([31337], np.float32), "thin")
    sparse = helper.make_sparse_tensor(values, helper.make_tensor("", TensorProto.INT64, [1], [2]), [3, 3])
    node = helper.make_node("Lookup", ["thin", "w0"], ["y"], "lookup", domain="custom")
    viewer = view(model_of([node], [], "y", initializer=dense, sparse_initializer=[sparse]))
    viewer.tab("Parameters")
    rows = viewer.page.locator(".parameter")
    assert rows.first.inner_text().split("\n")[:3] == ["w0", "int64[1]", "embedded"]
    rows.first.hover()
    viewer.page.mouse.wheel(0, 1_000_000)
    expect(rows.last).to_contain_text("sparse float32[3,3]")
    rows.last.click()
    assert viewer.selected() == {"lookup"}
    assert viewer.field("Storage").inner_text() == "embedded"
    assert "31337" not in viewer.page.content()


def test_external_storage_names_the_file(view):
    viewer = view(DATA / "exported" / "dynamo_cnn_external.onnx")
    viewer.tab("Parameters")
    expect(viewer.page.locator("#parameters")).to_contain_text("external: dynamo_cnn_external.onnx.data")
    expect(viewer.page.locator("#parameters")).not_to_contain_text("not checked")


def test_doc_shows_the_schema_until_it_is_dismissed(view):
    viewer = view(diamond())
    viewer.select("right")
    dialog = viewer.page.get_by_role("dialog")
    for dismiss in (lambda: viewer.press("Close"), lambda: viewer.key("Escape")):
        viewer.press("Doc")
        assert dialog.locator("h3").all_inner_texts() == [
            "Inputs",
            "Outputs",
            "Attributes",
            "Type constraints",
        ]
        for text in ("LeakyRelu", "version 16", "float, default 0.01", "tensor(bfloat16)"):
            expect(dialog).to_contain_text(text)
        dismiss()
        expect(dialog).to_be_hidden()
        assert viewer.selected() == {"right"}


def test_refresh_shapes_keeps_the_view(view):
    viewer = view(diamond())
    viewer.drag(viewer.grip("left"), -70, 0)
    viewer.key("+")
    before = viewer.state()
    assert viewer.box("left").locator(".label").count() == 0
    assert viewer.section("Outputs").locator(".type").inner_text() == "?"
    viewer.press("Refresh shapes")
    assert viewer.box("left").locator(".label").inner_text() == "float32[batch,4]"
    assert viewer.section("Outputs").locator(".type").inner_text() == "float32[batch,4]"
    assert viewer.state() == before
    viewer.press("Transformer demo")
    expect(viewer.page.locator("#counts")).to_contain_text("declared shapes")
    assert viewer.page.locator(".operator .label").count() == 0


def test_a_failure_to_infer_is_shown_and_keeps_the_display(view, monkeypatch):
    def fail(*_):
        raise MemoryError("too large")

    monkeypatch.setattr("onnx_doctor.inspection.inspector.Inspector.inferred", fail)
    viewer = view(diamond())
    viewer.select("join")
    before = viewer.state(), viewer.page.locator("#boxes").inner_text()
    viewer.press("Refresh shapes")
    expect(viewer.error).to_contain_text("Inferring shapes failed. MemoryError: too large")
    assert (viewer.state(), viewer.page.locator("#boxes").inner_text()) == before
    viewer.press("Dismiss")
    expect(viewer.error).to_be_hidden()


def test_doc_keeps_code_and_tables(view):
    nodes = [helper.make_node(op, ["x"], [op], op.lower()) for op in ("Loop", "Cast")]
    viewer = view(model_of(nodes, "x", ["Loop", "Cast"]))
    dialog = viewer.page.get_by_role("dialog")
    viewer.select("loop")
    viewer.press("Doc")
    code = dialog.locator("pre").all_inner_texts()
    assert "bool cond = ...;\nfor (int i=0; cond; ++i) {\n  cond = ...;\n}" in code
    assert any("/* End user-defined code */\n\n  /* Implicitly-defined code */" in block for block in code)
    viewer.press("Close")
    viewer.select("cast")
    viewer.press("Doc")
    assert dialog.locator("tr").first.locator("th").all_inner_texts()[:2] == ["x", "E4M3FN"]
    expect(dialog.get_by_role("cell", name="[x] > FLT_MAX").first).to_be_attached()
    assert "|" not in dialog.inner_text()


def test_names_wrap_only_after_their_separators(view):
    name = "/encoder/layers.11/self_attention/output_projection/Resize_output_0"
    viewer = view(
        parse(f"""g (bool[1] go, float[1] x, float[1] s) => (float[?] y) {{
            ["{name}"] "{name}" = Resize(x, , s) [choose] y = Where(go, "{name}", x) }}""")
    )
    split_words = """inspector => {
        const [walker, range, split] = [document.createTreeWalker(inspector, 4), new Range(), []];
        while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/[a-z]+/gi)) {
            range.setStart(walker.currentNode, word.index);
            range.setEnd(walker.currentNode, word.index + word[0].length);
            if (new Set([...range.getClientRects()].map(({top}) => top)).size > 1) split.push(word[0]);
        }
        return split;
    }"""
    for query in ("choose", "Resize"):
        viewer.find(query)
        assert viewer.inspector.evaluate(split_words) == []
    viewer.section("Outputs").locator(".name").click()
    assert viewer.inspector.evaluate(split_words) == []
