"""`compare` with a function or a PyTorch module as the reference."""

import dataclasses
import functools
import subprocess
import sys
import types

import numpy as np
import onnx
import onnx_ir as ir
import pytest

from onnx_doctor import compare, diagnose
from tests.models import parse

pytestmark = pytest.mark.filterwarnings("ignore")


def model(body, inputs="float[batch,seq] x", outputs="float[batch,seq] y"):
    return parse(f"g ({inputs}) => ({outputs}) {{ {body} }}")


NEGATION = model("y = Neg(x)")
DIFFERENCE = model("y = Sub(a, b)", "float[2] a, float[2] b", "float[2] y")


def message(result):
    assert result["agree"] is False
    return result["causes"][0]["message"] if result["causes"] else result["notes"][0]


@pytest.mark.parametrize(
    ("is_right", "extent"),
    [
        (lambda batch, seq: seq <= 44, "equal up to seq=44, differs from 45"),
        (lambda batch, seq: seq > 200, "differs up to seq=200, equal from 201"),
        (lambda batch, seq: 5 <= seq <= 20, "equal only from seq=5 to 20"),
        (lambda batch, seq: seq != 1, "differs only at seq=1"),
        (lambda batch, seq: seq % 2 == 0, "equal only where seq is a multiple of 2"),
        (lambda batch, seq: seq in (1, 7), "equal only at seq=1 and 7"),
        (lambda batch, seq: batch == 2, "equal only at batch=2"),
        (lambda batch, seq: False, "differs on every input"),
    ],
)
def test_the_sizes_at_which_they_differ(is_right, extent):
    assert extent in message(compare(lambda x: -x if is_right(*x.shape) else x, NEGATION))


def test_the_branch_is_named_and_a_debugger_stays_attached():
    def source(x):
        if x.shape[1] > 32:
            return x
        return -x

    tracer = sys.gettrace()
    (cause,) = compare(source, NEGATION)["causes"]
    assert cause["source"]["code"] == "if x.shape[1] > 32:"
    assert sys.gettrace() is tracer


def test_declared_sizes_and_given_inputs_bound_the_search():
    def source(x):
        return -x if x.shape[1] <= 32 else x

    assert compare(source, NEGATION, dims={"seq": range(1, 33)})["agree"]
    given = [{"x": np.ones((1, size), np.float32)} for size in (2, 40)]
    assert compare(source, NEGATION, inputs=given[0])["agree"]
    assert "differs on 1 of 2 inputs" in message(compare(source, NEGATION, inputs=given))


def test_a_branch_on_the_range_of_the_data():
    scaling = model("c = Constant<value = float {255}>() y = Div(x, c)", "float[2,64] x", "float[2,64] y")
    result = compare(lambda x: x / 255 if x.max() > 10 else x, scaling)
    assert "equal for values in 0..255, differs for standard normal values" in message(result)


def test_a_branch_on_values_is_not_taken_for_a_boundary():
    result = compare(lambda x: -x if x.sum() > 0 else x, NEGATION)
    assert "equal for some values, differs for others" in message(result)


def test_rounding_on_a_large_scale_is_no_disagreement():
    sine = model("c = Constant<value = float {900}>() s = Mul(x, c) y = Sin(s)")
    assert compare(lambda x: np.sin(x.astype(np.float64) * 900), sine)["agree"]


def test_a_mask_that_the_model_ignores():
    ignoring = model("y = Neg(x)", "float[batch,seq] x, int64[batch,seq] mask, float[1] spare")
    result = compare(lambda x, mask, spare: -x * mask, ignoring)
    assert "only when padded" in message(result)
    assert [cause["location"] for cause in result["causes"]] == ["graph:input/1(mask)"]


@pytest.mark.parametrize(("number", "formula", "text"), [(12, float, "seq"), (12**0.5, np.sqrt, "sqrt(seq)")])
def test_a_constant_that_holds_the_traced_size(number, formula, text):
    baked = model(f"c = Constant<value = float {{{number}}}>() [scaling] y = Div(x, c)")
    result = compare(lambda x: x / formula(x.shape[1]), baked)
    assert "equal only at seq=12" in message(result)
    assert f"where the reference computes {text}." in message(result)
    assert result["causes"][0]["nodes"] == ["scaling"]


def test_a_size_that_only_the_model_refuses_is_a_disagreement():
    body = "s = Constant<value = int64[2] {0, 8}>() [pin] y = Reshape(x, s)"

    def strict(x):
        assert x.shape[1] == 8
        return x

    result = compare(lambda x: x, model(body))
    assert "equal only at seq=8" in message(result)
    assert result["causes"][0]["nodes"] == ["pin"]
    assert compare(strict, model(body))["agree"]
    assert compare(lambda x: x, model(body, "float[batch,8] x", "float[batch,8] y"))["agree"]


@pytest.mark.parametrize(
    "source",
    [
        lambda b, a: a - b,
        lambda first, second, third=None: first - second,
        lambda b, other: other - b,
        lambda first, *, b: first - b,
        lambda *arrays: arrays[0] - arrays[1],
        lambda **arrays: arrays["a"] - arrays["b"],
        functools.partial(lambda a, b, factor: (a - b) * factor, factor=1),
        np.subtract,
    ],
)
def test_inputs_go_by_name_and_else_by_position(source):
    assert compare(source, DIFFERENCE)["agree"]


@pytest.mark.parametrize(
    ("source", "error", "text"),
    [
        (lambda a, b, mask: a, ValueError, "needs 'mask', and the model has no such input"),
        (lambda a: a, ValueError, "no parameter for 'b'"),
        (lambda a, b: a.missing, RuntimeError, "none of the generated inputs.*AttributeError"),
        (lambda a, b: object(), TypeError, "which is no array"),
        (lambda a, b: np.random.rand(2), RuntimeError, "draws random numbers"),
    ],
)
def test_a_reference_that_cannot_be_compared(source, error, text):
    state = np.random.get_state()[1:3]
    with pytest.raises(error, match=text):
        compare(source, DIFFERENCE)
    np.testing.assert_equal(np.random.get_state()[1:3], state)


def test_nested_results():
    three = model(
        "p = Neg(x) q = Abs(x) r = SequenceConstruct(p, q)",
        "float[2] x",
        "float[2] p, float[2] q, seq(float[2]) r",
    )
    result = dataclasses.make_dataclass("Result", ["first", "nothing", "rest"])
    assert compare(lambda x: result(-x, None, {"deep": (abs(x), [-x, abs(x)])}), three)["agree"]
    assert compare(lambda x: {"r": [-x, abs(x)], "q": abs(x), "p": -x}, three)["agree"]
    assert not compare(lambda x: (abs(x), -x, [-x, abs(x)]), three)["agree"]


def test_a_cache_counts_where_the_model_gives_one():
    class Cache:
        def __init__(self, *layers):
            self.layers = layers

        def __iter__(self):
            return iter(self.layers)

        def get_seq_length(self):
            return 2

    def source(x):
        return {"logits": -x, "past": Cache((abs(x), x, None), (x * x, x + x, None))}

    body = "y = Neg(x) k = Abs(x) v = Identity(x) l = Mul(x, x) w = Add(x, x)"
    for order, agree in {"ykvlw": True, "yklvw": True, "yvkwl": False}.items():
        cached = model(body, "float[8] x", ", ".join(f"float[8] {name}" for name in order))
        assert compare(source, cached)["agree"] is agree
    assert compare(source, NEGATION)["agree"]
    assert not compare(lambda x: (-x, x), NEGATION)["agree"]


def test_a_function_may_write_to_its_input():
    assert compare(lambda x: np.negative(x, out=x), NEGATION)["agree"]


def test_whatever_holds_an_ir_model_is_a_model():
    program = types.SimpleNamespace(model=ir.from_proto(NEGATION))
    assert compare(np.negative, program)["agree"]
    with pytest.raises(TypeError, match="not SimpleNamespace"):
        diagnose(types.SimpleNamespace(model=None))


def test_torch_is_not_imported_for_a_function(tmp_path):
    onnx.save(NEGATION, path := tmp_path / "model.onnx")
    code = "import sys, onnx_doctor; assert onnx_doctor.compare(lambda x: -x, sys.argv[1])['agree'] and 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, path], check=True)


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    return torch


@pytest.fixture
def network(torch):
    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second, self.third = (torch.nn.Linear(4, 4) for _ in range(3))
            self.norm, self.drop = torch.nn.BatchNorm1d(4), torch.nn.Dropout()

        def forward(self, x):
            x = x + self.second(self.first(x).tanh())
            return self.drop(self.norm(self.third(x).mean(1)))

    return Network()


@pytest.fixture
def trace(torch, tmp_path):
    def trace(module, *others, **options):
        path, example = tmp_path / "model.onnx", (torch.randn(2, 8, 4), *others)
        names = ["x", "padding"][: len(example)]
        axes = {name: {0: "batch", 1: "seq"} for name in names}
        torch.onnx.export(
            module, example, path, dynamo=False, input_names=names, **{"dynamic_axes": axes} | options
        )
        return path

    return trace


def test_a_module_is_compared_as_for_inference_and_left_as_it_was(torch, network, trace):
    def meddle(module, arguments, keywords):
        module.norm.num_batches_tracked += 1
        module.register_buffer("table", torch.rand(2))
        module.was_called = True
        copy = keywords["x"].clone()
        keywords["x"].zero_()
        return (), {"x": copy}

    path = trace(network)
    network.first.eval()
    network.register_forward_pre_hook(meddle, with_kwargs=True)
    state, random = {name: each.clone() for name, each in network.state_dict().items()}, torch.get_rng_state()
    result = compare(network, path)
    assert result["agree"]
    assert "The module is in training mode" in result["notes"][0]
    assert (network.training, network.first.training, network.norm.training) == (True, False, True)
    assert not hasattr(network, "was_called")
    torch.testing.assert_close(dict(network.state_dict()), state)
    assert torch.equal(torch.get_rng_state(), random)


def test_a_random_module_is_not_blamed_on_the_export(torch, network, trace):
    path = trace(network)
    network.register_forward_hook(lambda module, arguments, result: result + torch.randn_like(result))
    with pytest.raises(RuntimeError, match="draws random numbers"):
        compare(network, path)


def test_an_export_in_training_mode(torch, network, trace):
    path = trace(network, training=torch.onnx.TrainingMode.TRAINING, do_constant_folding=False)
    assert "BatchNormalization '/norm/BatchNormalization' is in training mode" in message(
        compare(network, path)
    )


def test_the_first_submodule_that_the_model_lacks(network, trace):
    path = trace(network)
    network.second.weight.data.mul_(2)
    (cause,) = compare(network, path)["causes"]
    assert "but not the result of 'second' (Linear)" in cause["message"]
    assert cause["nodes"] == ["/second/MatMul"]
    assert cause["source"]["code"] == "x = x + self.second(self.first(x).tanh())"
    assert not any(each._forward_hooks or each._forward_pre_hooks for each in network.modules())


@pytest.mark.parametrize(("dtype", "threshold"), [("float64", 60), ("bfloat16", 35)])
def test_a_module_gets_its_own_type(torch, network, trace, dtype, threshold):
    path = trace(network)
    result = compare(network.to(getattr(torch, dtype)), path)
    assert (result["agree"], result["min_snr_db"]) == (True, threshold)


def test_a_scripted_module(torch, network, trace):
    path, scripted = trace(network), torch.jit.script(network)
    assert compare(scripted, path)["agree"]
    network.third.bias.data.add_(1)
    assert not compare(scripted, path)["agree"]
    assert scripted.training


def test_the_fast_path_of_attention_is_no_disagreement(torch, trace):
    class Encoder(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.TransformerEncoder(
                torch.nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 1
            )

        def forward(self, x, padding):
            return self.layers(x, src_key_padding_mask=padding)

    path = trace(encoder := Encoder().eval(), torch.zeros(2, 8, dtype=torch.bool), dynamic_axes=None)
    result = compare(encoder, path)
    assert result["agree"]
    assert any("padded" in label for label in result["inputs"])
    assert torch.backends.mha.get_fastpath_enabled()


def test_a_program_of_the_dynamo_exporter(torch):
    pytest.importorskip("onnxscript")

    class Windowed(torch.nn.Module):
        def forward(self, x):
            if x.shape[1] > 32:
                x = x[:, -32:]
            return {"sum": x.sum(1), "more": (None, x.amax(1))}

    program = torch.onnx.export(
        Windowed().eval(), (torch.randn(2, 8),), dynamic_shapes=[{1: "seq"}], verbose=False
    )
    result = compare(Windowed().eval(), program)
    assert "equal up to seq=32, differs from 33" in message(result)
    assert result["causes"][0]["source"]["code"] == "if x.shape[1] > 32:"
    assert compare(program, program)["agree"]
    assert all(each.severity != "error" for each in diagnose(program))
