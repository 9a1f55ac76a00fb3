"""No change to any field of a model goes unseen. The fields come from protobuf, not from a list."""

from random import Random

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from onnx_doctor import diff
from tests.models import parse

TEXT = """
    main (bool c, float[n,2] x) => (float[n,2] y) <float[2] w = {1, 2}, float[n,2] t> {
        k = Constant<value = float[2] {3, 4}>()
        s = Mul(x, k)
        t = Add(s, w)
        y = If(c) <
            then_branch = one () => (float[n,2] a) { a = Softmax<axis=1>(t) },
            else_branch = other () => (float[n,2] b) { b = local.F(t) }
        >
    }
    <domain: "local", opset_import: ["": 21]> F <alpha: float = 0.5> (p) => (q) {
        q = LeakyRelu<alpha: float = @alpha>(p)
    }
"""
UNKNOWN_FIELD = b"\xf8\x7f\x01"
PLACES_PER_FIELD = 3


def is_list(message, field):
    return hasattr(getattr(message, field.name), "append")


def messages(message):
    yield message
    for field, value in message.ListFields():
        for each in (value if is_list(message, field) else [value]) if field.message_type else ():
            yield from messages(each)


def mutate(message, field, random):
    value = getattr(message, field.name)
    if field.message_type and is_list(message, field):
        return value.pop(random.randrange(len(value))) if value and random.random() < 0.5 else value.add()
    if field.message_type:
        return message.ClearField(field.name) if message.HasField(field.name) else value.SetInParent()
    if is_list(message, field):
        sample = {field.TYPE_STRING: "z", field.TYPE_BYTES: b"z"}.get(field.type, 1)
        if value and random.random() < 0.5:
            value[random.randrange(len(value))] += sample
            return None
        return value.append(sample)
    if field.enum_type:
        return setattr(
            message, field.name, random.choice(sorted({*field.enum_type.values_by_number} - {value}))
        )
    return setattr(message, field.name, value + {str: "z", bytes: b"z"}.get(type(value), 1))


def with_every_message():
    """A working model, and in it a message of each type that a model can hold."""
    model = parse(TEXT)
    while True:
        present = {each.DESCRIPTOR for each in messages(model)}
        missing = [
            (each, field)
            for each in messages(model)
            for field in each.DESCRIPTOR.fields
            if field.message_type and field.message_type not in present
        ]
        if not missing:
            return model
        holder, field = missing[0]
        if field.containing_oneof and holder.DESCRIPTOR.name == "TypeProto":
            holder = model.graph.value_info.add(name=field.name).type
        value = getattr(holder, field.name)
        value.add() if is_list(holder, field) else value.SetInParent()


MODEL = with_every_message()
TYPES = sorted({each.DESCRIPTOR.full_name for each in messages(MODEL)})


def copied(model):
    return onnx.ModelProto.FromString(model.SerializeToString())


def test_a_copy_has_no_changes():
    assert {"onnx.TrainingInfoProto", "onnx.TensorAnnotation", "onnx.TypeProto.Map"} <= set(TYPES)
    assert diff(MODEL, copied(MODEL))["changes"] == []


@pytest.mark.parametrize("name", TYPES)
def test_a_change_to_any_field_is_a_change(name):
    random = Random(name)
    holders = {at: each for at, each in enumerate(messages(MODEL)) if each.DESCRIPTOR.full_name == name}
    for field in [*next(iter(holders.values())).DESCRIPTOR.fields, None]:
        for at in random.sample(sorted(holders), min(len(holders), PLACES_PER_FIELD)):
            changed = copied(MODEL)
            holder = list(messages(changed))[at]
            mutate(holder, field, random) if field else holder.MergeFromString(UNKNOWN_FIELD)
            assert diff(MODEL, changed)["changes"], (field and field.name, at)


def test_a_rare_field_is_told_beside_other_changes():
    old, new = parse(TEXT), parse(TEXT.replace("Mul", "Div"))
    new.graph.input[1].type.denotation = "IMAGE"
    new.training_info.add()
    assert [each["message"] for each in diff(old, new)["changes"]][1:] == [
        "The entry training_info[0] is new.",
        "The field type.denotation was '', and is now 'IMAGE'.",
    ]


def test_another_order_of_nodes_is_told_as_that():
    body = ["a = Relu(x)", "b = Neg(x)"]
    old, new = (
        parse(f"g (float x) => (float a, float b) {{ {' '.join(each)} }}") for each in (body, body[::-1])
    )
    assert [each["message"] for each in diff(old, new)["changes"]] == [
        "The entries of graph.node have another order."
    ]


def stored(folder, values, way, place="initializer"):
    model = parse(f"g (float[{values.size}] x) => (float[{values.size}] y) {{ y = Add(x, w) }}")
    tensor = numpy_helper.from_array(values, "w")
    if way == "typed":
        tensor = helper.make_tensor("w", TensorProto.FLOAT, values.shape, values)
    folder.mkdir()
    if way == "external":
        (folder / "w.data").write_bytes(tensor.raw_data)
        onnx.external_data_helper.set_external_data(tensor, "w.data")
        tensor.ClearField("raw_data")
    if place == "node":
        model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], value=tensor))
    else:
        graph = model.graph if place == "initializer" else model.training_info.add().algorithm
        graph.initializer.append(tensor)
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


@pytest.mark.parametrize("place", ["initializer", "node", "training"])
@pytest.mark.parametrize("old_way", ["raw", "external"])
@pytest.mark.parametrize("way", ["raw", "typed", "external"])
def test_one_bit_of_a_weight_is_a_change_and_its_storage_is_none(tmp_path, old_way, way, place):
    values = np.linspace(1, 0, 5000, dtype=np.float32)
    old = stored(tmp_path / "old", values, old_way, place)
    assert diff(old, stored(tmp_path / "same", values, way, place))["changes"] == []
    values[-1] = -0.0
    assert len(diff(old, stored(tmp_path / "new", values, way, place))["changes"]) == 1


def test_weights_that_neither_side_can_read_are_not_called_equal(tmp_path):
    old, new = (stored(tmp_path / name, np.ones(4, np.float32), "external") for name in ("old", "new"))
    for path in (old, new):
        path.with_name("w.data").unlink()
    [change] = diff(old, new)["changes"]
    assert "not compared, as the old model's data file 'w.data' is missing" in change["message"]
    assert diff(old, old)["changes"] == []
