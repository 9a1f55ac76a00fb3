"""Under a target, a breach of the specification is an error only if the runtime refuses it."""

import numpy as np
import onnx
import pytest

from onnx_doctor import diagnose
from onnx_doctor.targets.onnxruntime.tolerance import TOLERANCE
from tests.models import session
from tests.targets import breaches


def errors(path, *targets):
    return [message for message in diagnose(path, targets=targets) if message.severity == "error"]


def runs(path):
    try:
        loaded = session(path)
    except Exception:  # noqa: BLE001 - the runtime's exception types share no base class
        return False
    types = {port.name: port.type.tensor_type.elem_type for port in onnx.load(path, None, False).graph.input}
    dtypes = {name: onnx.helper.tensor_dtype_to_np_dtype(code) for name, code in types.items()}
    if all(dtype.isbuiltin == 1 for dtype in dtypes.values()):  # it takes no arrays of the other types
        sizes = {
            port.name: [n if isinstance(n, int) else 2 for n in port.shape] for port in loaded.get_inputs()
        }
        loaded.run(None, {name: np.ones(shape, dtypes[name]) for name, shape in sizes.items()})
    return True


@pytest.mark.parametrize("name", breaches.NAMES)
def test_an_error_stays_exactly_where_onnx_runtime_refuses(name, tmp_path):
    path = breaches.write(name, tmp_path)
    assert errors(path)
    assert runs(path) == (not errors(path, "onnxruntime"))


def test_every_tolerated_rule_is_tried():
    assert set(TOLERANCE) <= set(breaches.NAMES)


def test_every_named_target_must_tolerate_it(tmp_path):
    path = breaches.write("duplicate-node-name", tmp_path)
    (warning,) = [each for each in diagnose(path, targets=["openvino"]) if each.severity != "info"]
    assert warning.severity == "warning"
    assert warning.message.endswith("This breaks the specification, but openvino@2026.5 tolerates it.")
    assert errors(path, "openvino", "onnxruntime")
    assert errors(path, "openvino", "tensorrt")


@pytest.mark.parametrize("target", ["onnxruntime-web", "onnxruntime-webgpu"])
def test_a_browser_tolerates_a_stale_shape_only_on_a_constant(target, tmp_path):
    assert errors(breaches.write("stale-value-info", tmp_path), target)
    assert not errors(breaches.write("stale-constant", tmp_path), target)
