"""A `torch.nn.Module` as the reference. Only this file imports torch."""

import inspect
import linecache
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from onnx_doctor.analysis.inference.result import Analysis
from onnx_doctor.comparing.exports.branches import package_of
from onnx_doctor.comparing.exports.callables import FunctionSide, Sighting, is_cache, parameters_of
from onnx_doctor.model.arrays import Array
from onnx_doctor.model.source import Source
from onnx_doctor.running.inputs.samples import Sample
from onnx_doctor.text.wording import quote


class ModuleSide(FunctionSide):
    """It runs as for inference, and each call leaves it as it was."""

    libraries = ("numpy", "torch")

    def __init__(self, module: Any, analysis: Analysis) -> None:
        self._module = module
        super().__init__(module, analysis)
        weights = [*module.parameters(), *module.buffers()]
        self._device = weights[0].device if weights else torch.device("cpu")
        self._dtype = next((each.dtype for each in module.parameters() if each.is_floating_point()), None)
        self.has_halves = self._dtype in (torch.float16, torch.bfloat16)
        if any(getattr(each, "training", False) for each in module.modules()):
            self.notes.append("The module is in training mode. It was compared as it is after eval().")

    def _parameters(self) -> list[inspect.Parameter]:
        """What `torch.compile` wraps has the names."""
        return parameters_of(getattr(self._module, "_orig_mod", self._module).forward)

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """The exporters do not take the fast path of attention, which puts zeros at padded positions."""
        devices = [] if self._device.type == "cpu" else [self._device]
        with ExitStack() as stack:
            stack.enter_context(super().borrowed())
            stack.enter_context(torch.random.fork_rng(devices, device_type=self._device.type))
            stack.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
            torch.backends.mha.set_fastpath_enabled(False)
            yield

    def watch(self, sample: Sample, see: Callable[[Sighting, Array], object]) -> None:
        def show(role: str, name: str, module: Any, *passed: Any) -> None:
            title = f"the {role} of {quote(name)} ({type(module).__name__})"
            tensors = passed if role == "input" else passed[-1]
            for each in pytree.tree_leaves(tensors):
                if isinstance(each, torch.Tensor) and each.is_floating_point():
                    see(Sighting(title, _caller(name)), self._array(each))

        with ExitStack() as hooks:
            for name, part in self._module.named_modules():
                if name and not isinstance(part, torch.jit.ScriptModule):  # which takes no hooks
                    before, after = partial(show, "input", name), partial(show, "result", name)
                    hooks.enter_context(part.register_forward_pre_hook(before, with_kwargs=True))
                    hooks.enter_context(part.register_forward_hook(after))
            self.expect(sample)

    def _argument(self, array: Any) -> Any:
        if isinstance(array, list):
            return [self._argument(each) for each in array]
        tensor = torch.from_numpy(np.array(array, order="C"))
        return tensor.to(self._device, self._dtype if tensor.is_floating_point() else None)

    def _call(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        with ExitStack() as stack, torch.no_grad():
            copies = {id(each): each.clone() for each in self._module.buffers()}
            for part in self._module.modules():
                stack.enter_context(_for_inference(part, copies))
            return self._module(*arguments, **keywords)

    def _array(self, leaf: Any) -> Any:
        if not isinstance(leaf, torch.Tensor):
            return super()._array(leaf)
        tensor = torch.view_as_real(leaf.resolve_conj()) if leaf.is_complex() else leaf
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True).copy()

    def _parts(self, content: Any) -> list[tuple[object, Any]] | None:
        """A class that is registered with torch says itself how the exporter flattens it."""
        is_known = isinstance(content, Mapping | list | tuple) or is_cache(content)
        if is_known or type(content) not in pytree.SUPPORTED_NODES:
            return super()._parts(content)
        return list(enumerate(pytree.tree_leaves(content)))


@contextmanager
def _for_inference(module: Any, copies: Mapping[int, Any]) -> Iterator[None]:
    """Only the flag is set, since a module's own `train` may do more, such as merge weights."""
    attributes, buffers = dict(vars(module)), dict(module._buffers.items())
    is_training = getattr(module, "training", False)
    try:
        if is_training:
            module.training = False
        for name, buffer in buffers.items():
            module._buffers[name] = copies.get(id(buffer), buffer)
        yield
    finally:
        for name in vars(module).keys() - attributes.keys():
            del vars(module)[name]
        vars(module).update(attributes)
        for name in dict(module._buffers.items()).keys() - buffers.keys():
            del module._buffers[name]
        for name, buffer in buffers.items():
            module._buffers[name] = buffer
        if is_training:
            module.training = True


def _caller(name: str) -> Source | None:
    """The line that calls the submodule whose hook is running."""
    for frame, line in traceback.walk_stack(inspect.currentframe()):
        code = frame.f_code
        if code is ModuleSide._call.__code__:
            break
        if package_of(frame) not in ("torch", "onnx_doctor"):
            text = linecache.getline(code.co_filename, line).strip()
            return Source(code.co_filename, line, code.co_name, text or None, name)
    return None
