"""Moving a model's weights to a data file, or back into the model."""

from functools import partial

from onnx_doctor.editing.errors import EditError
from onnx_doctor.model.build import reindex
from onnx_doctor.model.errors import LARGEST_FILE
from onnx_doctor.model.index import Model
from onnx_doctor.model.payloads import Payload
from onnx_doctor.storage.data_files import detach, set_payload
from onnx_doctor.storage.skeleton import SMALLEST_PAYLOAD
from onnx_doctor.storage.splicing import splice, total_size
from onnx_doctor.text.wording import byte_size


def place_data(model: Model, *, external: bool) -> Model:
    """Mark where the writer puts each tensor. Small ones stay in the model, where inference needs them."""
    model = detach(model)
    for key, payload in model.payloads.items():
        model.payloads[key] = payload._replace(external=external and payload.length >= SMALLEST_PAYLOAD)
    if external:
        _move_held_tensors(model)
    elif (size := total_size(splice(model.proto.SerializeToString(), model.payloads))) > LARGEST_FILE:
        raise EditError(
            f"With its data inside, the model would have {byte_size(size)}, past the 2 GiB of a file."
        )
    return reindex(model)


def _move_held_tensors(model: Model) -> None:
    """Those of a model that came from text or from memory."""
    from onnx import numpy_helper

    for tensor in model.tensors:
        if tensor.field and not tensor.payloads and (tensor.nbytes or 0) >= SMALLEST_PAYLOAD:
            raw = (
                tensor.proto.raw_data or numpy_helper.from_array(numpy_helper.to_array(tensor.proto)).raw_data
            )
            payload = Payload("raw_data", len(raw), len(raw), partial(iter, [raw]), external=True)
            set_payload(tensor.proto, payload, model)
