"""What each input is for. Its use in the graph decides, and its name where that says too little."""

from __future__ import annotations

import re
from collections.abc import Mapping
from enum import Enum, auto
from types import MappingProxyType
from typing import Any, NamedTuple, cast

from onnx import TensorProto

from onnx_doctor.analysis.algebra import dims
from onnx_doctor.analysis.algebra.dims import Dim, Shape
from onnx_doctor.analysis.algebra.input_axes import is_generated, is_named_batch
from onnx_doctor.analysis.bindings import Bindings
from onnx_doctor.analysis.inference.result import Analysis, analyse
from onnx_doctor.analysis.sizes.index_inputs import index_inputs
from onnx_doctor.analysis.sizes.solver import solve
from onnx_doctor.model.dtypes import FLOATS, INTEGERS
from onnx_doctor.running.inputs import domains, states
from onnx_doctor.running.inputs.fitting import declared_type
from onnx_doctor.running.inputs.samples import fed_inputs
from onnx_doctor.running.inputs.uses import Uses

_MASKS = {"Attention": (3,), "MultiHeadAttention": (4,), "EmbedLayerNormalization": (7,)}
_BIASES = {"Attention": (3, 5), "MultiHeadAttention": (5,), "GroupQueryAttention": (10,)}
_LENGTHS = {"Attention": (3, 6)}
_POSITIONS = {"RotaryEmbedding": (1, 3), "EmbedLayerNormalization": (8,), "GroupQueryAttention": (9,)}
_MOST_TOKEN_TYPES = 2
_MOST_SETTINGS = 8
"""A longer vector of factors is taken for data."""
_SAMPLE_RATE = 16000


class Kind(Enum):
    DATA = auto()
    """Features, pixels, audio, and whatever is none of the others."""
    INDICES = auto()
    MASK = auto()
    POSITIONS = auto()
    TOKEN_TYPES = auto()
    LENGTHS = auto()
    CACHE = auto()
    """What is kept of each earlier token."""
    STATE = auto()
    """What is carried from run to run at one size."""
    SWITCH = auto()
    """A flag, a sample rate or a few factors."""
    SIZES = auto()
    TEXT = auto()


class Role(NamedTuple):
    kind: Kind
    along: int | None = None
    """Its own axis that runs over the tokens: of a mask, positions, token types, or a cache that grows."""
    covers: Mapping[str, int] = MappingProxyType({})
    """For a mask, lengths and positions: by input, the axis that they are about. A mask ends with it."""
    past: Mapping[str, int] = MappingProxyType({})
    """For a mask and positions: by cache, the axis of the tokens that come before those."""
    output: str | None = None
    """For a cache or a state: the output that continues it."""
    rows: Dim | None = None
    """Its elements index a table of this many rows."""
    kept: float = 1
    hidden: float = 0
    """What a mask holds for a token, and for padding. That is -inf for one that is added to scores."""
    choices: tuple[Any, ...] = ()
    """The settings of a switch, or the categories or words that the model knows."""
    elements: Shape = ()
    """For sizes: ones that suit the model."""
    ranges: tuple[tuple[float, float], ...] = ()
    """Where data should lie: one range, or one for each column. Empty if anything will do."""
    is_sentence: bool = False
    """Whether the model splits a text into words."""


def input_roles(analysis: Analysis) -> dict[str, Role]:
    """By name, for the inputs that have no default. The sizes that the user binds do not change them."""
    if input_roles not in analysis.memo:
        analysis.memo[input_roles] = _Roles(_unbound(analysis)).decide()
    return cast(dict[str, Role], analysis.memo[input_roles])


def _unbound(analysis: Analysis) -> Analysis:
    """Symbols show which axes belong together, and numbers do not."""
    if not analysis.bindings.narrows:
        return analysis
    rankless = (
        name for name, value in fed_inputs(analysis.model).items() if declared_type(value).rank is None
    )
    given = analysis.bindings.input_shapes
    return analyse(
        analysis.model, Bindings(input_shapes={name: given[name] for name in rankless if name in given})
    )


def _is_named(uses: Uses, pattern: str) -> bool:
    return bool(re.search(pattern, uses.value.name, re.IGNORECASE))


class _Roles:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._inputs = {name: Uses(analysis, value) for name, value in fed_inputs(analysis.model).items()}
        self._lookups = index_inputs(analysis)
        self._outputs = states.continuations(analysis, self._inputs)

    def decide(self) -> dict[str, Role]:
        alone = {name: self._role(uses) for name, uses in self._inputs.items()}
        return {name: self._related(self._inputs[name], role, alone) for name, role in alone.items()}

    def _role(self, uses: Uses) -> Role:
        if uses.info.dtype == TensorProto.STRING:
            return Role(Kind.TEXT, choices=domains.words(uses), is_sentence=domains.is_split(uses))
        tests = (self._carried, self._looked_up, self._lengths, self._mask, self._sizes, self._switch)
        role = next(filter(None, (test(uses) for test in tests)), None) or self._counted(uses)
        return role or Role(Kind.DATA, choices=domains.categories(uses), ranges=domains.ranges(uses))

    def _carried(self, uses: Uses) -> Role | None:
        output = self._outputs.get(uses.value.name)
        if len(self._inputs) > 1 and states.is_cache(self._analysis, uses):
            return Role(Kind.CACHE, states.growing_axis(self._analysis, uses.info), output=output)
        return Role(Kind.STATE, output=output) if output or states.is_recurrent_state(uses) else None

    def _looked_up(self, uses: Uses) -> Role | None:
        if uses.info.dtype not in INTEGERS:
            return None
        lookup = self._lookups.get(uses.value.name)
        # A mask that is summed up to positions reaches a table too, and lengths pick the last token.
        is_other = uses.is_operand({"CumSum": (0,)}) or self._lengths(uses) or _is_named(uses, "mask$")
        rows = lookup.rows if lookup else None if is_other else uses.table_rows or uses.one_hot_classes
        if rows is None:
            return None
        if self._is_position(uses):
            return Role(Kind.POSITIONS, rows=rows)
        is_type = rows == _MOST_TOKEN_TYPES or _is_named(uses, "token_type|segment")
        return Role(Kind.TOKEN_TYPES if is_type and self._has_peer(uses) else Kind.INDICES, rows=rows)

    def _is_position(self, uses: Uses) -> bool:
        is_rotary = uses.is_operand(_POSITIONS) or (uses.is_angle and self._has_peer(uses))
        return is_rotary or _is_named(uses, r"position|(?<![a-z])pos(?:_ids?)?$")

    def _counted(self, uses: Uses) -> Role | None:
        return Role(Kind.POSITIONS) if uses.info.dtype in INTEGERS and self._is_position(uses) else None

    def _lengths(self, uses: Uses) -> Role | None:
        shape = uses.info.shape or ()
        if uses.info.dtype not in INTEGERS or any(size != 1 for size in shape[1:]) or len(self._inputs) < 2:
            return None
        is_used_so = uses.is_operand(_LENGTHS) or uses.counted_length is not None
        is_named = _is_named(uses, r"len(?:gth)?s?(?![a-z])") and not _is_named(uses, "max|min")
        return Role(Kind.LENGTHS) if (is_used_so and not self._is_position(uses)) or is_named else None

    def _mask(self, uses: Uses) -> Role | None:
        info = uses.info
        if not info.shape or info.size == 1 or len(self._inputs) < 2:
            return None
        is_named, is_float = _is_named(uses, "mask"), info.dtype in FLOATS
        is_bias = uses.is_added_to_scores or uses.is_operand(_BIASES) or uses.is_only_for({"Add"})
        if is_float and is_bias and (is_named or uses.is_operand({"Attention": (3,)})):
            return Role(Kind.MASK, kept=0, hidden=-float("inf"))
        hides = uses.hides_where_set
        is_used_so = uses.is_truth and (hides is not None or info.dtype in INTEGERS) and self._has_peer(uses)
        if not (is_named or is_used_so or uses.is_operand(_MASKS)):
            return None
        if hides is None:
            hides = info.dtype == TensorProto.BOOL and _is_named(uses, "pad")
        return Role(Kind.MASK, kept=int(not hides), hidden=int(hides))

    def _sizes(self, uses: Uses) -> Role | None:
        elements = domains.sizes(self._analysis, uses)
        return Role(Kind.SIZES, elements=elements) if elements else None

    def _switch(self, uses: Uses) -> Role | None:
        info = uses.info
        if info.dtype == TensorProto.BOOL and info.size == 1:
            return Role(Kind.SWITCH, choices=(True, False))
        if not isinstance(info.size, int) or (info.rank or 0) > 1 or len(self._inputs) < 2:
            return None
        if info.size == 1 and (compared := uses.numbers("Equal")):
            # Half of it is a likely value for the other branch: 8000 for 16000, and 0 for 1.
            other = [compared[0] // 2 if compared[0] else 1] if len(compared) == 1 else []
            return Role(Kind.SWITCH, choices=(*compared, *other))
        if info.size == 1 and _is_named(uses, r"^sr$|sampl\w*rate"):
            return Role(Kind.SWITCH, choices=(_SAMPLE_RATE,))
        is_minor = any((other.info.rank or 0) > (info.rank or 0) for other in self._inputs.values())
        are_factors = info.size <= _MOST_SETTINGS and uses.is_only_for({"Mul", "Div", "Pow"})
        if info.dtype in FLOATS and is_minor and (info.size == 1 or are_factors):
            return Role(Kind.SWITCH, ranges=(domains.FACTORS,))
        return None

    def _has_peer(self, uses: Uses) -> bool:
        """Whether another input has the axis along which it would run over tokens."""
        along = _token_axis(uses)
        others = [name for name, other in self._inputs.items() if other is not uses]
        return (uses.info.rank or 0) > 1 and bool(self._having(self._size(uses, along), others))

    def _size(self, uses: Uses, at: int | None) -> Dim:
        """In terms of the axes that follow no other."""
        if at is None or not uses.info.shape:
            return dims.UNKNOWN
        size = uses.info.shape[at]
        relation = solve(self._analysis).relations.get(dims.symbol_name(size) or "")
        return relation.size if relation else size

    def _having(self, size: Dim, names: list[str]) -> dict[str, int]:
        """By input, the first axis after the batch that has this size, or that is a part of this sum."""
        found = {}
        for name in names:
            uses = self._inputs[name]
            rank = uses.info.rank or 0
            for at in (*range(1, rank), *range(rank)[:1]):
                own = self._size(uses, at)
                is_part = dims.symbol_name(own) in dims.symbols(size)
                if (dims.same(own, size) and (at or dims.symbols(size))) or is_part:
                    found[name] = at
                    break
        return found

    def _related(self, uses: Uses, role: Role, roles: Mapping[str, Role]) -> Role:
        """With the axes of the other inputs that it is about."""
        if role.kind not in (Kind.MASK, Kind.LENGTHS, Kind.POSITIONS, Kind.TOKEN_TYPES):
            return role
        along = None if role.kind == Kind.LENGTHS else _token_axis(uses)
        size = (uses.counted_length or dims.UNKNOWN) if along is None else self._size(uses, along)
        contents = [
            name for name, each in roles.items() if each.kind in _CONTENTS and name != uses.value.name
        ]
        caches = {name: at for name, each in roles.items() if each.kind == Kind.CACHE and (at := each.along)}
        covers = self._having(size, contents)
        is_whole = bool(covers) and not self._having(size, list(caches))
        covers = covers or self._likely_covered(uses, contents)
        has_past = role.kind == Kind.POSITIONS or (role.kind == Kind.MASK and not is_whole)
        return role._replace(along=along, covers=covers, past=caches if has_past else {})

    def _likely_covered(self, uses: Uses, names: list[str]) -> dict[str, int]:
        """The length of the input that is named most like it, where no size tells."""
        for name in sorted(names, key=lambda name: -states.likeness(uses.value.name, name)):
            shape = self._inputs[name].info.shape or ()
            lengths = [at for at, size in enumerate(shape) if _may_be_length(size, at)]
            if lengths or len(shape) > 1:
                return self._having(shape[lengths[0]], names) if lengths else {name: 1}
        return {}


_CONTENTS = (Kind.DATA, Kind.INDICES, Kind.TOKEN_TYPES, Kind.TEXT)


def _may_be_length(size: Dim, at: int) -> bool:
    name = dims.symbol_name(size)
    return bool(name and not is_named_batch(name) and (at or not (is_generated(name) or len(name) == 1)))


def _token_axis(uses: Uses) -> int | None:
    """The last that is not 1, as in `[batch, seq, 1]` and `[batch, 1, queries, keys]`, and is no batch."""
    shape = uses.info.shape or ()
    is_batch = len(shape) > 1 or bool(shape and is_named_batch(dims.symbol_name(shape[0]) or ""))
    return max((at for at, size in enumerate(shape) if size != 1 and (at or not is_batch)), default=None)
