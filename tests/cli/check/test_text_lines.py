import pytest

from tests.command_line import BOTH, WASTEFUL, check, findings, invoke, save, write
from tests.models import parse

SCOPE = "/model/encoder/layers.0/attention"


def test_each_finding_ends_with_its_severity():
    lines = check(save("m.onnx", BOTH), "--verbose").stdout.splitlines()
    assert [line[line.index(" [") :] for line in lines if line.startswith("m.onnx")] == [
        " [error, fixable]",
        " [info, fixable]",
    ]


def test_five_errors_of_a_rule_are_shown():
    nodes = " ".join(f"z{index} = Add(x, w)" for index in range(7))
    save("m.onnx", f"main (float[2] x, float[3] w) => (float[2] y) {{ y = Relu(x) {nodes} }}")
    output = check("m.onnx", "--select", "SHAPE").stdout
    assert output.count("[error]") == 5
    assert "2 more of broadcast-mismatch, 7 in all" in output


def clashing(first, second, name=f"{SCOPE}/Add"):
    text = (
        f'main (float[2] "{first}", float[3] "{second}") => (float[2] y) {{ y = Add("{first}", "{second}") }}'
    )
    model = parse(text)
    model.graph.node[0].name = name
    return save("m.onnx", model)


@pytest.mark.parametrize(
    ("first", "second", "shown"),
    [
        (f"{SCOPE}/Mul_output_0", "bias", "Add cannot broadcast '.../Mul_output_0' [2] and 'bias' [3]"),
        ("a" * 200 + "1", "b", f"'{'a' * 19}...{'a' * 37}1' [2]"),
        (f"{'a' * 50}1{'a' * 50}", f"{'a' * 50}2{'a' * 50}", "a1a"),
    ],
)
def test_names_are_short_in_text_alone(first, second, shown):
    assert shown in check(clashing(first, second)).stdout
    [finding] = findings("m.onnx")
    assert f"Add '{SCOPE}/Add'" in finding["message"]
    assert finding["message"] in check("m.onnx", "--verbose").stdout


def test_a_name_in_a_suggestion_is_cut_too():
    name = "m" * 200
    save("m.onnx", f"main (float[2,6,8] x, float[2,6] {name}) => (float[2,6,8] y) {{ y = Mul(x, {name}) }}")
    assert f"Unsqueeze '{name[:19]}...{name[:38]}' at" in check("m.onnx").stdout


def test_leftovers_take_one_line_of_the_summary():
    save("m.onnx", "main (float[2] x) => (float[2] y) <float a, float b> { y = Relu(x) z = Neg(x) }")
    result = check("m.onnx")
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        "All checks passed.",
        "2 leftovers: unused-node and orphan-value-info. --verbose shows them, and --fix removes them.",
    ]
    assert [each["code"] for each in findings("m.onnx")] == ["SIM003", "META005"]
    assert check("m.onnx", "--quiet").stdout == ""
    *_, found, leftovers = check(save("both.onnx", BOTH)).stdout.splitlines()
    assert found.startswith("Found 1 error.") and leftovers.startswith("1 leftover: unused-node.")


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        (["--verbose"], ""),
        (["--select", "ALL"], ""),
        (["--extend-select", "unused-node"], ""),
        (["--fail-on", "info"], ""),
        (["--statistics"], ""),
        (["--output-format", "github"], ""),
        ([], 'extend-select = ["SIM"]'),
        ([], 'severity-overrides = { SIM003 = "warning" }'),
    ],
)
def test_a_leftover_that_is_asked_for_or_fails_the_check_is_shown(flags, settings):
    write("onnx-doctor.toml", settings)
    stdout = check(save("m.onnx", WASTEFUL), *flags).stdout
    assert "SIM003" in stdout and "leftover:" not in stdout


def test_a_long_expression_is_cut():
    a, b, c = (letter * 20 for letter in "abc")
    ports = f"float[{a},2] x, float[{b},2] w, float[{c},2] v, float[3] u"
    save("m.onnx", f"main ({ports}) => (float[n,2] y) {{ t = Concat<axis=0>(x, w, v) y = Add(t, u) }}")
    assert f"[{a[:15]}...{b[:9]}+{c},2]" in check("m.onnx").stdout


def test_a_shortened_location_still_names_its_node():
    clashing("x", "w", name="/block[0]" * 30 + "/Add")
    line = check("m.onnx").stdout.splitlines()[0]
    location = line.removeprefix("m.onnx:").partition(": SHAPE")[0]
    assert location == "graph:node/0(*/Add)"
    assert "broadcast" in invoke("inspect", "m.onnx", location).stdout
    write("onnx-doctor.toml", f'[[suppress]]\nrule = "SHAPE003"\nlocation = "{location}"\nreason = "known"\n')
    assert check("m.onnx").exit_code == 0
