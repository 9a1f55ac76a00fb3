"""`view --compare` and `view --profile`."""

import re

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect

from onnx_doctor.running.runner import Runner
from tests.comparing.pairs import X, halved, network, saved
from tests.models import parse
from tests.viewer.test_command import facts_in, run


@pytest.fixture
def reference(tmp_path):
    return saved(network(), tmp_path / "reference.onnx")


@pytest.fixture
def export(tmp_path):
    def write(model, *flags):
        result = run(saved(model, tmp_path / "model.onnx"), "-o", tmp_path / "page.html", *flags)
        assert result.exit_code == 0, result.output
        return tmp_path / "page.html"

    return write


def test_the_node_where_the_error_arises_is_coloured_and_listed(export, visit, reference, tmp_path):
    np.savez(tmp_path / "real.npz", **X)
    flags = "--compare", reference, "--inputs", tmp_path / "real.npz"
    viewer = visit(export(network(a1=lambda weight: weight * 1.1), *flags).as_uri())
    expect(viewer.page.locator("#legend")).to_contain_text("They differ")
    expect(viewer.page.locator("#legend")).to_contain_text("real.npz")
    viewer.page.locator("#findings .finding").filter(has_text="Cause 1").click()
    viewer.settle()
    assert viewer.selected() == {"up1"}
    assert viewer.box("up1").locator(".cost").inner_text() == "20.0 dB"
    assert viewer.box("down1").locator(".cost").inner_text() == "equal"
    expect(viewer.section("Findings")).to_contain_text("has the weight 'a1' at 20.0 dB")


def test_models_that_agree_are_measured_too(export, reference):
    facts = facts_in(export(halved(network()), "--compare", reference))
    difference = facts["structure"]["runs"]["difference"]
    assert all(50 < level < 200 for level in difference["nodes"] if level != 200)
    assert min(difference["nodes"]) < 90
    assert "They agree" in difference["lines"][1]
    assert not [each for each in facts["findings"] if each["rule"] == "compare"]


def test_a_cause_inside_a_function_is_marked_on_its_own_node(export, tmp_path):
    def calling(operator):
        model = parse(f"""g (float[4,8] x) => (float[4,8] y) {{ [call] y = local.wave(x) }}
            <domain: "local", opset_import: ["": 21]>
            wave (p) => (r) {{ [right] q = Sin(p) [wrong] r = {operator}(q) }}""")
        model.opset_import.add(domain="local", version=1)
        return model

    facts = facts_in(export(calling("Tanh"), "--compare", saved(calling("Cos"), tmp_path / "old.onnx")))
    names = [node["name"] for node in facts["structure"]["nodes"]]
    levels = dict(zip(names, facts["structure"]["runs"]["difference"]["nodes"], strict=True))
    assert max(levels["call"], levels["wrong"]) < 10 < 100 < levels["right"]
    assert facts["findings"][0]["subject"] == {"kind": "node", "id": names.index("wrong")}


@pytest.mark.parametrize(
    ("signature", "body", "right", "wrong"),
    [
        ("float[2] y", "k = Constant<value = float[2] {{{}, 1}}>() y = Mul(x, k)", "7.8125", "-4.4375"),
        ("string[1] y", "y = Constant<value = string[1] {{{}}}>()", '"it\'s secret"', f'"{"private " * 20}"'),
    ],
)
def test_an_exported_page_quotes_no_element(export, tmp_path, signature, body, right, wrong):
    old, new = (
        parse(f"g (float[2] x) => ({signature}) {{ {body.format(each)} }}") for each in (right, wrong)
    )
    facts = facts_in(export(new, "--compare", saved(old, tmp_path / "old.onnx")))
    assert "`onnx-doctor compare` prints them" in str(facts["findings"])
    assert not re.search(r"7\.81|4\.43|secret|private", str(facts))


def test_time_is_shown_by_node_and_a_shared_function_as_a_bound(export, visit):
    model = parse("""
        g (float[256,256] x) => (float[256,256] y) {
            [product] p = MatMul(x, x)  [first] a = local.wave(p)  [second] y = local.wave(a) }
        <domain: "local", opset_import: ["": 21]> wave (p) => (q) { q = Sin(p) }""")
    model.opset_import.add(domain="local", version=1)
    viewer = visit(export(model, "--profile").as_uri())
    expect(viewer.page.locator("#legend")).to_contain_text("Median time in one run")
    expect(viewer.box("product").locator(".cost")).to_have_text(re.compile(r"^[\d.]+ [mµ]s$"))
    expect(viewer.box("first").locator(".cost")).to_contain_text("≤")
    viewer.colour_by("operator")
    expect(viewer.page.locator("#legend")).to_be_hidden()


def test_a_change_of_either_model_is_run_again(follow, reference, tmp_path):
    path = saved(network(), tmp_path / "model.onnx")
    viewer = follow(path, "--compare", reference)
    legend = viewer.page.locator("#legend")
    expect(legend).to_contain_text("They agree")
    saved(network(c0=np.negative), reference)
    expect(legend).to_contain_text("They differ")
    broken = network()
    broken.graph.node[2].op_type = "Unknown"
    saved(broken, path)
    expect(legend).to_contain_text("The run failed")
    assert "up0" in viewer.names()


def test_nothing_else_runs_a_model(served, reference, monkeypatch):
    started = []
    monkeypatch.setattr(Runner, "__enter__", started.append)
    reference.with_name("onnx-doctor.toml").write_text("run = true")
    routes = served(reference).routes
    onnx.save(halved(network()), reference)
    assert routes.reply("structure", {"model": "opened"})["data"]["runs"] == {}
    assert "data" in routes.reply("findings", {"model": "opened"})
    assert started == []


def test_bad_arguments_name_the_cause(reference, tmp_path):
    path, inputs, page = (
        saved(network(), tmp_path / "model.onnx"),
        tmp_path / "real.npz",
        tmp_path / "page.html",
    )
    np.savez(inputs, other=np.zeros(1), more=np.zeros(1))
    for arguments, cause in [
        (["--inputs", inputs], "need --compare or --profile"),
        (["--compare", tmp_path / "absent.onnx"], "absent.onnx"),
        (["--compare", reference, "-o", reference], "names a model"),
        (["--profile", "--inputs", inputs, "-o", inputs], "names an input"),
        (["--profile", "--inputs", inputs, "-o", page], "real.npz"),
    ]:
        result = run(path, *arguments)
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert not page.exists()
