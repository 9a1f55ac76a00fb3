"""The self-contained page, and text from a model in either kind of page."""

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from onnx import TensorProto, helper, numpy_helper
from playwright.sync_api import Error, expect

from onnx_doctor.cli import main
from tests.viewer.samples import model_of, nested

MARKUP = "</script><!--<img src=x onerror=alert(1)><marquee>&amp;\"'$script${policy}"


@pytest.fixture
def export(tmp_path):
    def write(model):
        onnx.save(model, tmp_path / "model.onnx")
        result = CliRunner().invoke(
            main, ["view", str(tmp_path / "model.onnx"), "-o", str(tmp_path / "page.html")]
        )
        assert result.exit_code == 0, result.output
        (tmp_path / "model.onnx").unlink()
        return tmp_path / "page.html"

    return write


def test_the_file_has_everything_but_opening(export, visit):
    viewer = visit(export(nested()).as_uri())
    expect(viewer.page.locator("#opening")).to_be_hidden()
    viewer.page.locator(".finding", has_text="faulty").first.click()
    assert viewer.selected() == {"faulty"}
    viewer.find("shift")
    viewer.press("Refresh shapes")
    assert viewer.box("shift").locator(".label").inner_text() == "float32[n,2]"
    viewer.page.get_by_label("Colour").select_option("flops")
    expect(viewer.box("shift").locator(".cost")).to_have_text("2 FLOPs")
    viewer.press("Doc")
    expect(viewer.page.get_by_role("dialog")).to_contain_text("broadcasting")
    viewer.press("Close")
    viewer.find("inner")
    viewer.press("Metadata")
    assert viewer.names_in("Released after this node") == ["s"]


def test_the_file_holds_no_weight_values(export):
    weights = np.array([31337.5], np.float32)
    nodes = [
        helper.make_node("Constant", [], ["a"], value=numpy_helper.from_array(weights)),
        helper.make_node("Constant", [], ["b"], value_float=31337.5),
        helper.make_node("Linear", ["x", "w", "a", "b"], ["y"], domain="custom", coefficients=[31337.5]),
    ]
    page = export(model_of(nodes, "x", "y", initializer=[numpy_helper.from_array(weights, "w")])).read_text(
        "utf-8"
    )
    assert "coefficients" in page
    assert "31337" not in page


def model_of_markup():
    def marked(what):
        return f"{what}{MARKUP}"

    body = model_of(
        [helper.make_node("Neg", [marked("x")], [marked("n")], marked("neg"))], [], [marked("n")]
    ).graph
    attributes = {marked("body"): body, marked("text"): MARKUP}
    operands = [marked("x"), marked("w"), marked("ghost")]
    node = helper.make_node(
        marked("Op"), operands, [marked("y")], marked("node"), MARKUP, marked("domain"), **attributes
    )
    weight = TensorProto(name=marked("w"), data_type=1, data_location=TensorProto.EXTERNAL)
    weight.external_data.add(key="location", value=MARKUP)
    model = model_of([node], [], [marked("y")], initializer=[weight])
    model.graph.input.append(helper.make_tensor_value_info(marked("x"), TensorProto.FLOAT, [MARKUP]))
    model.graph.name = model.producer_name = MARKUP
    helper.set_metadata_props(model, {MARKUP: MARKUP})
    # The same length, but not UTF-8.
    return onnx.ModelProto.FromString(model.SerializeToString().replace(b"ghost", b"gho\xff\xfe"))


@pytest.mark.parametrize("standalone", [False, True])
def test_names_full_of_html_stay_text(export, serve, visit, standalone):
    model = model_of_markup()
    viewer = visit(export(model).as_uri() if standalone else serve(model).url)
    page = viewer.page
    expect(page.locator(".operator .title")).to_have_text(f"Op{MARKUP}")
    expect(page.locator(".missing")).to_contain_text("gho\\xff\\xfe")
    for step in (
        lambda: viewer.press("Refresh shapes"),
        lambda: viewer.tab("Parameters"),
        lambda: viewer.tab("Groups"),
        page.locator(".operator .header").click,
        lambda: viewer.press("Metadata"),
        page.locator(".entry").click,
        lambda: page.locator("#search").fill("marquee"),
    ):
        step()
        expect(viewer.inspector).to_contain_text(MARKUP)
        assert page.locator("marquee, img:not(#logo img)").count() == 0
    expect(viewer.error).to_be_hidden()


def test_the_policy_forbids_markup_from_strings(export, serve, shared_page):
    for url in (export(nested()).as_uri(), serve().url):
        shared_page.goto(url)
        assert "default-src 'none'" in shared_page.locator("meta[http-equiv]").get_attribute("content")
        with pytest.raises(Error, match="TrustedHTML"):
            shared_page.evaluate("document.body.innerHTML = '<b>text</b>'")
