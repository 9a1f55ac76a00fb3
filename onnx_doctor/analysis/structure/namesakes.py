"""Values of subgraphs whose names an outer graph gives out later."""

from onnx_doctor.model.index import Model, Value
from onnx_doctor.model.memo import once_per_model


@once_per_model
def later_namesakes(model: Model) -> list[tuple[Value, Value]]:
    """(inner value, outer value) where only the order of the outer graph's nodes keeps the two apart."""
    found = []
    for graph in model.graphs:
        if graph.parent:
            redefined = {value.name for value, _ in graph.redefinitions}
            for name, value in graph.values.items():
                if name not in redefined and (outer := graph.parent.find(name)):
                    found.append((value, outer))
    return found
