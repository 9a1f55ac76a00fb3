"""Generated inputs, held against ONNX Runtime."""

import numpy as np
import pytest

from onnx_doctor.analysis.inference.result import analyse
from onnx_doctor.running.inputs.generating import Generator
from onnx_doctor.running.inputs.samples import InputError
from onnx_doctor.storage.reader import open_model
from tests.compose.running import BRANCHING, EXPORTED
from tests.contracts import DECODER, POSITIONS, SKIP, runs_on, weighted
from tests.models import generator, parse, session


def jointly(first, second, **names):
    first, second = (analyse(open_model(weighted(text))) for text in (first, second))
    return Generator(first, [(second, names)])


def swept(inputs, label):
    return [sizes[label] for sizes in inputs.sweep() if label in sizes]


@pytest.mark.parametrize("path", sorted(EXPORTED.glob("*.onnx")), ids=lambda path: path.stem)
def test_a_real_export_runs_and_responds(path):
    inputs, loaded = generator(path), session(path)
    samples = inputs.samples()
    assert len({sample.label for sample in samples}) == len(samples) > 1
    for sample in samples:
        results = [each for each in loaded.run(None, sample.feed) if isinstance(each, np.ndarray)]
        assert all(np.isfinite(each).all() for each in results if each.dtype.kind == "f")
    first, again, other = (loaded.run(None, inputs.sample({}, seed=seed).feed)[-1] for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_the_first_sample_is_a_padded_batch_with_distinct_sizes():
    assert generator(EXPORTED / "dynamo_llama.onnx").samples()[0].label == "batch=2, seq=11, padded"
    sizes = generator(parse("g (float[b,h,w] x) => (float[b,h,w] y) { y = Relu(x) }")).samples()[0].sizes
    assert len(set(sizes.values())) == 3


def test_a_cache_is_empty_and_filled_and_a_switch_takes_each_setting():
    steps = {
        (bool(each.sizes["past"]), each.sizes["seq"] > 1) for each in generator(weighted(DECODER)).samples()
    }
    assert steps == {(True, True), (False, True), (True, False)}
    assert {bool(sample.feed["c"]) for sample in generator(parse(BRANCHING)).samples()} == {True, False}
    assert not any(each.feed["c"] for each in generator(parse(BRANCHING), input_values=["c=false"]).samples())


def test_a_merged_decoder_takes_the_branch_that_suits_its_cache():
    inputs = generator(
        parse("""g (float[b,seq,4] x, float[b,past,4] k, bool c) => (float[b,?,4] y) {
        y = If(c) <then_branch = a () => (float[b,?,4] r) { r = Concat<axis = 1>(k, x) },
                   else_branch = b () => (float[b,?,4] s) { s = Identity(x) }> }""")
    )
    samples = [*inputs.samples(), inputs.sample({"past": 0}), inputs.sample({"past": 2})]
    assert {(bool(each.feed["c"]), each.sizes["past"] > 0) for each in samples} == {
        (True, True),
        (False, False),
    }


def test_given_sizes_are_kept_and_the_others_give_way():
    inputs = generator(weighted(DECODER))
    assert inputs.sample({"seq": 3, "past": 4}).sizes == {"seq": 3, "past": 4, "total": 7}
    for sizes in ({"total": 3}, {"total": 40, "seq": 1}, {"seq": 64}, {"past": 63}):
        sample = inputs.sample(sizes)
        assert sizes.items() <= sample.sizes.items() and runs_on(session(weighted(DECODER)), sample.feed)
    assert inputs.sample({"seq": 65}) is None
    assert not runs_on(session(weighted(DECODER)), inputs.sample({"seq": 65}, even_refused=True).feed)
    with pytest.raises(InputError, match="no dimension named 'other'"):
        inputs.sample({"other": 1})


def test_bindings_steer_the_sizes():
    model = weighted(SKIP)
    assert {each.sizes["h"] for each in generator(model, input_shapes=["x=1,1,12"]).samples()} == {12}
    assert generator(model, dims=["h=12"]).sample({"h": 16}) is None
    inputs = generator(model, dims=["h=21..30"])
    assert {each.sizes["h"] for each in inputs.samples()} <= {24, 28}
    assert {21, 30} <= set(swept(inputs, "h")) <= set(range(21, 31))


def test_sizes_and_indices_suit_every_model():
    sixes = SKIP.replace("4", "6").replace("(x", "(z").replace(" x)", " z)")
    assert {each.sizes["h"] % 12 for each in jointly(SKIP, sixes, x="z").samples()} == {0}
    narrow = jointly(POSITIONS, POSITIONS.replace("50", "9").replace("300", "20"), ids="ids")
    assert {each.feed["ids"].max() for each in narrow.samples()} == {8}
    assert narrow.sample({"seq": 20}) and not narrow.sample({"seq": 21})
    assert {20, 21} <= set(swept(narrow, "seq"))
    for first, second in ((SKIP, SKIP.replace("1,h", "1,20")), (SKIP.replace("1,h", "1,20"), SKIP)):
        assert {each.feed["x"].shape for each in jointly(first, second, x="x").samples()} == {(1, 1, 20)}
    with pytest.raises(InputError, match="no input fits both"):
        jointly(SKIP, SKIP.replace("1,1,h", "2,1,h"), x="x")


def test_a_sweep_has_both_sides_of_a_limit_and_of_a_traced_size():
    assert {1, 2, 3, 33, 65, 130, 300, 301} <= set(swept(generator(weighted(POSITIONS)), "seq"))
    cut = """g (float[b,n] x) => (float[b,?] y) <int64[1] start = {0}, int64[1] end = {44}, int64[1] axis = {1}> {
        y = Slice(x, start, end, axis) }"""
    assert {43, 44, 45} <= set(swept(generator(parse(cut)), "n"))


def test_strides_do_not_use_the_input_up_and_a_wide_result_keeps_it_small():
    strided = "g (float[b,1,n] x) => (float[b,1,?] y) { y = MaxPool<kernel_shape = [1], strides = [160]>(x) }"
    assert min(each.sizes["n"] for each in generator(parse(strided)).samples()) > 160
    wide = """g (float[b,n,1] x) => (float[b,n,?] y) <int64[1] width = {1000000}> { y = Expand(x, width) }"""
    assert max(each.feed["x"].size for each in generator(parse(wide)).samples()) <= 4


def test_sizes_that_fail_behind_a_branch_are_avoided():
    model = parse("""g (float[b,1,n] x) => (float[?,?] y) <int64[1] last = {2}, int64[1] one = {1}, float[1,1] w = {2}> {
        frames = MaxPool<kernel_shape = [64], strides = [64]>(x)
        count = Shape<start = 2>(frames)  is_one = Equal(count, one)
        flat = If(is_one) <then_branch = a () => (r) { r = Squeeze(frames, last) },
                           else_branch = b () => (s) { s = Identity(frames) }>
        y = Gemm(flat, w) }""")
    assert all(runs_on(session(model), sample.feed) for sample in generator(model).samples())


def test_a_sequence_is_a_list():
    model = parse("g (seq(float[n,2]) x) => (float[?,2] y) { y = ConcatFromSequence<axis = 0>(x) }")
    assert runs_on(session(model), generator(model).samples()[0].feed)


@pytest.mark.parametrize(
    ("port", "words"),
    [
        ("float[] x", "no declared rank. Give its shape with --input-shape"),
        ("map(int64, float) x", "cannot be generated"),
        ("float[100000,100000] x", "10,000,000,000 elements"),
    ],
)
def test_what_cannot_be_generated_is_refused(port, words):
    with pytest.raises(InputError, match=words):
        generator(parse(f"g ({port}) => (y) {{ y = Identity(x) }}")).samples()


def test_a_rank_can_be_given_and_no_size_may_work():
    model = parse("g (float[] x) => (y) { y = Relu(x) }")
    assert generator(model, input_shapes=["x=2,5"]).samples()[0].feed["x"].shape == (2, 5)
    model = parse("g (float[n,2] x) => (y) <int64[1] odd = {3}> { y = Reshape(x, odd) }")
    with pytest.raises(InputError, match="No size works"):
        generator(model).samples()
