"""The self-contained page, and text from a model in either kind of page."""

import re

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from onnx import TensorProto, helper, numpy_helper
from playwright.sync_api import Error, expect

from onnx_doctor.cli import main
from tests.models import parse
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


def test_the_file_quotes_no_weights_in_findings_and_keeps_no_short_tables(export, visit):
    model = parse("""
        g (int32[2] q, float[2] x, string[2] s, int64[2] i) => (float[2] y, float16[2] h, int64[2] n, float[2] c, float[2] e)
        <float scale = {-0.31337}, int32 zero = {31337}, float big = {313370.0}> {
            [restore] y = DequantizeLinear(q, scale, zero)
            narrow = Cast<to = 10>(big)
            half = Cast<to = 10>(x)
            h = Add(half, narrow)
            n = ai.onnx.ml.LabelEncoder<keys_strings = ["word31337", "word31337"], values_int64s = [31337, 2]>(s)
            c = TfIdfVectorizer<max_gram_length = 1, min_gram_length = 1, max_skip_count = 0, mode = "TF",
                ngram_counts = [0], ngram_indexes = [0, 1], pool_int64s = [31337, 5]>(i)
            b = ai.onnx.ml.Binarizer<threshold = 0.31337>(x)
            e = custom.Lookup<table = [31337, 1], scales = [0.31337], gain = 0.31337>(b)
        }""")
    page = export(model)
    assert not re.search("313,?3|3\\.13", page.read_text("utf-8").partition('type="application/json">')[2])
    findings = visit(page.as_uri()).page.locator("#findings")
    for code in ("QNT005", "QNT006", "NUM003", "ML007"):
        expect(findings).to_contain_text(code)
    expect(findings).to_contain_text("DequantizeLinear 'restore' has a scale of … in 'scale'")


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
