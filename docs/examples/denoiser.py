"""The two models of docs/tutorial.md. Run this file to export them."""

from pathlib import Path

import torch
from torch.nn import functional as F


class Denoiser(torch.nn.Module):
    def forward(self, audio):
        coarse = F.avg_pool1d(audio, 4)
        smooth = F.interpolate(coarse, scale_factor=4)
        return torch.cat([smooth, audio], dim=1)


class CuredDenoiser(torch.nn.Module):
    def forward(self, audio):
        coarse = F.avg_pool1d(audio, 4)
        smooth = F.interpolate(coarse, size=audio.shape[2:])
        return torch.cat([smooth, audio], dim=1)


for model, name in ((Denoiser(), "denoiser.onnx"), (CuredDenoiser(), "denoiser_cured.onnx")):
    program = torch.onnx.export(
        model.eval(), (torch.zeros(2, 1, 64),), dynamic_shapes=({0: "batch", 2: "samples"},)
    )
    for node in program.model.graph:  # so that the file is the same wherever the clone is
        if trace := node.metadata_props.get("pkg.torch.onnx.stack_trace"):
            node.metadata_props["pkg.torch.onnx.stack_trace"] = trace.replace(__file__, "denoiser.py")
    program.save(Path(__file__).with_name(name))
