"""RNN, GRU and LSTM."""

from onnx_doctor.analysis.dims import UNKNOWN, Dim, bounds
from onnx_doctor.analysis.faults import FaultKind
from onnx_doctor.analysis.op import Op
from onnx_doctor.analysis.operators.table import Outputs, operator

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


@operator(*GATES)
def recurrent(op: Op) -> Outputs:
    gates, batch_first = GATES[op.node.op_type], op.attribute("layout", 0)
    if op.attribute("direction") not in ("forward", "reverse", "bidirectional"):
        return None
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
    state = (batch, directions, hidden) if batch_first else (directions, batch, hidden)
    op.expect("initial_h", state)
    op.expect("initial_c", state)
    return [(batch, steps, directions, hidden) if batch_first else (steps, *state), state, state]
