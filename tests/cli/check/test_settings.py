import tomllib

import onnx
import pytest

from tests.command_line import BOTH, HEALTHY, check, codes, findings, save, write


def test_the_nearest_file_applies():
    write("pyproject.toml", '[tool.onnx-doctor]\nignore = ["ONNX"]')
    write("a/pyproject.toml", '[project]\nname = "unrelated"')
    write("b/onnx-doctor.toml", 'ignore = ["SIM"]')
    write("c/onnx-doctor.toml", "")
    write("c/.onnx-doctor.toml", "select = []")
    for folder in "abc":
        save(f"{folder}/deep/m.onnx", BOTH)
    assert codes(".") == ["SIM003", "ONNX001"]
    assert codes(".", "--config", "b/onnx-doctor.toml") == ["ONNX001"] * 3
    assert codes(".", "--isolated") == ["ONNX001", "SIM003"] * 3


@pytest.mark.parametrize(
    ("settings", "flags", "expected"),
    [
        ('ignore = ["ONNX001"]', "--select ONNX", ["ONNX001"]),
        ('ignore = ["ONNX001"]', "--extend-select ONNX001", ["ONNX001", "SIM003"]),
        ('select = ["ONNX001", "SIM"]', "--ignore ONNX", ["SIM003"]),
        ('severity = "error"', "", ["ONNX001"]),
        ('severity = "error"', "--severity info", ["ONNX001", "SIM003"]),
        ('severity-overrides = { ALL = "info", SIM003 = "error" }', "--severity error", ["SIM003"]),
        ('per-file-ignores = { "m.*" = ["ONNX"], "other/*" = ["SIM"] }', "--select ONNX001,SIM", ["SIM003"]),
    ],
)
def test_flags_and_keys(settings, flags, expected):
    write("onnx-doctor.toml", settings)
    assert codes(save("m.onnx", BOTH), *flags.split()) == expected


def test_an_endless_settings_file_is_not_read_to_its_end():
    result = check(save("m.onnx"), "--config", "/dev/zero")
    assert (result.exit_code, "too much for settings" in result.stderr) == (2, True)


def test_an_override_decides_the_exit_status():
    write("onnx-doctor.toml", 'severity-overrides = { empty-graph-name = "warning" }')
    assert check(save("m.onnx")).exit_code == 0
    assert check("m.onnx", "--fail-on", "warning").exit_code == 1


def test_dims_apply_where_a_model_has_them_and_yield_to_flags():
    write("onnx-doctor.toml", "dims = { n = 3, elsewhere = 1 }")
    save("m.onnx", "main (float[n] u) => (float[2] v) <int64[1] s = {2}> { v = Reshape(u, s) }")
    assert [
        check("m.onnx", *flags).exit_code for flags in ([], ["--dim", "n=2"], ["--input-shape", "u=2"])
    ] == [1, 0, 0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_windows_saves_it(encoding):
    write("pyproject.toml", '# größer\r\n[tool.onnx-doctor]\r\nignore = ["ONNX001"]\r\n'.encode(encoding))
    assert codes(save("m.onnx")) == []


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("ignor = []", "tool.onnx-doctor.ignor: Unknown key. Did you mean 'ignore'?"),
        ("plugins = ['os:system']", "plugins: Unknown key."),
        ("select = 'ONNX'", "select: Expected a list"),
        ("select = ['ONX']", "Did you mean 'ONNX'?"),
        ("severity = 'warn'", "Did you mean 'warning'?"),
        ("weights = 1", "weights: Expected true or false"),
        ("ort-version = 1.20", "Put it in quotes"),
        ("dims = { n = -1 }", "dims.n: Expected a whole number"),
        ("dims = { n = true }", "dims.n: Expected a whole number"),
        ("suppress = [{ rule = 'SIM' }]", "'reason' is missing"),
        (
            "suppress = [{ rule = 'SIM', resaon = '' }]",
            "suppress[1].resaon: Unknown key. Did you mean 'reason'?",
        ),
        ("[tool.onnx-doctor.suppress]", "two brackets"),
        ("[tool.onnx-doctor.overrides]", "Write [[tool.onnx-doctor.overrides]]"),
        ("overrides = [{ ort = true }]", "overrides[1]: The key 'files' is missing"),
        ("overrides = [{ file = 'a' }]", "Did you mean 'files'?"),
        ("overrides = [{ files = 'a', weights = 1 }]", "overrides[1].weights: Expected true or false"),
        ("overrides = [{ files = 'a', ignore = [] }]", "use per-file-ignores"),
        ("select = [", "Invalid TOML"),
        ("# größer", "Line 2 is not UTF-8"),
    ],
)
def test_mistakes(content, expected):
    write("pyproject.toml", f"[tool.onnx-doctor]\n{content}".encode("latin-1"))
    result = check(save("m.onnx"))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "pyproject.toml: " in result.stderr
    assert expected in result.stderr


def suppress(**keys):
    write(
        "onnx-doctor.toml",
        "[[suppress]]\nreason = 'Known.'\n" + "".join(f"{k} = '{v}'\n" for k, v in keys.items()),
    )


def test_a_suppressed_finding_is_neither_reported_nor_fixed(project):
    suppress(rule="unused-node", file="a.onnx", location="graph:node/*(spare)")
    before = save("a.onnx", BOTH).read_bytes()
    assert codes("a.onnx", save("b.onnx", BOTH)) == ["ONNX001", "ONNX001", "SIM003"]
    assert codes("a.onnx", "--fix", "--ignore", "ONNX001") == []
    assert (project / "a.onnx").read_bytes() == before


def test_an_unused_suppression_is_reported_only_where_it_was_tried():
    suppress(rule="ONNX001", file="a*.onnx")
    save("a1.onnx", HEALTHY)
    save("a2.onnx")
    [finding] = findings("a1.onnx")
    assert (finding["file"], finding["rule_name"]) == ("onnx-doctor.toml", "unused-suppression")
    assert codes("a1.onnx", "a2.onnx", "--jobs", "2") == []
    assert codes("a1.onnx", "--select", "SIM") == []
    assert codes(save("b.onnx", HEALTHY)) == []
    assert len(codes(write("a3.onnx", ""))) == 1


def test_shown_settings_are_settings():
    write(
        "onnx-doctor.toml",
        "ort = true\ndims = { 'a b' = 2 }\nsuppress = [{ rule = 'SIM', reason = 'Known.' }]",
    )
    shown = check(".", "--show-settings", "--no-ort", "--select", "SIM").stdout
    table = tomllib.loads(shown)
    assert (table["ort"], table["select"], table["dims"]) == (False, ["SIM"], {"a b": 2})
    again = check("--show-settings", "--config", write("shown.toml", shown)).stdout
    assert again.splitlines()[1:] == shown.splitlines()[1:]


def test_a_suppression_holds_while_fixes_renumber_the_nodes():
    suppress(rule="unused-node", location="graph:node/2(Abs)")
    save("m.onnx", "main (float[2] x) => (float[2] y) { a = Neg(x) y = Relu(x) b = Abs(x) }")
    assert codes("m.onnx", "--fix") == []
    assert [node.op_type for node in onnx.load("m.onnx").graph.node] == ["Relu", "Abs"]


def test_a_suppression_holds_while_fixes_rename_the_nodes():
    suppress(rule="unused-node", location="graph:node/1(tap)")
    save("m.onnx", "main (float[2] x) => (float[2] y) { [tap] y = Relu(x) [tap] b = Abs(x) }")
    assert codes("m.onnx", "--fix") == []
    assert len({node.name for node in onnx.load("m.onnx").graph.node}) == 2
