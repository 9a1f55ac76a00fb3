"""A runtime to check against, and what it answers with."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

if TYPE_CHECKING:
    from onnx_doctor.analysis.inference.result import Analysis
    from onnx_doctor.model.index import Node, Subject
    from onnx_doctor.targets.tolerance import Tolerance

Version = tuple[int, int]
Operator = tuple[str, str]
"""Domain and name."""
Failure = Literal["load", "run", "maybe", "differs", "fallback"]
"""When the model is loaded; in every run; only on some branch or system; silently, with another result; or
never, as the CPU steps in."""


class TargetError(ValueError):
    """There are no facts about that version or build of a runtime."""


@cache
def read_table(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))


def spell(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


@cache
def parse_version(text: str) -> Version:
    major, minor = text.split(".")[:2]
    return int(major), int(minor)


def read_version(text: str, runtime: str, example: Version) -> Version:
    """A version as a user wrote it. A patch number is allowed, and makes no difference."""
    if match := re.fullmatch(r"v?(\d{1,4})\.(\d{1,4})(\.\d+)?", text.strip()):
        return int(match[1]), int(match[2])
    raise TargetError(f"{text!r} is no {runtime} version. Write it as X.Y, such as {spell(example)}.")


def spell_all(versions: Collection[Version]) -> str:
    """`1.17 to 1.32`, or with gaps `1.27, 1.29 to 1.31`."""
    firsts = sorted(each for each in versions if (each[0], each[1] - 1) not in versions)
    lasts = sorted(each for each in versions if (each[0], each[1] + 1) not in versions)
    spans = zip(map(spell, firsts), map(spell, lasts), strict=True)
    return ", ".join(first if first == last else f"{first} to {last}" for first, last in spans)


class Refusal(NamedTuple):
    """One thing that a runtime has against a node, or against the model as a whole."""

    text: str
    """Of a node, it goes on from the label: "has ...", "needs ...". Of anything else, it is a sentence."""
    suggestion: str | None = None
    fails: Failure = "load"
    rule: str = "kernel-limit"
    """The name of the rule that reports it."""
    subject: Subject | None = None
    """None only inside a target, while the refusal stands for all nodes that are alike."""
    since: Version = (0, 0)
    lifted: Version | None = None
    """The first release that no longer refuses this."""
    at_most: int | None = None
    """The newest IR version or opset that the runtime takes, where the model's is too new."""
    is_echo: bool = False
    """Whether a default rule may report the same fault."""
    nodes: tuple[Node, ...] = ()
    """All that it stands for, where it is said once for nodes that are alike."""
    moved: int | None = None
    """Of a fallback, roughly the bytes that it makes each run copy."""
    partitions: int | None = None
    """Into how many the fallbacks cut the graph, where that is what it tells."""

    @property
    def is_fatal(self) -> bool:
        return self.fails in ("load", "run")

    @property
    def sentence(self) -> str:
        subject: Any = self.subject
        return f"{subject.label} {self.text}" if subject.target_type == "node" else self.text

    def said_of(self, runtime: object) -> Refusal:
        """With the runtime's name in place of `{runtime}`."""
        return self._replace(text=self.text.replace("{runtime}", str(runtime)))

    def holds_in(self, version: Version) -> bool:
        return self.since <= version and (self.lifted is None or version < self.lifted)


def differs(feature: str, suggestion: str | None = None) -> Refusal:
    """For a node that runs. `feature` goes on from its label."""
    text = f"{feature}, for which {{runtime}} can silently compute another result."
    return Refusal(text, suggestion, "differs", "result-differs")


@dataclass(frozen=True)
class Target:
    """A runtime at one version: a row of `names.TARGETS`. Settings compare it and send it to workers.

    Making one loads no table. All that needs one raises `TargetError` if the version is not on record.
    """

    version: str | None = None
    """`X.Y` or `X.Y.Z`. By default the newest on record."""

    _: KW_ONLY
    name: str
    """What `--target` calls it."""
    title: str
    """What a sentence calls it."""
    table: str
    """The JSON file under this package whose `releases` are the versions on record."""
    module: str
    """The module under this package with `refusals(analysis, target)`. It is imported on first use."""
    verified: str
    """How its verdicts were compared with the real thing, as a sentence."""
    untested_on: str | None = None
    """The real thing, if it was never asked. Then no refusal is fatal, and each one says so."""
    tolerance: Tolerance = field(default_factory=dict, compare=False, repr=False)

    is_named: ClassVar[bool] = True
    """False for what `--ort` asks for."""

    @property
    def is_tested(self) -> bool:
        return self.untested_on is None

    @property
    def path(self) -> Path:
        return Path(__file__).parent / self.table

    @property
    def facts(self) -> Any:
        """What the table has under this version, where its `releases` are a mapping."""
        return read_table(self.path)["releases"][spell(self.resolved)]

    def at(self, version: str | None) -> Target:
        return replace(self, version=version)

    def versions(self) -> Collection[Version]:
        return [*map(parse_version, read_table(self.path)["releases"])]

    def refusals(self, analysis: Analysis) -> list[Refusal]:
        """All that it has against the model. It runs the model if none of them is fatal."""
        found = import_module(f"{__package__}.{self.module}").refusals(analysis, self)
        return [self._worded(each) for each in found]

    def _worded(self, refusal: Refusal) -> Refusal:
        if refusal.fails == "fallback":
            refusal = refusal._replace(rule="cpu-fallback")
        if not self.is_tested:
            text = f"{refusal.text} Not tested against {self.untested_on}."
            refusal = refusal._replace(text=text, fails="maybe" if refusal.is_fatal else refusal.fails)
        return refusal.said_of(self)

    def tolerates(self, rule_name: str, subject: Subject) -> bool:
        """Whether it is known to run a model with that breach of the specification."""
        return rule_name in self.tolerance and self.tolerance[rule_name](subject)

    @property
    def resolved(self) -> Version:
        known = self.versions()
        wanted = max(known) if self.version is None else read_version(self.version, self.title, max(known))
        if wanted not in known:
            raise TargetError(f"{self.name} {spell(wanted)} is not on record, only {spell_all(known)}.")
        return wanted

    @property
    def label(self) -> str:
        """As `--target` takes it."""
        return f"{self.name}@{spell(self.resolved)}"

    def __str__(self) -> str:
        return f"{self.title} {spell(self.resolved)}"

    def describe(self) -> str:
        """A sentence that says which version is meant, and why that one."""
        return f"Checking against {self.label}{'' if self.version else ' (the newest on record)'}."
