"""Calls a Brook+ kernel on arrays as streams: their shapes decide the launch.

An input stream of another shape than the domain is resized first, by repeating or skipping
elements. A reduction function is launched again and again, until each row has one element left.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanewise.emulator.dispatch import Counts
from lanewise.errors import BindingError
from lanewise.interface import (
    DOMAIN,
    REDUCTION_RUN,
    UNSIZED,
    ArrayLayout,
    Binding,
    Interface,
    StreamRole,
    shape_binding,
)
from lanewise.runtime.packing import describe

Shape = tuple[int, ...]
Launch = Callable[[Mapping[Any, object], tuple[int, int, int]], Counts]

_AXES = 3


def run_on_streams(interface: Interface, values: Mapping[Any, object], launch: Launch) -> Counts:
    if not isinstance(values, Mapping):
        raise BindingError(f"the bindings must be a dict by name, not {describe(values)}")
    return _StreamCall(interface, values, launch).run()


def _padded(shape: Shape) -> Shape:
    return (1,) * (_AXES - len(shape)) + shape


class _Stream:
    def __init__(self, binding: Binding, array: object) -> None:
        assert binding.stream is not None and isinstance(binding.layout, ArrayLayout)
        self.name, self.role = binding.name, binding.stream.role
        if not isinstance(array, np.ndarray):
            found = "is missing" if array is None else f"is {describe(array)}"
            raise BindingError(f"the stream '{self.name}' {found}; it takes a NumPy array")
        element = binding.layout.element
        self.array: NDArray[Any] = array
        self.element: Shape = (element.count,) if isinstance(element, ArrayLayout) else ()
        self.shape: Shape = array.shape[: array.ndim - len(self.element)]
        self._check(binding.stream.extents)

    def _check(self, extents: Shape) -> None:
        given = self.array.shape
        if self.shape + self.element != given:
            problem = f"holds vectors, so its last axis must have {self.element[0]} elements"
        elif len(self.shape) > _AXES or not self.array.size:
            problem = f"must have some elements, in at most {_AXES} dimensions"
        elif extents and not _matches(self.shape, extents):
            problem = "is declared " + "".join(f"[{'' if n == UNSIZED else n}]" for n in extents)
        else:
            return
        raise BindingError(f"the stream '{self.name}' {problem}, but its shape is {given}")

    def resized(self, domain: Shape) -> NDArray[Any]:
        own, wanted = _padded(self.shape), _padded(domain)
        if own == wanted:
            return self.array
        picks = [np.arange(to) * size // to for size, to in zip(own, wanted, strict=True)]
        return self.array.reshape(own + self.element)[np.ix_(*picks)]

    def in_rows(self, target: _Stream) -> NDArray[Any]:
        """A row for each element of `target`, of all the elements that reduce to it."""
        shape = target.shape if prod(target.shape) > 1 else ()
        shape += (1,) * (len(self.shape) - len(shape))
        if len(shape) > len(self.shape) or np.mod(self.shape, shape).any():
            raise BindingError(
                f"'{self.name}' of shape {self.shape} cannot be reduced to {target.shape}:"
                " each dimension must be a multiple of the result's"
            )
        blocks = [n for size, to in zip(self.shape, shape, strict=True) for n in (to, size // to)]
        order = [*range(0, len(blocks), 2), *range(1, len(blocks), 2), len(blocks)]
        rows = self.array.reshape(*blocks, -1).transpose(order)
        return rows.reshape(prod(shape), -1, *self.element)


def _matches(shape: Shape, extents: Shape) -> bool:
    if len(extents) == 1 and extents[0] == UNSIZED:
        return True
    pairs = zip(_padded(shape), _padded(extents), strict=True)
    return all(declared in (size, UNSIZED) for size, declared in pairs)


class _StreamCall:
    def __init__(self, interface: Interface, values: Mapping[Any, object], launch: Launch) -> None:
        assert interface.workgroup_size is not None
        self.lanes = interface.workgroup_size[0]
        self.launch = launch
        self.values = dict(values)
        self.domain = self.values.pop(DOMAIN, None)
        bindings = [binding for binding in interface.bindings if binding.stream]
        self.streams = [_Stream(binding, values.get(binding.name)) for binding in bindings]
        self.in_passes = any(binding.stream and binding.stream.in_passes for binding in bindings)
        for binding, stream in zip(bindings, self.streams, strict=True):
            is_flat = binding.stream and len(binding.stream.extents) == 1
            self._set_shape(stream.name, (prod(stream.shape),) if is_flat else stream.shape)

    def run(self) -> Counts:
        return self._reduce() if self._having(StreamRole.REDUCTION) else self._map()

    def _having(self, role: StreamRole) -> list[_Stream]:
        return [stream for stream in self.streams if stream.role is role]

    def _set_shape(self, name: str, shape: Shape) -> None:
        self.values[shape_binding(name)] = _padded(shape)[::-1]

    def _launch(self, domain: Shape) -> Counts:
        self._set_shape(DOMAIN, domain)
        depth, height, width = _padded(domain)
        return self.launch(self.values, (-(-width // self.lanes), height, depth))

    def _map(self) -> Counts:
        outputs, inputs = self._having(StreamRole.OUTPUT), self._having(StreamRole.INPUT)
        domain = (outputs or inputs or self._having(StreamRole.SCATTER))[0].shape
        if self.domain is not None:
            given = np.atleast_1d(np.asarray(self.domain))
            if (
                given.dtype.kind not in "iu"
                or given.ndim > 1
                or given.size > _AXES
                or given.min() < 1
            ):
                raise BindingError(f"'{DOMAIN}' takes a shape, not {describe(self.domain)}")
            domain = tuple(given.tolist())
        for output in outputs:
            if _padded(output.shape) != _padded(domain):
                problem = f"has the shape {output.shape}, but the kernel runs over {domain}"
                raise BindingError(f"the output stream '{output.name}' {problem}")
        self.values |= {stream.name: stream.resized(domain) for stream in inputs}
        return self._launch(domain)

    def _reduce(self) -> Counts:
        inputs, results = self._having(StreamRole.INPUT), self._having(StreamRole.REDUCTION)
        for streams in (inputs, results):
            if len({stream.shape for stream in streams}) > 1:
                names = " and ".join(f"'{stream.name}'" for stream in streams)
                raise BindingError(f"in a reduction, {names} must have the same shape")
        result, counts = results[0], Counts()
        rows = {stream.name: stream.in_rows(result) for stream in inputs}
        while True:
            count, length = rows[inputs[0].name].shape[:2]
            runs = -(-length // REDUCTION_RUN) if self.in_passes else 1
            partial = np.zeros((count, runs, *result.element), result.array.dtype)
            self.values |= rows | {result.name: partial if runs > 1 else result.array}
            self._set_shape(inputs[0].name, (count, length))
            last = self._launch((count * runs,))
            counts = Counts(counts.by_unit + last.by_unit, counts.by_pc | last.by_pc)
            if runs == 1:
                return counts
            rows = {inputs[0].name: partial}
