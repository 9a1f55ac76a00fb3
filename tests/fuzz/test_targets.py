import random

import pytest

from tests.fuzz.targets import TARGETS

RUNS = {"reader": 500, "writer": 100, "text": 150, "commands": 15}


@pytest.mark.parametrize("name", TARGETS)
def test_target_holds_on_seeded_mutants(name, tmp_path):
    target, rng = TARGETS[name], random.Random(name)
    seeds = target.seeds()
    for run in range(RUNS[name]):
        folder = tmp_path / str(run)  # a failure leaves its input in the last of these
        folder.mkdir()
        target.run(target.mutate(rng.choice(seeds), rng), folder)
