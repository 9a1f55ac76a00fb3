"""A U-Net of one level, whose skip connection lines up only for some lengths. Run it to export the model."""

from pathlib import Path

import torch
from torch.nn import functional as F


class Denoiser(torch.nn.Module):
    def forward(self, audio):
        coarse = F.avg_pool1d(audio, 4)
        smooth = F.interpolate(coarse, scale_factor=4)
        return torch.cat([smooth, audio], dim=1)


program = torch.onnx.export(
    Denoiser().eval(), (torch.zeros(2, 1, 64),), dynamic_shapes=({0: "batch", 2: "samples"},)
)
for node in program.model.graph:  # so that the file is the same wherever the clone is
    if trace := node.metadata_props.get("pkg.torch.onnx.stack_trace"):
        node.metadata_props["pkg.torch.onnx.stack_trace"] = trace.replace(__file__, "denoiser.py")
program.save(Path(__file__).with_suffix(".onnx"))
