"""What every pass is given beside the function that it works on."""

from __future__ import annotations

from dataclasses import dataclass, field

from lanewise.errors import Location
from lanewise.ir.builder import Builder
from lanewise.ir.nodes import Function, Module
from lanewise.ir.remarks import Remark
from lanewise.isa.occupancy import vgpr_limit
from lanewise.passes.options import CompileOptions


@dataclass(frozen=True, slots=True)
class PassContext:
    module: Module
    options: CompileOptions
    _told: set[Remark] = field(default_factory=set, init=False)

    @property
    def vgprs_at_full_occupancy(self) -> int:
        """Or fewer, if the user asks for it."""
        options = self.options
        most = vgpr_limit(options.target, options.wave_size, options.target.waves_per_simd)
        return min(most, options.max_vgprs or most)

    @property
    def dwords_per_vgpr(self) -> int:
        return 4 if self.options.target.vliw else 1

    def builder(self, function: Function) -> Builder:
        return Builder(self.module, function)

    def remark(self, kind: str, location: Location | None, message: str, advice: str) -> None:
        """Tell the user, once, however many copies of the code there are."""
        remark = Remark(kind, location, message, advice)
        self._told.update(self.module.remarks[len(self._told) :])
        if remark not in self._told:
            self.module.remarks.append(remark)
