"""A script for `rulings.ask`: it reads and compiles each model with the OpenVINO in the given folder."""

import json
import sys


def main(folder: str) -> None:
    sys.path.insert(0, folder)
    import openvino

    core = openvino.Core()
    for path in sys.stdin.read().splitlines():
        try:
            core.compile_model(core.read_model(path), "CPU", {"INFERENCE_NUM_THREADS": 1})
            refusal = None
        except Exception as error:  # noqa: BLE001 - the runtime's exception types share no base class
            refusal = str(error)
        print(json.dumps({"refusal": refusal}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
