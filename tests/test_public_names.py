"""What a program may import stays as it is. `python -m tests.test_public_names` adds what is new."""

import importlib
import inspect
from pathlib import Path

PINNED = Path(__file__).with_name("public_names.txt")
MODULES = ["", ".diagnostics_providers", ".stats", ".dot", ".compose"]


def parameters(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = position if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else parameter.kind.description
        default = parameter.default
        shown = repr(default) if isinstance(default, bool | int | str | None) else "..."
        yield f"{name}({parameter.name}{'' if default is parameter.empty else f'={shown}'}) {place}"


def public_facts():
    for suffix in MODULES:
        module = importlib.import_module(f"onnx_doctor{suffix}")
        for name in module.__all__:
            item, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path
            if inspect.isfunction(item) or (inspect.isclass(item) and not issubclass(item, Exception)):
                yield from parameters(path, item)
            for member, value in vars(item).items() if inspect.isclass(item) else ():
                if not member.startswith("_") and (inspect.isfunction(value) or isinstance(value, property)):
                    yield f"{path}.{member}"
                    yield from parameters(f"{path}.{member}", value) if inspect.isfunction(value) else ()


def test_nothing_public_has_changed():
    assert sorted(set(PINNED.read_text().splitlines()) - set(public_facts())) == []


def test_everything_public_is_pinned():
    assert sorted(set(public_facts()) - set(PINNED.read_text().splitlines())) == []


if __name__ == "__main__":
    facts = {*PINNED.read_text().splitlines(), *public_facts()}
    PINNED.write_text("".join(f"{fact}\n" for fact in sorted(facts)))
