"""Figures about a model, its trees and its tensors."""

from onnx_doctor.stats.enumeration import enumerate_nodes, enumerate_stats_nodes
from onnx_doctor.stats.protos import extract_attributes
from onnx_doctor.stats.summary import ModelStatistics, model_statistics
from onnx_doctor.stats.tensors import HistStatistics
from onnx_doctor.stats.trees import HistTreeStatistics, NodeStatistics, TreeStatistics, stats_tree_ensemble

__all__ = [
    "HistStatistics",
    "HistTreeStatistics",
    "ModelStatistics",
    "NodeStatistics",
    "TreeStatistics",
    "enumerate_nodes",
    "enumerate_stats_nodes",
    "extract_attributes",
    "model_statistics",
    "stats_tree_ensemble",
]
