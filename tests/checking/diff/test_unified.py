import random

from onnx_doctor.checking.diff.unified import model_diff, unified_diff
from onnx_doctor.model.build import index_model
from tests.models import parse

TEXT = "g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = LeakyRelu<alpha = 0.5>(x) }"


def patched(old, diff):
    new, at = [], 0
    for line in diff[2:]:
        if line.startswith("@@"):
            start, length = map(int, line.split()[1][1:].split(","))
            new += old[at : start - bool(length)]
            at = start - bool(length)
        elif line[0] == "+":
            new.append(line[1:])
        else:
            assert old[at] == line[1:]
            new += old[at : at + (line[0] == " ")]
            at += 1
    return new + old[at:]


def changes(change):
    after = parse(TEXT)
    change(after)
    lines = model_diff(index_model(parse(TEXT)), index_model(after), "m").splitlines()[2:]
    return [f"{line[0]}{line[1:].strip()}" for line in lines if line[0] in "+-"]


def test_the_diff_turns_one_side_into_the_other():
    rng = random.Random(0)
    for _ in range(300):
        kinds = rng.choice((3, 30, 300))
        old = [str(rng.randrange(kinds)) for _ in range(rng.randrange(60))]
        new = [each for line in old for each in rng.choice([[line]] * 9 + [[], [rng.choice(old), line]])]
        assert patched(old, list(unified_diff(old, new, "m"))) == new


def test_a_change_on_every_other_line_of_a_big_model_stays_minimal():
    old = [str(number) for number in range(40_000)]
    new = [line if int(line) % 2 else f"{line}!" for line in old]
    assert sum(line[0] == "-" for line in list(unified_diff(old, new, "m"))[2:]) == 20_000


def test_what_onnxs_printer_leaves_out_is_shown():
    assert changes(lambda model: model.graph.node[0].attribute[0].ClearField("type")) == [
        "-attribute: float alpha = 0.5",
        "+attribute: undefined alpha",
        "+f: 0.5",
    ]
    assert changes(lambda model: model.graph.input[0].metadata_props.add(key="a b", value="\x1b\n")) == [
        r'+metadata_props: "a b" = "\x1b\n"'
    ]


def test_a_change_of_weights_alone_is_not_an_empty_diff():
    assert changes(lambda model: model.graph.initializer[0].float_data.reverse()) == [
        "+# Only elided data differs."
    ]
