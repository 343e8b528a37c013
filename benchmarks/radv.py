"""Compile one compute shader with ACO, through RADV's null device, which needs no GPU.

The driver does not validate its input and may crash, so this runs as a script, once a shader.
Its arguments are a JSON request and a limit in CPU seconds. It reads SPIR-V, and prints JSON.
"""

from __future__ import annotations

import ctypes as ct
import json
import signal
import statistics
import sys
import time
from typing import Any

U32, U64, PTR, SIZE, STR = ct.c_uint32, ct.c_uint64, ct.c_void_p, ct.c_size_t, ct.c_char_p
TEXT = ct.c_char * 256
STAGE_COMPUTE, CAPTURE_STATISTICS, CAPTURE_IR = 0x20, 0x40, 0x80
VULKAN_1_3 = 1 << 22 | 3 << 12
PUSH_CONSTANT_BYTES = 256  # Only the bytes that a shader reads affect its code.
TIMED_COMPILES = 3

Sets = dict[int, dict[int, tuple[int, int]]]  # The type and count, by set and binding.


def vk_struct(stype: int, **fields: Any) -> Any:
    """Define a Vulkan structure; sType is filled in, and Python values set the named fields."""

    class Struct(ct.Structure):
        _fields_ = [("sType", U32), ("pNext", PTR), *fields.items()]

        def __init__(self, **values: Any) -> None:
            self.referents = values  # Keeps whatever the pointer fields refer to alive.
            super().__init__(stype)
            for name, value in values.items():
                by_address = name == "pNext" or fields[name] is PTR
                setattr(self, name, ct.addressof(value) if by_address else value)

    return Struct


AppInfo = vk_struct(0, app=STR, app_version=U32, engine=STR, engine_version=U32, api=U32)
InstanceInfo = vk_struct(1, flags=U32, app=PTR, n_layers=U32, layers=PTR, n_exts=U32, exts=PTR)
QueueInfo = vk_struct(2, flags=U32, family=U32, count=U32, priorities=PTR)
DeviceInfo = vk_struct(
    3, flags=U32, n_queues=U32, queues=PTR, n_layers=U32, layers=PTR, n_exts=U32, exts=PTR, core=PTR
)
ModuleInfo = vk_struct(16, flags=U32, size=SIZE, code=STR)
StageInfo = vk_struct(18, flags=U32, stage=U32, module=U64, entry=STR, specialization=PTR)
ComputeInfo = vk_struct(29, flags=U32, stage=StageInfo, layout=U64, base=U64, base_index=U32)
LayoutInfo = vk_struct(30, flags=U32, n_sets=U32, sets=PTR, n_ranges=U32, ranges=PTR)
SetInfo = vk_struct(32, flags=U32, n_bindings=U32, bindings=PTR)
Properties = vk_struct(1000059001, core=U64 * 103)
DriverProperties = vk_struct(1000196000, id=U32, name=TEXT, info=TEXT, conformance=U32)
SubgroupLimits = vk_struct(1000225000, smallest=U32, largest=U32, per_group=U32, stages=U32)
SubgroupSizeInfo = vk_struct(1000225001, size=U32)
ExecutableFeatures = vk_struct(1000269000, enabled=U32)
PipelineInfo = vk_struct(1000269001, pipeline=U64)
Executable = vk_struct(1000269002, stages=U32, name=TEXT, description=TEXT, wave_size=U32)
ExecutableInfo = vk_struct(1000269003, pipeline=U64, index=U32)
Statistic = vk_struct(1000269004, name=TEXT, description=TEXT, format=U32, value=U64)
Listing = vk_struct(1000269005, name=TEXT, description=TEXT, is_text=U32, size=SIZE, data=PTR)


class Device:
    """A logical device on the first adapter. It lives until the process exits."""

    def __init__(self) -> None:
        self.lib = ct.CDLL("libvulkan.so.1")
        self.lib.vkGetDeviceProcAddr.restype = ct.CFUNCTYPE(ct.c_int32)
        instance, adapter, self.handle = PTR(), PTR(), PTR()
        info = InstanceInfo(app=AppInfo(api=VULKAN_1_3))
        if self.lib.vkCreateInstance(ct.byref(info), None, ct.byref(instance)) < 0:
            raise RuntimeError("vkCreateInstance failed: is the RADV ICD installed?")
        self.lib.vkEnumeratePhysicalDevices(instance, ct.byref(U32(1)), ct.byref(adapter))
        if not adapter:
            raise RuntimeError("the driver offers no device")
        self.subgroups = SubgroupLimits()
        self.driver = DriverProperties(pNext=self.subgroups)
        self.lib.vkGetPhysicalDeviceProperties2(adapter, ct.byref(Properties(pNext=self.driver)))
        info = DeviceInfo(
            pNext=ExecutableFeatures(enabled=1),
            n_queues=1,
            queues=QueueInfo(count=1, priorities=ct.c_float(1)),
            n_exts=1,
            exts=(STR * 1)(b"VK_KHR_pipeline_executable_properties"),
        )
        if self.lib.vkCreateDevice(adapter, ct.byref(info), None, ct.byref(self.handle)) < 0:
            raise RuntimeError("vkCreateDevice failed")

    def call(self, name: str, *args: Any) -> None:
        function = self.lib.vkGetDeviceProcAddr(self.handle, name.encode())
        if (result := function(self.handle, *args)) < 0:
            raise RuntimeError(f"{name} failed with VkResult {result}")

    def create(self, kind: str, info: Any, *before: Any) -> int:
        handle = U64()
        self.call(f"vkCreate{kind}", *before, ct.byref(info), None, ct.byref(handle))
        return handle.value

    def query(self, kind: str, info: Any, item: Any, items: Any = None) -> Any:
        """Run a count-then-fill query; pass an earlier result as `items` to fill it again."""
        name, count = f"vkGetPipelineExecutable{kind}KHR", U32()
        self.call(name, ct.byref(info), ct.byref(count), None)
        if items is None:
            items = (item * count.value)(*(item() for _ in range(count.value)))
        self.call(name, ct.byref(info), ct.byref(count), items)
        return items

    def layout(self, bindings: Sets) -> int:
        sets = (U64 * (max(bindings, default=-1) + 1))()
        for index in range(len(sets)):
            slots = sorted(bindings.get(index, {}).items())
            rows = [(slot, kind, count, STAGE_COMPUTE, 0, 0) for slot, (kind, count) in slots]
            table = (U32 * (6 * len(rows)))(*(word for row in rows for word in row))
            info = SetInfo(n_bindings=len(rows), bindings=table)
            sets[index] = self.create("DescriptorSetLayout", info)
        push = (U32 * 3)(STAGE_COMPUTE, 0, PUSH_CONSTANT_BYTES)
        info = LayoutInfo(n_sets=len(sets), sets=sets, n_ranges=1, ranges=push)
        return self.create("PipelineLayout", info)

    def report(self, pipeline: int, index: int = 0) -> dict[str, Any]:
        executable = self.query("Properties", PipelineInfo(pipeline=pipeline), Executable)[index]
        stats = self.query("Statistics", ExecutableInfo(pipeline=pipeline, index=index), Statistic)
        named = {s.name.decode().lower().replace(" ", "_").replace("-", "_"): s for s in stats}
        return {"wave_size": executable.wave_size} | {k: s.value for k, s in named.items()}

    def listings(self, pipeline: int, index: int = 0) -> dict[str, str]:
        info = ExecutableInfo(pipeline=pipeline, index=index)
        items = self.query("InternalRepresentations", info, Listing)
        buffers = [ct.create_string_buffer(item.size + 1) for item in items]
        for item, buffer in zip(items, buffers, strict=True):
            item.data = ct.addressof(buffer)
        self.query("InternalRepresentations", info, Listing, items)
        return {i.name.decode(): b.value.decode() for i, b in zip(items, buffers, strict=True)}


def measure(code: bytes, entry: str, wave: int, descriptors: list[list[int]]) -> dict[str, Any]:
    sets: Sets = {}
    for index, binding, kind, count in descriptors:
        sets.setdefault(index, {})[binding] = kind, count
    device = Device()
    module = device.create("ShaderModule", ModuleInfo(size=len(code), code=code))
    chain = {"pNext": SubgroupSizeInfo(size=wave)} if device.subgroups.smallest < 64 else {}
    stage = StageInfo(stage=STAGE_COMPUTE, module=module, entry=entry.encode(), **chain)
    layout = device.layout(sets)

    def build(flags: int) -> tuple[int, float]:
        info = ComputeInfo(flags=flags, stage=stage, layout=layout)
        start = time.process_time()
        pipeline = device.create("ComputePipelines", info, U64(0), 1)
        return pipeline, (time.process_time() - start) * 1000

    # Capturing costs time, so the timed compiles capture nothing.
    milliseconds = statistics.median(build(0)[1] for _ in range(TIMED_COMPILES))
    pipeline, _ = build(CAPTURE_STATISTICS | CAPTURE_IR)
    listing = device.listings(pipeline)["Assembly"]
    return device.report(pipeline) | {"compile_ms": milliseconds, "listing": listing}


if __name__ == "__main__":
    signal.setitimer(signal.ITIMER_VIRTUAL, float(sys.argv[2]))
    print(json.dumps(measure(sys.stdin.buffer.read(), **json.loads(sys.argv[1]))))
