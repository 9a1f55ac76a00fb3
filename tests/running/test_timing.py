"""What is timed is the model as its file has it, and no more is said than the rounds show."""

import json

import pytest

from onnx_doctor.running.runner import Runner
from onnx_doctor.running.timing import Race
from tests.command_line import invoke, save

NOISY_HALVES = """main (float16[4] x) => (float16[4] y) {
    a = RandomNormalLike(x) b = Mul(a, x) y = Add(b, x)
}"""


@pytest.mark.parametrize(
    ("model", "verdict"),
    [
        ([0.01, 0.0123, 0.01], "The model is 1.6 to 2 times as fast as the reference: 10 to 12 ms for"),
        ([0.06, 0.06, 0.06], "The model takes 3 times as long as the reference: 60 ms for the model, 20 ms"),
        ([0.01, 0.01, 0.021], "Neither is clearly faster: 10 to 21 ms"),
        ([0.019, 0.019, 0.019], "Neither is clearly faster"),
    ],
)
def test_one_is_faster_only_if_it_was_in_every_round(model, verdict):
    assert Race([0.02] * 3, model).verdict.startswith(verdict)


@pytest.fixture
def timed(monkeypatch, tmp_path):
    """The program of each timed turn."""
    programs, durations = [], Runner.durations

    def spy(runner, program, *arguments):
        programs.append(program)
        return durations(runner, program, *arguments)

    monkeypatch.setattr(Runner, "durations", spy)
    monkeypatch.chdir(tmp_path)
    return programs


def test_compare_times_both_in_turns_without_rounding_or_seeds(timed):
    result = invoke(
        "compare", save("a.onnx", NOISY_HALVES), save("b.onnx", NOISY_HALVES), "--output-format=json"
    )
    assert set(json.loads(result.stdout)["latency"]) == {"reference_ms", "model_ms", "speedup_range"}
    assert timed[0] is not timed[1] and timed == timed[:2] * (len(timed) // 2) and 6 <= len(timed) <= 10
    assert all(
        each.runtime.optimizes and b"Cast" not in each.model and b"seed" not in each.model for each in timed
    )


def test_latency_is_that_of_the_file_itself_without_the_profiler(timed):
    path = save("a.onnx", NOISY_HALVES)
    invoke("stats", path, "--profile")
    assert {each.model for each in timed if not each.trace} == {str(path.absolute())}
