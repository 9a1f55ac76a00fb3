"""The records here are those of real exports with PyTorch 2.13, unless a test says that one is damaged."""

import pytest

from onnx_doctor import contract
from onnx_doctor.analysis.sizes.traced_ranges import traced_ranges
from onnx_doctor.storage.reader import open_model
from tests.command_line import findings, invoke, save
from tests.contracts import POSITIONS, weighted
from tests.models import parse

KEY = "pkg.torch.export.ExportedProgram.range_constraints"
SHORT = "{s23: VR[0, int_oo], s27: VR[0, 32]}"
CACHED = "{s23: VR[0, int_oo], s27: VR[0, 32], s64: VR[0, 77], s56: VR[0, int_oo], s81: VR[11, int_oo]}"


def recorded(model, record):
    model.graph.metadata_props.add(key=KEY, value=record)
    return model


def taking(inputs, record):
    return recorded(parse(f"g ({inputs}) => (float y) {{ y = Constant<value_float = 1.0>() }}"), record)


@pytest.mark.parametrize(
    ("inputs", "record", "ranges"),
    [
        ("float[batch,seq] ids", SHORT, {"seq": (0, 32)}),
        ("float[batch,seq] renamed", SHORT, {"seq": (0, 32)}),
        ("float[1,seq] ids", SHORT, {"seq": (0, 32)}),
        ("float[batch,16] ids", SHORT, {}),
        ("float[1,seq] renamed", SHORT, {}),
        (
            "float[batch,seq] x, float[batch,seq] mask",
            "{s77: VR[0, 8], s27: VR[2, int_oo]}",
            {"batch": (0, 8)},
        ),
        (
            "float[batch,seq] ids, float[batch,total] mask, float[batch,past] past_0, float[batch,past] past_1",
            CACHED,
            {"seq": (0, 32), "total": (0, 77)},
        ),
        (
            'float["2*d",3] a, float[n] b',
            "{u0: VR[0, 120], 2*s40: VR[0, 40], s52: VR[4, 9], s40: VR[2, 20]}",
            {"2*d": (0, 40), "n": (4, 9)},
        ),
    ],
)
def test_a_range_goes_to_its_own_axis_or_to_none(inputs, record, ranges):
    found = traced_ranges(open_model(taking(inputs, record)))
    assert {name: (each.least, each.greatest) for name, each in found.items()} == ranges


def test_a_batch_that_was_fixed_later_does_not_hand_its_range_to_the_next_axis():
    inputs = "float[1,seq] ids, float[1,seq] mask, float[1,seq] types"
    record = "{s23: VR[0, 8], s27: VR[0, int_oo], s56: VR[0, 8]}"
    assert traced_ranges(open_model(taking(inputs, record))) == {}


@pytest.mark.parametrize(
    "record",
    [
        "",
        "{}",
        SHORT[:-1],
        SHORT + "x",
        SHORT.replace("0, 32", "40, 32"),
        SHORT.replace("32", "9" * 5000),
        SHORT.replace("32", "9223372036854775806"),
        SHORT.replace("0, int_oo", "0.5, oo"),
        "{" + "s1: VR[0, 4], " * 10_000 + "s27: VR[0, 32]}",
    ],
    ids=lambda record: record[-24:],
)
def test_a_damaged_record_gives_no_range(record):
    assert traced_ranges(open_model(taking("float[batch,seq] ids", record))) == {}


def test_a_contract_shows_the_range_and_still_accepts_what_runs(tmp_path):
    model = recorded(weighted(POSITIONS), "{s27: VR[0, 32]}")
    found = contract(model)
    assert found["traced"] == [{"name": "seq", "min": 1, "max": 32}]
    assert found["axes"][0]["max"] == 300
    assert "traced for 1..32" in invoke("contract", save(tmp_path / "m.onnx", model)).stdout
    assert contract(recorded(weighted(POSITIONS), "{s27: VR[0, 300]}"))["traced"] == []


@pytest.mark.parametrize(
    ("flags", "first"),
    [
        ((), None),
        (("--dim", "seq=8..32"), None),
        (("--dim", "seq=8..64:8"), 40),
        (("--dim", "seq=4..16"), 4),
        (("--dim", "seq=33"), 33),
        (("--input-shape", "ids=1,50"), 50),
        (("--dim", "seq=16,400"), None),
    ],
)
def test_declared_sizes_that_run_outside_the_range_get_a_warning(tmp_path, flags, first):
    path = save(tmp_path / "m.onnx", recorded(weighted(POSITIONS), "{s27: VR[8, 32]}"))
    found = findings(path, "--select", "size-outside-trace", *flags)
    assert [f"At {first} it" in each["message"] for each in found] == [True] * bool(first)
