"""Where a kernel's variables lie, and how its workgroups sit on the hardware."""

from __future__ import annotations

from lanewise.backend.common.frame import align_up, check_limits, place
from lanewise.backend.gcn.convention import symbol_for
from lanewise.codeobject.program import Data
from lanewise.ir import ops
from lanewise.ir.attributes import Space, Variable
from lanewise.ir.nodes import Function, Module
from lanewise.isa.occupancy import occupancy
from lanewise.isa.targets import Feature, Target


class Frame:
    def __init__(
        self, module: Module, target: Target, wave_size: int, recursive: set[Function]
    ) -> None:
        self.target, self.wave_size = target, wave_size
        is_compute = module.interface.stage == "compute"
        self.lanes = module.interface.workgroup_lanes if is_compute else wave_size
        self.offsets: dict[Variable, int] = {}
        self.data: dict[Variable, Data] = {}
        used = dict.fromkeys(
            inst.attr
            for function in module.functions
            for inst in function.instructions()
            if inst.op is ops.ADDRESS
        )
        self.lds_bytes = place(self.offsets, [v for v in used if v.space is Space.SHARED])
        self.on_stack = {variable for function in recursive for variable in function.variables}
        private = [v for v in used if v.space is Space.PRIVATE]
        self.scratch_bytes = place(self.offsets, [v for v in private if v not in self.on_stack])
        self.stack_frame_bytes = {
            function: place(self.offsets, [v for v in private if v in function.variables])
            for function in recursive
        }
        for number, variable in enumerate(v for v in used if v.space is Space.CONSTANT):
            contents = (variable.contents or b"").ljust(align_up(variable.size, 4), b"\0")
            symbol = f"__constant_{number}_{symbol_for(module.interface.entry)}"
            self.data[variable] = Data(symbol, contents, max(variable.align, 4))
        check_limits(module, target, self.lds_bytes, self.scratch_bytes, self.lanes)
        size_is_known = is_compute and module.interface.workgroup_size is not None
        self.waves_are_full = size_is_known and self.lanes % wave_size == 0
        if module.interface.stage == "vertex":
            self.waves_are_full = target.has(Feature.PRIMITIVE_SHADERS)
        self.single_wave = self.lanes <= wave_size
        self.workgroup_processor = self._needs_workgroup_processor()

    @property
    def fewest_waves(self) -> int:
        """The waves that each SIMD must hold for even one workgroup to fit."""
        simds = self.target.simds_per_cu * (2 if self.workgroup_processor else 1)
        return -(-self.lanes // (self.wave_size * simds))

    def waves(self, vgprs: int) -> int:
        return self._waves(vgprs, self.workgroup_processor)

    def _waves(self, vgprs: int, paired: bool) -> int:
        return occupancy(
            self.target, self.wave_size, vgprs, 0, self.lds_bytes, self.lanes, paired
        ).waves

    def _needs_workgroup_processor(self) -> bool:
        """One CU shares its cache, which makes fences cheaper; a pair holds more."""
        if not self.target.has(Feature.WORKGROUP_PROCESSOR):
            return False
        return self.lanes > 256 or self._waves(1, True) > self._waves(1, False)
