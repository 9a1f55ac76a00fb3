"""Nodes that were exported in training mode."""

from collections.abc import Iterator

from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.structure.constness import value_tags
from onnx_doctor.editing.editor import Editor
from onnx_doctor.lint.checks import check, ops
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Node

_MOST_CHANNELS = 1 << 16


def _is_for_training(node: Node) -> bool:
    return len(node.graph.model.proto.training_info) > 0


@check("training-mode", on=ops("Dropout"))
def dropout_in_training(op: Op) -> Iterator[Finding]:
    node = op.node
    if op.scalar("training_mode") != 1 or op.scalar("ratio") == 0 or _is_for_training(node):
        return

    def drop_flag(editor: Editor) -> None:
        editor.truncate(node.proto.input, 2)

    # A flag that is an argument of a function may differ between its calls.
    is_fixed = node.graph.root.is_main or op.tensor("training_mode") is not None
    message = f"{node.label} zeroes values at random: its training_mode {op.name('training_mode')} is true."
    yield Finding(node, message, fix=drop_flag if is_fixed else None)


@check("training-mode", on=ops("BatchNormalization"))
def batch_normalization_in_training(op: Op) -> Iterator[Finding]:
    node = op.node
    statistics = [value for value in node.outputs[1:] if value]
    in_training = op.attribute("training_mode") if op.version >= 14 else statistics
    if not in_training or _is_for_training(node):
        return
    if node.inputs[0] and value_tags(node.graph.model).get(node.inputs[0]) == "constant":
        return  # it standardizes a weight, which is the same in every run
    flag = node.attributes.get("training_mode")

    def use_running_statistics(editor: Editor) -> None:
        editor.truncate(node.proto.output, 1)
        if flag:
            editor.remove(node.proto.attribute, flag.proto)
        for declaration in (each for value in statistics for each in value.declarations):
            editor.remove_declaration(declaration)

    in_use = any(value.consumers or value.is_output for value in statistics)
    fixable = not in_use and not (flag and flag.reference) and _has_running_statistics(op)
    message = f"{node.label} is in training mode: it normalizes by the statistics of each batch."
    yield Finding(node, message, fix=use_running_statistics if fixable else None)


def _has_running_statistics(op: Op) -> bool:
    """A layer that tracks none is exported with a mean of 0 and a variance of 1."""
    mean, variance = (tensor and tensor.values(_MOST_CHANNELS) for tensor in (op.tensor(3), op.tensor(4)))
    return bool(mean and variance) and (set(mean or ()), set(variance or ())) != ({0}, {1})
