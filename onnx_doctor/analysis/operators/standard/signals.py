"""Fourier transforms, their windows and the mel filter bank."""

from onnx_doctor.analysis.algebra.clauses import Cause, Comparison
from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, product
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import LAX_FLAG
from onnx_doctor.analysis.operators.formulas import Work, best, halvings, integer, integer_operand, per_output
from onnx_doctor.analysis.operators.requirements import length_operand, one_element
from onnx_doctor.analysis.operators.table import Outputs, allow, cost, operator


def _check_components(op: Op, components: Dim) -> None:
    message = f"needs a last axis of 1 (real) or 2 (complex) in {op.label(0)}."
    if isinstance(components, int) and components not in (1, 2):
        op.fail(FaultKind.DIMENSION_MISMATCH, message, suggestion="Unsqueeze a real signal at axis -1.")
    op.require(message, Comparison(components, "==", 1), Comparison(components, "==", 2))


allow("DFT", inverse=LAX_FLAG, onesided=LAX_FLAG)


@operator("DFT", traits=[])
def dft(op: Op) -> Outputs:
    if (shape := op.at_least("input", 2)) is None:
        return None
    _check_components(op, shape[-1])
    onesided, inverse = op.attribute("onesided", 0), op.attribute("inverse", 0)
    if onesided:
        message = (
            f"is one-sided, so it needs a {'complex' if inverse else 'real'} signal, but has {op.label(0)}."
        )
        if shape[-1] == (1 if inverse else 2):
            op.fail(FaultKind.CONFLICTING_ARGUMENTS, message)
        op.require(message, Comparison(shape[-1], "==", 2 if inverse else 1), cause=Cause.DOUBT)
    components = 1 if onesided and inverse else 2
    length = length_operand(op, "dft_length", "length")
    one_element(op, "axis")
    axis = op.scalar("axis") if op.has("axis") else op.attribute("axis", -2)
    if not isinstance(axis, int):
        keeps_sizes = not onesided and not op.has("dft_length")
        return *(size if keeps_sizes else UNKNOWN for size in shape[:-1]), components
    if (position := op.axis(axis, len(shape))) == len(shape) - 1:
        op.fail(
            FaultKind.AXIS_OUT_OF_RANGE,
            f"has axis {axis}, but the last axis of {op.label(0)} holds the components.",
        )
    if not op.has("dft_length"):
        length = 2 * (shape[position] - 1) if onesided and inverse else shape[position]
    bins = length // 2 + 1 if onesided and not inverse else length
    return *shape[:position], bins, *shape[position + 1 : -1], components


def _fourier_work(transforms: Dim, length: Dim) -> Work:
    return Work(other=5 * transforms * length * halvings(length))


@cost("DFT")
def dft_cost(op: Op) -> Work:
    shape, axis = op.shape(0), integer_operand(op, 2) if op.has(2) else integer(op, "axis", -2)
    if not shape or not isinstance(axis, int):
        return Work(other=UNKNOWN)
    transforms = product(size for index, size in enumerate(shape[:-1]) if index != axis % len(shape))
    return _fourier_work(transforms, integer_operand(op, 1) if op.has(1) else op.dim(0, axis))


allow("STFT", onesided=LAX_FLAG)


@operator("STFT", traits=[])
def stft(op: Op) -> Outputs:
    # PyTorch exports a real signal without its last axis, and ONNX Runtime takes that.
    batch, samples, components = (*op.ranked("signal", 3, 2), 1)[:3]
    _check_components(op, components)
    onesided = op.attribute("onesided", 1)
    if onesided and components == 2:
        message = f"is one-sided, which loses half the spectrum of the complex signal {op.label(0)}."
        op.report(FaultKind.CONFLICTING_ARGUMENTS, message, certain=False)
    step = length_operand(op, "frame_step", "frame step")
    frame = length_operand(op, "frame_length", "frame length")
    (frame,) = op.expect("window", (frame,)) if op.has("window") or op.has("frame_length") else (samples,)
    op.at_most(
        frame,
        samples,
        f"has frames of {frame} samples, but {op.label(0)} has only {samples}.",
        cause=Cause.WINDOW,
    )
    return batch, (samples - frame) // step + 1, frame // 2 + 1 if onesided else frame, 2


@cost("STFT")
def stft_cost(op: Op) -> Work:
    length = best(integer_operand(op, 3), op.dim(2, 0)) if op.has(2) or op.has(3) else op.dim(0, 1)
    return _fourier_work(product((op.output().shape or (UNKNOWN,))[:2]), length)


allow("BlackmanWindow", "HammingWindow", "HannWindow", periodic=LAX_FLAG)


@operator("BlackmanWindow", "HammingWindow", "HannWindow", traits=[])
def window(op: Op) -> Outputs:
    return (length_operand(op, "size", "size", 0),)


@operator("MelWeightMatrix", traits=[])
def mel_weight_matrix(op: Op) -> Outputs:
    bands = length_operand(op, "num_mel_bins", "band count", 0)
    one_element(op, "dft_length")
    if isinstance(length := op.scalar("dft_length"), int) and length < 0:
        message = f"needs a length of at least 0, but {op.name('dft_length')} is {length}."
        op.report(FaultKind.INVALID_OPERAND_VALUE, message, certain=False)
        return UNKNOWN, bands
    rate = length_operand(op, "sample_rate", "sample rate")
    for edge in ("lower_edge_hertz", "upper_edge_hertz"):
        one_element(op, edge)
        hertz = op.scalar(edge)
        known = isinstance(hertz, float) and isinstance(length, int) and isinstance(rate, int)
        if known and not 0 <= (length + 1) * hertz / rate < length // 2 + 1:
            message = f"has {op.name(edge)} at {hertz:g} Hz, outside the spectrum of a sample rate of {rate}."
            op.report(FaultKind.INVALID_OPERAND_VALUE, message)
    return length // 2 + 1, bands


cost("BlackmanWindow", "HammingWindow", "HannWindow", "MelWeightMatrix")(per_output(1))
