import pytest
from onnx import defs

from onnx_doctor.analysis.operators.attribute_values import Range, Words
from onnx_doctor.analysis.operators.table import operators
from tests.single_nodes import assert_broken, assert_doubtful, assert_sound, case, findings

RULE = "invalid-attribute-value"
SAMPLE = case("GridSample", "f[1,1,2,2] f[1,2,2,2]")
RESIZE = case("Resize", "f[1,1,2,2] - f[4]=1,1,2,2")
PAD = case("Pad", "f[4] l[2]=1,1")
LSTM = case("LSTM", "f[5,2,3] f[1,16,3] f[1,16,4]", hidden_size=4)
RNN = case("RNN", "f[5,2,3] f[1,4,3] f[1,4,4]", hidden_size=4)
SCATTER = case("ScatterElements", "f[4] l[2] f[2]")
CONV = case("Conv", "f[1,1,4,4] f[1,1,3,3]")
FREE_TEXT = {"equation", "pattern", "delimiter", "locale", "format", "to", "value_string", "default_string"}


@pytest.mark.parametrize(
    "node",
    [
        SAMPLE.but(mode="bilinear").at(16),
        PAD.but(mode="wrap"),
        CONV.but(auto_pad=""),
        LSTM.but(activations=["sigmoid", "tanh", "Tanh"]),
        RNN.but(activations=["Relu", "Relu"]),
    ],
    ids=str,
)
def test_allowed_values_are_silent(node):
    assert_sound(node)


@pytest.mark.parametrize(
    "node",
    [
        SAMPLE.but(mode="bilinear"),
        SAMPLE.but(mode="linear").at(16),
        SAMPLE.but(padding_mode="zero"),
        RESIZE.but(mode="bilinear"),
        RESIZE.but(nearest_mode="round"),
        PAD.but(mode="replicate"),
        CONV.but(auto_pad="SAME"),
        LSTM.but(direction="backward"),
        LSTM.but(activations=["Sigmoid", "Tanh", "Gelu"]),
        LSTM.but(activations=["Sigmoid", "Tanh"]),
        LSTM.but(clip=0.0),
        RNN.but(activations=["relu"]),
        case("Gelu", "f[2]", approximate="fast"),
        case("BitShift", "u[2] u[2]", direction="left"),
        case("DepthToSpace", "f[1,4,1,1]", blocksize=2, mode="RCD"),
        case("LpNormalization", "f[2,2]", p=3),
        case("Mod", "l[2] l[2]", fmod=2),
        case("Mod", "f[2] f[2]"),
        case("CumSum", "f[2] l[]=0", reverse=2),
        case("LRN", "f[1,3,2,2]", size=0),
    ],
    ids=str,
)
def test_what_the_runtime_refuses_is_an_error(node):
    assert_broken(node, RULE)


@pytest.mark.parametrize(
    "node",
    [
        PAD.but(mode="wrap").at(18),
        RESIZE.but(coordinate_transformation_mode="tf_half_pixel_for_nn"),
        SCATTER.but(reduction="sum"),
        case("LayerNormalization", "f[2,3] f[3]", epsilon=-1e-5),
        case("TopK", "f[3] l[1]=1", 2, largest=-1),
    ],
    ids=str,
)
def test_what_the_runtime_tolerates_is_a_warning(node):
    assert_doubtful(node, RULE)


@pytest.mark.parametrize(
    ("node", "history", "suggestion"),
    [
        (SAMPLE.but(mode="bicubic"), "Opset 20 renamed it to 'cubic'.", "Did you mean 'cubic'?"),
        (
            SAMPLE.but(mode="linear").at(16),
            "opset 20, and was 'bilinear' before.",
            "Did you mean 'bilinear'?",
        ),
        (PAD.but(mode="Reflect"), "'edge' or 'wrap'.", "Did you mean 'reflect'?"),
    ],
    ids=str,
)
def test_the_message_gives_the_word_for_this_opset(node, history, suggestion):
    (message,) = findings(node)
    assert message.message.endswith(history)
    assert message.suggestion == suggestion


def test_an_opset_newer_than_onnx_may_have_new_words():
    assert "error" not in [message.severity for message in findings(PAD.but(mode="mirror").at(99))]


def restricted(kind):
    return {
        (domain, op_type, name)
        for (domain, op_type), record in operators().items()
        for name, values in record.allowed.items()
        if isinstance(values, kind) and domain != "com.microsoft"
    }


def test_every_string_attribute_of_the_specification_is_listed():
    assert restricted(Words) == {
        (schema.domain, schema.name, name)
        for schema in defs.get_all_schemas_with_history()
        for name, attribute in schema.attributes.items()
        if schema.domain in ("", "ai.onnx.ml") and attribute.type.name == "STRING" and name not in FREE_TEXT
    }


def test_every_range_is_for_an_attribute_that_exists():
    assert restricted(Range) <= {
        (schema.domain, schema.name, name)
        for schema in defs.get_all_schemas_with_history()
        for name in schema.attributes
    }
