"""The row of each node."""

from typing import Any

from onnx_doctor.analysis.info import plain_shape
from onnx_doctor.analysis.result import Analysis


def node_stats(analysis: Analysis) -> list[dict[str, Any]]:
    return [
        {
            "op_type": node.op_type,
            "name": node.name,
            "location": node.location,
            **{
                side: [[name, plain_shape(analysis.info(value))] for name, value in zip(*pairs, strict=True)]
                for side, pairs in (
                    ("inputs", (node.input_names, node.inputs)),
                    ("outputs", (node.output_names, node.outputs)),
                )
            },
            "estimated_flops": None,
        }
        for node in analysis.model.nodes
        if node.graph.root.is_main
    ]
