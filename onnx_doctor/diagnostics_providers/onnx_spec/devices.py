"""The annotations that spread a model over several devices. Runtimes for one device pass over them."""

from collections.abc import Iterator

from onnx_doctor.lint.checks import check, whole_model
from onnx_doctor.lint.finding import Finding
from onnx_doctor.model.index import Model
from onnx_doctor.text.wording import decode, quote

_FIRST_IR_VERSION = 11


@check("dangling-device-annotation", on=whole_model, needs=["annotated node"])
def dangling_annotation(model: Model) -> Iterator[Finding]:
    if model.proto.ir_version < _FIRST_IR_VERSION:
        return
    known = {decode(configuration.name) for configuration in model.proto.configuration}
    for node in model.annotated_nodes:
        for annotation in node.proto.device_configurations:
            if (name := decode(annotation.configuration_id)) not in known:
                message = f"{node.label} names the device configuration {quote(name)}, which the model lacks."
                yield Finding(node, message)
            for spec in annotation.sharding_spec:
                if (name := decode(spec.tensor_name)) not in (*node.input_names, *node.output_names):
                    message = f"{node.label} shards {quote(name)}, which is none of its inputs and outputs."
                    yield Finding(node, message)
