"""What the page shows of a model's contract, and of where a target would run its nodes."""

import onnx
from click.testing import CliRunner
from playwright.sync_api import expect

from onnx_doctor.cli import main
from tests.models import parse
from tests.viewer.samples import diamond


def exported(model, folder, *options):
    onnx.save(model, folder / "model.onnx")
    arguments = ["view", folder / "model.onnx", "-o", folder / "page.html", *options]
    result = CliRunner().invoke(main, [*map(str, arguments)])
    assert result.exit_code == 0, result.output
    return (folder / "page.html").as_uri()


def test_an_input_shows_the_sizes_and_values_that_it_accepts(view):
    viewer = view(
        parse("""
        g (float[batch,width] x, int64[count] ids, float[n] free) => (float[?,?,4] y, float[count] e, float[n] f)
        <int64[3] parts = {0,-1,4}, float[3] table = {1,2,3}> {
            y = Reshape(x, parts)
            e = Gather(table, ids)
            f = Neg(free)
        }""")
    )
    expect(viewer.box("x").locator(".accepted")).to_contain_text("width: multiples of 4")
    expect(viewer.box("ids").locator(".accepted")).to_have_text("values 0..2")
    assert viewer.names(".box:has(.accepted)") == {"x", "ids"}
    viewer.select("x")
    expect(viewer.field("Accepts")).to_contain_text("width: multiples of 4")


def test_nodes_are_coloured_by_where_a_target_runs_them(visit, tmp_path):
    model = parse(
        """
        g (float[2,3] x, uint16[2] i, bool go) => (float[2,3] y, uint16[2] j, float[2,3] z) {
            [fast] h = Relu(x)
            [slow] y = Hardmax(h)
            [impossible] j = Where(go, i, i)
            [choice] z = If(go) <
                then_branch = yes () => (float[2,3] t) { t = Hardmax(x) },
                else_branch = no () => (float[2,3] e) { e = Neg(x) }>
        }""",
        opset=20,
    )
    viewer = visit(exported(model, tmp_path, "--target", "onnxruntime-cuda@1.23,onnxruntime@1.23"))

    def marks():
        return {
            name: viewer.box(name).locator(".cost").inner_text() for name in viewer.names(".box:has(.cost)")
        }

    viewer.colour_by("onnxruntime-cuda@1.23")
    assert marks() == {"slow": "CPU", "choice": "CPU", "impossible": "refused"}
    expect(viewer.page.locator("#legend")).to_contain_text("falls back to the CPU: 2 nodes")
    script = "header => getComputedStyle(header).backgroundColor"
    colours = {
        viewer.box(name).locator(".header").evaluate(script) for name in ("fast", "slow", "impossible")
    }
    assert len(colours) == 3
    viewer.colour_by("onnxruntime@1.23")
    assert marks() == {"impossible": "refused"}


def test_a_provider_marks_every_node_of_a_cause(visit, tmp_path):
    model = parse(
        "g (float[2] x) => (float[2] y) { a = Relu(x) [sine] b = Sin(a) c = Relu(b) [cosine] y = Cos(c) }"
    )
    viewer = visit(exported(model, tmp_path, "--target", "onnxruntime-coreml@1.24"))
    viewer.colour_by("onnxruntime-coreml@1.24")
    assert viewer.names(".box:has(.cost)") == {"sine", "cosine"}


def test_a_target_of_the_settings_that_refuses_the_whole_model_says_why(visit, tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.onnx-doctor]\ntargets = ["onnxruntime@1.17"]\n')
    model = diamond()
    model.ir_version = 10
    viewer = visit(exported(model, tmp_path))
    viewer.colour_by("onnxruntime@1.17")
    expect(viewer.page.locator("#legend")).to_contain_text("IR version")
