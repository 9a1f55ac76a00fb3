"""Run one fuzz target under atheris (`pip install atheris`). Other flags go to libFuzzer.

An input that fails is saved as `crash-<hash>`. Give that file as an argument to run it again.
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

import atheris


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__, allow_abbrev=False)
    parser.add_argument("target", choices=("reader", "writer", "text", "commands"))
    parser.add_argument("--seconds", type=int, default=600)
    options, flags = parser.parse_known_args()

    # The product imports much of itself late, so the hook stays on.
    with atheris.instrument_imports(include=["onnx_doctor"]), tempfile.TemporaryDirectory() as corpus:
        from tests.fuzz.targets import TARGETS

        target = TARGETS[options.target]
        for number, seed in enumerate(target.seeds()):
            Path(corpus, str(number)).write_bytes(seed)

        def run(data):
            with tempfile.TemporaryDirectory() as folder:
                target.run(data, Path(folder))

        def mutate(data, most_bytes, seed):
            rng = random.Random(seed)
            if rng.random() < 0.2:
                return atheris.Mutate(data, most_bytes)
            return target.mutate(data, rng)[:most_bytes]

        inputs = [] if any(not flag.startswith("-") for flag in flags) else [corpus]
        limits = [f"-max_total_time={options.seconds}", "-max_len=20000", "-timeout=60"]
        atheris.Setup([sys.argv[0], *limits, *flags, *inputs], run, custom_mutator=mutate)
        atheris.Fuzz()


main()
