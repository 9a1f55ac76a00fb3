"""`contract`, and the sizes of a model in `check` and `stats`."""

import json

import pytest

from onnx_doctor import contract
from onnx_doctor.stats import model_statistics
from tests.command_line import check, findings, invoke, save, write
from tests.contracts import DECODER, POSITIONS, SKIP, weighted


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in (("positions", POSITIONS), ("skip", SKIP), ("decoder", DECODER)):
        save(f"{name}.onnx", weighted(text))


def test_text_and_json():
    result = invoke("contract", "positions.onnx")
    assert result.exit_code == 0
    assert result.stdout.splitlines()[:2] == [
        "seq  1..300        the table 'table' has 300 rows, at look",
        "ids  values 0..49  the table 'words'",
    ]
    printed = invoke("contract", "positions.onnx", "--output-format", "json").stdout
    assert json.loads(printed) == contract("positions.onnx")


def test_an_axis_may_follow_others_by_its_name():
    text = 'g (float[a] x, float[b] z, float["a + b"] m) => (float[?] y) { y = Concat<axis = 0>(x, z, m) }'
    save("named.onnx", weighted(text))
    assert "by its name" in invoke("contract", "named.onnx").stdout


def test_no_size_works():
    result = invoke("contract", "positions.onnx", "--dim", "seq=301")
    assert result.exit_code == 1 and result.stdout.startswith("No size works")


def test_a_limit_is_one_warning_that_says_how_to_declare_it():
    (finding,) = findings("positions.onnx")
    assert (finding["severity"], finding["location"]) == ("warning", "graph:node/3(look)")
    assert "up to 300 work: at 301," in finding["message"]
    assert "--dim seq=1..300" in finding["suggestion"]


@pytest.mark.parametrize(
    ("model", "dims", "first"),
    [
        ("positions", ["seq=1..300"], None),
        ("positions", ["seq=1..100000000"], "seq=301"),
        ("positions", ["seq=400", "seq=8"], "seq=400"),
        ("positions", ["seq=8", "seq=500,350"], "seq=350"),
        ("skip", ["h=4..4096:4"], None),
        ("skip", ["h=8..4096:6"], "h=14"),
        ("decoder", ["seq=1..32", "past=0..32"], None),
        ("decoder", ["seq=1..32", "past=0..33"], "seq=32 and past=33"),
    ],
)
def test_declared_sets(model, dims, first):
    found = findings(f"{model}.onnx", *(f"--dim={each}" for each in dims))
    assert [(each["code"], each["severity"]) for each in found] == [("SHAPE027", "error")] * bool(first)
    assert not first or f"first fails at {first}:" in found[0]["message"]


@pytest.mark.parametrize(("value", "status"), [('"1..300"', 0), ("[1, 300]", 0), ('[1, "299..301"]', 1)])
def test_sets_in_settings(value, status):
    write("pyproject.toml", f"[tool.onnx-doctor]\ndims = {{ seq = {value} }}")
    result = check("positions.onnx")
    assert result.exit_code == status and "warning" not in result.stdout


@pytest.mark.parametrize("dim", ["seq=8..1", "seq=1..8:0", "seq=1,,2", "seq="])
def test_a_malformed_set_is_named(dim):
    result = check("positions.onnx", "--dim", dim)
    assert result.exit_code == 2 and repr(dim) in result.stderr


def test_a_failing_size_is_one_finding_at_its_origin():
    assert [each["location"] for each in findings("skip.onnx", "--dim", "h=10")] == ["graph:node/2(join)"]


def test_stats_assumes_and_shows_sizes_that_work():
    statistics = model_statistics("decoder.onnx")
    sizes = statistics["profile"]["assumed_sizes"]
    assert sizes["total"] == sizes["past"] + sizes["seq"] <= 64
    assert model_statistics("skip.onnx", dims={"h": "8..32:8"})["profile"]["assumed_sizes"] == {"h": 32}
    assert "seq: 1..300" in invoke("stats", "positions.onnx").stdout


def test_the_cost_of_a_token():
    figures = model_statistics("decoder.onnx")["language_model"]
    assert (figures["kv_bytes_per_token"], figures["max_context"], figures["context"]) == (16, 64, 64)
    for key, past, seq in (("prefill", 0, 64), ("decode", 63, 1)):
        step = model_statistics("decoder.onnx", dims={"past": past, "seq": seq, "total": 64})
        assert figures[f"{key}_flops"] == step["total_estimated_flops"]
        without_cache = step["parameter_bytes"] + step["peak_activation_bytes"]
        assert figures[f"{key}_memory_bytes"] == without_cache + 16 * past
    assert model_statistics("decoder.onnx", dims={"past": 9, "seq": 1})["language_model"]["context"] == 10
    assert model_statistics("skip.onnx")["language_model"] is None
    assert "KV cache per token" in invoke("stats", "decoder.onnx").stdout
