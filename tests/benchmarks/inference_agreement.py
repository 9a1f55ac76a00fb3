"""Where the shapes that onnx infers are not those that ONNX Runtime computes.

    python -m tests.benchmarks.inference_agreement [VARIANTS [OPERATOR...]]

It varies the attributes, constants, sizes and opsets of onnx's own operator tests, and runs each
variant. It prints those on which the two differ, unless the analysis knows that they may.
"""

import multiprocessing
import random
import sys
import warnings
from collections import defaultdict

import numpy as np
import onnx
import onnxruntime
from onnx import AttributeProto, helper, numpy_helper

from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference.evaluator import Evaluation
from onnx_doctor.analysis.value_facts import from_proto, shapes_clash, tensor
from onnx_doctor.model.build import index_model
from tests.models import session

BATCH = 100
SMALL = (-2, -1, 0, 0, 1, 1, 2, 3, 5)
WORDS = {
    "auto_pad": ("SAME_UPPER", "SAME_LOWER", "VALID"),
    "direction": ("bidirectional",),
    "keep_aspect_ratio_policy": ("not_larger", "not_smaller"),
    "coordinate_transformation_mode": ("tf_crop_and_resize", "align_corners"),
}


def samples():
    """By operator: the node, its opset and its operands."""
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    found = defaultdict(list)
    for case in cases:
        graph, arrays = case.model.graph, case.data_sets[0][0]
        if len(graph.node) == 1 and all(isinstance(each, np.ndarray | np.generic) for each in arrays):
            operands = {port.name: np.asarray(each) for port, each in zip(graph.input, arrays, strict=True)}
            if all(each.size < 5000 for each in operands.values()):
                found[graph.node[0].op_type].append(
                    (graph.node[0], case.model.opset_import[0].version, operands)
                )
    return found


def vary_attribute(node, schema, operands, rng):
    name = rng.choice([*schema.attributes, None])
    kind = name and int(schema.attributes[name].type)
    old = next((each for each in node.attribute if each.name == name), None)
    if kind == AttributeProto.INTS:
        spatial = max(next(iter(operands.values()), np.empty(0)).ndim - 2, 1)
        value = varied(list(old.ints) if old else [1] * spatial * (1 + (name == "pads")), rng)
    elif kind == AttributeProto.INT:
        value = rng.choice(SMALL)
    elif name in WORDS:
        value = rng.choice(WORDS[name])
    else:
        return
    if old:
        node.attribute.remove(old)
    if rng.random() < 0.9:
        node.attribute.append(helper.make_attribute(name, value, attr_type=kind))


def varied(numbers, rng):
    if not numbers or rng.random() < 0.15:
        return rng.choice([[], numbers[:1], numbers[1:], [*numbers, 1]])
    at = rng.randrange(len(numbers))
    choices = [0.1, 0.3, 0.7, 1.1, 1 / 3, 2.5] if isinstance(numbers[at], float) else [2**63 - 1, -(2**63)]
    new = rng.choice(
        [*SMALL, numbers[at] + 1, *(each for each in choices if abs(each) < 9 or rng.random() < 0.3)]
    )
    return [*numbers[:at], new, *numbers[at + 1 :]]


def vary_operand(node, operands, rng):
    name = rng.choice(list(operands))
    array, way = operands[name], rng.random()
    if way < 0.1 and name in node.input:
        node.input[list(node.input).index(name)] = ""
    elif way < 0.25:
        shape = rng.choice([(), (1,), array.shape[1:], (1, *array.shape), (*array.shape, 1)])
        operands[name] = np.resize(array, shape)
    elif is_small(array) and way < 0.85:
        numbers = np.array(varied(array.ravel().tolist(), rng)).astype(array.dtype)
        operands[name] = numbers.reshape(array.shape) if numbers.size == array.size else numbers
    elif array.ndim:
        old = rng.choice(array.shape)
        new = rng.choice([0, 1, 1, 2, old + 1, old + 3, 10])
        for key, each in operands.items():
            if key == name or not is_small(each):
                operands[key] = np.resize(each, [new if size == old else size for size in each.shape])


def is_small(array):
    return array.ndim < 2 and array.size <= 8 and array.dtype.kind in "if"


def variant(sample, rng):
    node, opset, operands = onnx.NodeProto(), sample[1], dict(sample[2])
    node.CopyFrom(sample[0])
    opset = rng.choice([opset, min(opset, 21), min(opset, rng.randrange(7, 21))])
    schema = onnx.defs.get_schema(node.op_type, opset, node.domain)
    for _ in range(rng.randint(1, 4)):
        if operands and (not schema.attributes or rng.random() < 0.5):
            vary_operand(node, operands, rng)
        else:
            vary_attribute(node, schema, operands, rng)
    feeds = {name: each for name, each in operands.items() if not is_small(each)}
    graph = helper.make_graph(
        [node],
        "g",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(each.dtype), each.shape)
            for name, each in feeds.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in node.output if name],
        [numpy_helper.from_array(each, name) for name, each in operands.items() if name not in feeds],
    )
    return helper.make_model(
        graph, ir_version=10, opset_imports=[helper.make_opsetid(node.domain, opset)]
    ), feeds


def contradicts(info, result):
    if isinstance(result, list):
        return bool(info.element) and any(contradicts(info.element, each) for each in result)
    return isinstance(result, np.ndarray) and shapes_clash(info, tensor(result.shape))


def difference(model, feeds):
    """What is unaccounted for, if anything. A variant that does not run has no shapes to compare."""
    evaluation = Evaluation(index_model(model), Bindings())
    ours = evaluation.main.outputs
    if evaluation.main.skipped or any(isinstance(info.size, int) and info.size > 10**6 for info in ours):
        return None
    try:
        results = session(model).run(None, feeds)
    except Exception:  # noqa: BLE001 - the runtime's exception types share no base class
        return None
    theirs = [from_proto(port.type) for port in onnx.shape_inference.infer_shapes(model).graph.output]
    if any(map(contradicts, ours, results)) or (
        not evaluation.disagreeing and any(map(contradicts, theirs, results))
    ):
        real = [np.shape(each[0] if isinstance(each, list) and each else each) for each in results]
        shapes = [[str(info.element or info) for info in infos] for infos in (theirs, ours)]
        return f"onnx {shapes[0]}, the analysis {shapes[1]}, the runtime {real}"
    return None


def compare(op_type, cases, seeds):
    shown = 0
    for seed in seeds:
        rng = random.Random(seed)
        try:
            with np.errstate(all="ignore"):
                model, feeds = variant(rng.choice(cases), rng)
        except (onnx.defs.SchemaError, ValueError, OverflowError, TypeError):
            continue
        if shown < 2 and (text := difference(model, feeds)):
            shown += 1
            spelled = " ".join(onnx.printer.to_text(model.graph).split())[:420]
            print(f"{op_type} {model.opset_import[0].version}: {text}\n    {spelled}", flush=True)


def main(count="200", *op_types):
    onnxruntime.set_default_logger_severity(4)
    for op_type, cases in samples().items():
        for start in range(0, int(count), BATCH) if op_type in (op_types or [op_type]) else ():
            # In a process of its own, since the runtime crashes or hangs on some variants.
            seeds = range(start, start + BATCH)
            child = multiprocessing.get_context("fork").Process(target=compare, args=(op_type, cases, seeds))
            child.start()
            child.join(20)
            if child.exitcode != 0:
                child.kill()
                print(f"{op_type}: cut short", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
