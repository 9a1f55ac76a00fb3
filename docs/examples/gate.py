"""The noise gate of docs/tutorial.md. Run this file to export it, and to make a clip for it."""

from pathlib import Path

import numpy
import torch
from torch.nn import functional as F


class Gate(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)  # in place of training
        self.listen = torch.nn.Conv1d(1, 16, 5, padding=2)
        self.decide = torch.nn.Conv1d(16, 1, 5, padding=2)

    def scale(self, audio):
        return audio / audio.abs().max() if audio.abs().max() > 1 else audio

    def forward(self, audio):
        audio = self.scale(audio)
        level = torch.log(F.avg_pool1d(audio * audio, 9, stride=1, padding=4) + 1e-6)
        return audio * self.decide(self.listen(level).relu()).sigmoid()


class CuredGate(Gate):
    def scale(self, audio):
        return audio / audio.abs().max().clamp(min=1)


def export(module, path):
    axes = {"audio": {2: "samples"}}
    torch.onnx.export(
        module,
        torch.zeros(1, 1, 64),
        path,
        input_names=["audio"],
        output_names=["gated"],
        dynamic_axes=axes,
        dynamo=False,
    )


if __name__ == "__main__":
    folder = Path(__file__).parent
    export(Gate(), folder / "gate.onnx")
    export(CuredGate(), folder / "gate_cured.onnx")
    hum = numpy.sin(numpy.arange(4000, dtype=numpy.float32) / 3) / 30
    hum[1000] = 1  # a click
    numpy.savez(folder / "clip.npz", audio=hum.reshape(1, 1, -1))
