"""A contract as text."""

from collections.abc import Iterator

from onnx_doctor.analysis.sizes.contract import Contract, Row
from onnx_doctor.model.index import Declaration, Node
from onnx_doctor.text.wording import counted, printable, quote

_MOST_UNDECIDED = 5
_MOST_EXAMPLES = 6


def render(contract: Contract) -> str:
    return "".join(f"{printable(line.rstrip())}\n" for line in _lines(contract))


def _lines(contract: Contract) -> Iterator[str]:
    if contract.obstacle:
        yield f"No size works: {contract.obstacle.reason}"
        yield f"  at {contract.obstacle.subject.location}"
        return
    lookups = contract.lookups.items()
    rows = [
        *contract.rows,
        *contract.caveats,
        *(Row((name,), each.text, f"the table {quote(each.table)}") for name, each in lookups),
    ]
    first = max((len(printable(row.label)) for row in rows), default=0)
    second = max((len(printable(row.sizes)) for row in rows), default=0)
    for row in rows:
        reason = f"{row.reason}, at {_place(row.node)}" if row.node else row.reason
        yield f"{row.label:<{first}}  {row.sizes:<{second}}  {reason}"
        if row.others:
            yield f"{'':<{first}}  also {row.others}"
    if not contract.rows:
        yield "The inputs have no dynamic axes."
    yield ""
    if contract.rows and contract.example:
        shown = [f"{name} {shape}".replace(", ", ",") for name, shape in contract.example.items()]
        more = f" and {len(shown) - _MOST_EXAMPLES} more" * (len(shown) > _MOST_EXAMPLES)
        yield f"For example: {', '.join(shown[:_MOST_EXAMPLES])}{more}."
    if not contract.undecided:
        yield "This is complete: every requirement on sizes was decided."
        return
    yield "This may not be enough. Not decided:"
    for each in contract.undecided[:_MOST_UNDECIDED]:
        yield f"  {each.reason}"
    if rest := contract.undecided[_MOST_UNDECIDED:]:
        yield f"  And {counted(len(rest), 'more place')}, which --output-format json lists."


def _place(target: Node | Declaration) -> str:
    return target.name or target.location
