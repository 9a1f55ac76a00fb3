"""A script for `rulings.ask`: it reads and runs each model with the `cv2.dnn` in the given folder."""

import sys
from functools import partial
from typing import Any

from tests.targets.tooling.answering import Run, answer_each, pack, unpack


def _run(net: Any, inputs: dict[str, Any], names: list[str]) -> list[Any]:
    import cv2

    for name, value in inputs.items():
        if not isinstance(value, dict):
            raise TypeError("Only tensors can be passed in.")
        if (array := unpack(value)) is None:  # only a caller in C++ could pass it, so nothing is known
            return []
        # Otherwise the last of three axes would become the channels of an image.
        net.setInput(cv2.Mat(array, wrap_channels=False) if array.ndim == 3 else array, name)
    results = net.forward(names)
    if any(each is None for each in results):  # which is how an empty matrix comes back
        import numpy as np

        results = [np.zeros(0, np.float32) if each is None else each for each in results]
    return [pack(each) for each in results]


def main(folder: str) -> None:
    sys.path.insert(0, folder)
    import cv2

    cv2.setNumThreads(1)

    def load(path: str) -> tuple[dict[str, Any], Run]:
        return {}, partial(_run, cv2.dnn.readNetFromONNX(path))

    answer_each(load)


if __name__ == "__main__":
    main(*sys.argv[1:])
