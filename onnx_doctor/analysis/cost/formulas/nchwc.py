"""ONNX Runtime's operators on blocked channels. Channels that pad a block are computed, so they count."""

from onnx_doctor.analysis.cost.formulas.elementwise import no_arithmetic, per_input
from onnx_doctor.analysis.cost.formulas.products import conv
from onnx_doctor.analysis.cost.formulas.windows import pool, resize
from onnx_doctor.analysis.cost.table import cost
from onnx_doctor.analysis.operators.microsoft.nchwc import NCHWC

cost("ReorderInput ReorderOutput", domain=NCHWC)(no_arithmetic)
cost("Conv", domain=NCHWC)(conv(1, 2, 3))
cost("AveragePool MaxPool", domain=NCHWC)(pool)
cost("GlobalAveragePool GlobalMaxPool", domain=NCHWC)(per_input(1))
cost("Upsample", domain=NCHWC)(resize)
