"""Merging, prefixing and expanding models, with the names, arguments and defaults of `onnx.compose`."""

from onnx_doctor.compose.api import (
    add_prefix,
    add_prefix_graph,
    check_overlapping_names,
    expand_out_dim,
    expand_out_dim_graph,
    merge_graphs,
    merge_models,
)

__all__ = [
    "add_prefix",
    "add_prefix_graph",
    "check_overlapping_names",
    "expand_out_dim",
    "expand_out_dim_graph",
    "merge_graphs",
    "merge_models",
]
