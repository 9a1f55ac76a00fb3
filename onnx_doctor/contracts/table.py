"""A contract as text."""

from collections.abc import Iterable, Iterator

from onnx_doctor.analysis.sizes.contract import Contract, Row
from onnx_doctor.model.index import Declaration, Node
from onnx_doctor.text.wording import counted, printable, quote

_MOST_UNDECIDED = 5
_MOST_EXAMPLES = 6
_WIDEST = 28
"""A longer cell runs over, so that one formula does not push all reasons off the screen."""


def render(contract: Contract) -> str:
    return "".join(f"{printable(line.rstrip())}\n" for line in _lines(contract))


def _lines(contract: Contract) -> Iterator[str]:
    if contract.obstacle:
        yield f"No size works: {contract.obstacle.reason}"
        yield f"  at {contract.obstacle.subject.location}"
        return
    table = list(_cells(contract))
    first = _width(label for label, _, _ in table)
    second = _width(sizes for _, sizes, reason in table if reason)
    yield from (f"{label:<{first}}  {sizes:<{second}}  {reason}" for label, sizes, reason in table)
    if not contract.rows:
        yield "The inputs have no dynamic axes."
    yield ""
    if contract.rows and contract.example:
        shown = [f"{name} {shape}".replace(", ", ",") for name, shape in contract.example.items()]
        more = f" and {len(shown) - _MOST_EXAMPLES} more" * (len(shown) > _MOST_EXAMPLES)
        yield f"For example: {', '.join(shown[:_MOST_EXAMPLES])}{more}."
    if not contract.undecided:
        yield "This is complete: these are the sizes that run. It does not say that the results are right."
        return
    yield "This may not be enough for a run, and does not say that the results are right. Not decided:"
    for each in contract.undecided[:_MOST_UNDECIDED]:
        yield f"  {each.reason}"
    if rest := contract.undecided[_MOST_UNDECIDED:]:
        yield f"  And {counted(len(rest), 'more place')}, which --output-format json lists."


def _cells(contract: Contract) -> Iterator[tuple[str, str, str]]:
    seen: set[str] = set()
    for row in contract.rows:
        yield row.label, printable(row.sizes), _reason(row)
        if row.others:
            yield "", f"also {row.others}", ""
        for remark in (each for name in row.names if name not in seen for each in contract.remarks(name)):
            yield "" if remark.names == row.names else remark.label, remark.sizes, _reason(remark)
        seen.update(row.names)
    for name, lookup in contract.lookups.items():
        yield printable(name), lookup.text, f"the table {quote(lookup.table)}"


def _width(cells: Iterable[str]) -> int:
    return max((len(cell) for cell in cells if len(cell) <= _WIDEST), default=0)


def _reason(row: Row) -> str:
    return f"{row.reason}, at {_place(row.node)}" if row.node else row.reason


def _place(target: Node | Declaration) -> str:
    return target.name or target.location
