"""The nodes whose results have no fixed rank. OpenVINO compiles none of them for the CPU."""

from collections.abc import Iterable, Iterator, Mapping

from onnx_doctor.analysis.algebra.dims import UNKNOWN
from onnx_doctor.analysis.inference.frames import Frame
from onnx_doctor.analysis.structure.data_flow import is_fed
from onnx_doctor.model.index import Declaration, Node, Value
from onnx_doctor.targets.origins import Origin
from onnx_doctor.targets.target import Refusal
from onnx_doctor.targets.uses import Site
from onnx_doctor.text.wording import quote

_NEEDS = "but {runtime} must know the rank of every value."


def unknown_ranks(site: Site, origin_of: Mapping[Node, Origin]) -> Iterator[Refusal]:
    node = site.node
    if node.is_op("If"):
        yield from _of_branches(site, origin_of)
    elif (node.is_op("Squeeze") or node.is_op("Unsqueeze")) and node not in site.frame.skipped:
        # It may merge such a node into a reshaping that follows.
        is_last = any(value and value.is_output for value in node.outputs) and node.graph.is_main
        for text, cure in _of_axes(site):
            yield Refusal(f"{text}, {_NEEDS}", cure, "load" if is_last else "maybe", "unknown-rank")


def _of_branches(site: Site, origin_of: Mapping[Node, Origin]) -> Iterator[Refusal]:
    condition = site.node.inputs[0] if site.node.inputs else None
    is_open = condition is not None and _varies(condition, site, origin_of)
    for value, fault, cure in _rankless_results(site):
        if value.consumers or value.is_output:
            text = f"gives {quote(value.name)} {fault}, {_NEEDS}"
            yield Refusal(text, cure, "load" if is_open else "maybe", "unknown-rank")
            return


def _rankless_results(site: Site) -> Iterator[tuple[Value, str, str]]:
    for value, (a, b) in site.uneven_results().items():
        cure = "Such an If often comes from `squeeze(dim)`. Index or reshape instead."
        yield value, f"rank {a} in one branch and {b} in the other", cure
    branches = site.open_branches()
    for result, *ports in zip(site.node.outputs, *(each.graph.outputs for each in branches), strict=False):
        if result and sum(map(_is_empty_constant, ports, branches)) == 1:
            cure = "Store the empty tensor as an initializer of the branch, and return an Identity of it."
            yield result, "as an empty Constant in one branch, which is read without its rank", cure


def _is_empty_constant(port: Declaration, branch: Frame) -> bool:
    """An empty vector does no harm, and neither does an initializer."""
    producer, info = port.value and port.value.producer, branch.info(port.value)
    return bool(producer and producer.is_op("Constant")) and (info.rank or 0) > 1 and info.size == 0


def _varies(value: Value, site: Site, origin_of: Mapping[Node, Origin]) -> bool:
    """Whether it differs from run to run, so that no folding removes the If."""
    if value.producer is None:
        return _is_fed(value)
    if origin_of[value.producer] == Origin.DATA:
        return True
    compared = (element for each in value.producer.inputs for element in site.frame.info(each).data or ())
    return any(not isinstance(element, int | float) and element is not UNKNOWN for element in compared)


def _is_fed(value: Value | None) -> bool:
    return value is not None and is_fed(value) and value.graph.is_main


def _is_open(shape: Iterable[object]) -> bool:
    return any(not isinstance(dim, int) and dim is not UNKNOWN for dim in shape)


def _of_axes(site: Site) -> Iterator[tuple[str, str]]:
    op = site.op
    if op.node.op_type == "Unsqueeze":
        if op.has(1) and _is_fed(op.node.inputs[1]):
            yield f"takes its axes from the input {op.name(1)}", "Store the axes in the model."
    elif not op.has(1) and "axes" not in op.attributes and _is_open(op.shape(0) or ()):
        yield f"names no axes of {op.label(0)}", "Name the axes, as in `squeeze(1)`."
