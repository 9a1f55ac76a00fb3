"""RNN, GRU and LSTM."""

from onnx_doctor.analysis.algebra.dims import UNKNOWN, Dim, bounds
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.attribute_values import FLAG, POSITIVE, Words, nearest_word
from onnx_doctor.analysis.operators.formulas import Formula, Work, best, integer
from onnx_doctor.analysis.operators.requirements import lengths_within
from onnx_doctor.analysis.operators.table import Outputs, Stage, allow, cost, operator
from onnx_doctor.text.wording import counted, listing, quote

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
DIRECTION = Words({1: "forward reverse bidirectional"}, shapes_output=True)
_ACTIVATION_COUNTS = {"RNN": 1, "GRU": 2, "LSTM": 3}
_ACTIVATIONS = (
    "Relu Tanh Sigmoid Affine LeakyRelu ThresholdedRelu ScaledTanh HardSigmoid Elu Softsign Softplus"
)


allow("GRU", "LSTM", "RNN", direction=DIRECTION)
allow("GRU", "LSTM", clip=POSITIVE, layout=FLAG)
allow("RNN", layout=FLAG)


@operator(*GATES, stage=Stage.WORDS)
def recurrent_activations(op: Op) -> None:
    if "activations" not in op.attributes or not (names := op.attribute("activations", [])):
        return
    known = _ACTIVATIONS.split()
    plain = op.node.op_type == "RNN"
    for name in names:
        # ONNX Runtime ignores case for the gated operators, and exporters rely on it.
        if name not in known and (plain or name.lower() not in _ACTIVATIONS.lower().split()):
            message = f"has the activation {quote(name)}, which is not {listing(known, 'or', len(known))}."
            op.report(FaultKind.INVALID_ATTRIBUTE_VALUE, message, suggestion=nearest_word(name, known))
            return
    direction = op.attribute("direction", "")
    wanted = _ACTIVATION_COUNTS[op.node.op_type] * (2 if direction == "bidirectional" else 1)
    # The schema's own default for RNN has two entries, whatever the direction.
    if len(names) != wanted and not (plain and len(names) == 2):
        message = (
            f"has {counted(len(names), 'activation')}, but needs {wanted} for direction {quote(direction)}."
        )
        op.report(FaultKind.INVALID_ATTRIBUTE_VALUE, message)


@operator(*GATES, traits=[])
def recurrent(op: Op) -> Outputs:
    gates, batch_first = GATES[op.node.op_type], op.attribute("layout", 0)
    directions = 2 if op.attribute("direction") == "bidirectional" else 1
    hidden: Dim = op.attribute("hidden_size") if "hidden_size" in op.attributes else op.dim("R", 2)
    if bounds(hidden)[1] < 1:
        op.fail(FaultKind.INVALID_ATTRIBUTE_VALUE, f"has hidden_size={hidden}, which must be positive.")
    steps, batch, width = op.ranked("X", 3)
    if batch_first:
        steps, batch = batch, steps
    wanted = op.expect("W", (directions, gates * hidden, UNKNOWN))[2]
    op.equal(
        width, wanted, f"needs {wanted} features for the weight {op.label('W')}, but gets {op.label('X')}."
    )
    op.expect("R", (directions, gates * hidden, hidden))
    op.expect("B", (directions, 2 * gates * hidden))
    op.expect("P", (directions, 3 * hidden))
    op.expect("sequence_lens", (batch,))
    for length in op.numbers("sequence_lens") or ():
        if not 0 <= length <= bounds(steps)[1]:
            message = f"has the length {length} in {op.name('sequence_lens')} for {steps} steps."
            op.fail(FaultKind.INDEX_OUT_OF_RANGE, message)
    lengths_within(op, "sequence_lens", steps)
    state = (batch, directions, hidden) if batch_first else (directions, batch, hidden)
    op.expect("initial_h", state)
    op.expect("initial_c", state)
    return [(batch, steps, directions, hidden) if batch_first else (steps, *state), state, state]


def recurrent_cost(per_unit: int) -> Formula:
    """`per_unit` counts the activations, and the products and sums of gates, for one hidden unit."""

    def formula(op: Op) -> Work:
        steps = op.dim(0, 0) * op.dim(0, 1)
        units = op.dim(2, 0) * best(integer(op, "hidden_size"), op.dim(2, -1))
        bias = op.input(3).size if op.has(3) else 0
        # Both weights hold every gate of every direction.
        return Work(steps * (op.input(1).size + op.input(2).size), steps * (per_unit * units + bias))

    return formula


cost("RNN")(recurrent_cost(1))
cost("GRU")(recurrent_cost(8))
cost("LSTM")(recurrent_cost(9))
