"""Bringing two models' local functions into one namespace."""

from collections.abc import Iterable

from onnx_doctor.analysis.schemas import signature_of
from onnx_doctor.editing.composing.errors import CompositionError
from onnx_doctor.editing.names import FreshNames, rename_functions
from onnx_doctor.model.index import Function, FunctionId, Model
from onnx_doctor.text.wording import decode, listing, quote


def reconcile_functions(first: Model, second: Model, *, rename: bool) -> tuple[list[Function], int]:
    """The functions of `second` that `first` lacks, and how many were renamed to keep them apart.

    Two functions are one if their bytes are equal and so are those of all that they call. Nor may a
    function take over what the other model leaves to a runtime's custom operator.
    """
    if not (first.functions or second.functions):
        return [], 0
    fresh = FreshNames(
        first.nodes_by_op, second.nodes_by_op, (f.name for f in first.functions + second.functions)
    )

    def set_apart(model: Model, ids: Iterable[FunctionId]) -> int:
        names = {each: fresh(each[1]) for each in sorted(ids)}
        if names and not rename:
            listed = listing(quote(name) for _, name, _ in names)
            raise CompositionError(
                f"The models mean different things by the local function {listed}. "
                "Pass prefix1 or prefix2, or call add_prefix first."
            )
        rename_functions(model, names)
        return len(names)

    hiding = _custom_operators(second).intersection(function.id for function in first.functions)
    renamed = set_apart(first, hiding)
    known = {function.id: _bytes(function) for function in first.functions if function.id not in hiding}
    custom = _custom_operators(first)
    waiting = [f for f in second.functions if f.id in custom or (f.id in known and known[f.id] != _bytes(f))]
    different = {function.id for function in waiting}
    while waiting:
        for call in waiting.pop().callers:
            caller = call.graph.root
            if isinstance(caller, Function) and caller.id in known and caller.id not in different:
                different.add(caller.id)
                waiting.append(caller)
    renamed += set_apart(second, different)
    return [f for f in second.functions if f.id in different or f.id not in known], renamed


def _bytes(function: Function) -> bytes:
    return function.proto.SerializeToString(deterministic=True)


def _custom_operators(model: Model) -> set[FunctionId]:
    return {
        (node.domain, node.op_type, decode(node.proto.overload))
        for node in model.nodes
        if node.function is None and signature_of(node) is None
    }
