"""Compile one shader with ACO, through RADV's null device, which needs no GPU.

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
STAGES = {"vertex": 0x1, "fragment": 0x10, "compute": 0x20}
CAPTURE_STATISTICS, CAPTURE_IR, CREATE_LIBRARY = 0x40, 0x80, 0x800
VERTEX_PARTS, FRAGMENT_PARTS, TRIANGLES, DEPTH_FORMAT = 0x3, 0xC, 3, 126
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
VertexInputInfo = vk_struct(
    19, flags=U32, n_bindings=U32, bindings=PTR, n_attributes=U32, attributes=PTR
)
AssemblyInfo = vk_struct(20, flags=U32, topology=U32, restart=U32)
ViewportInfo = vk_struct(
    22, flags=U32, n_viewports=U32, viewports=PTR, n_scissors=U32, scissors=PTR
)
RasterInfo = vk_struct(23, defaults=U32 * 10, line_width=ct.c_float)
MultisampleInfo = vk_struct(24, flags=U32, samples=U32, defaults=U32 * 6)
DepthInfo = vk_struct(25, flags=U32, test=U32, write=U32, compare=U32, defaults=U32 * 18)
BlendInfo = vk_struct(26, defaults=U32 * 3, count=U32, targets=PTR, constants=U32 * 4)
DynamicInfo = vk_struct(27, flags=U32, count=U32, states=PTR)
GraphicsInfo = vk_struct(
    28,
    flags=U32,
    n_stages=U32,
    **dict.fromkeys(("stages", "vertex_input", "assembly", "tessellation", "viewport"), PTR),
    **dict.fromkeys(("raster", "multisample", "depth", "blend", "dynamic"), PTR),
    layout=U64,
    defaults=U64 * 4,
)
RenderingInfo = vk_struct(1000044002, views=U32, count=U32, formats=PTR, depth=U32, stencil=U32)
LibraryFeatures = vk_struct(1000320000, enabled=U32)
LibraryInfo = vk_struct(1000320002, flags=U32)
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
            pNext=ExecutableFeatures(enabled=1, pNext=LibraryFeatures(enabled=1)),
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

    def layout(self, bindings: Sets, stage: int) -> int:
        sets = (U64 * (max(bindings, default=-1) + 1))()
        for index in range(len(sets)):
            slots = sorted(bindings.get(index, {}).items())
            rows = [(slot, kind, count, stage, 0, 0) for slot, (kind, count) in slots]
            table = (U32 * (6 * len(rows)))(*(word for row in rows for word in row))
            info = SetInfo(n_bindings=len(rows), bindings=table)
            sets[index] = self.create("DescriptorSetLayout", info)
        push = (U32 * 3)(stage, 0, PUSH_CONSTANT_BYTES)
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


def _array(*numbers: int) -> Any:
    return (U32 * max(len(numbers), 1))(*numbers)


def _graphics_info(stage: Any, formats: list[list[int]], **fields: Any) -> Any:
    """Half of a pipeline, as a library, so that nothing is known of the other stage.

    `formats` pairs each attribute's or colour's location with its format.
    """
    if stage.stage == STAGES["vertex"]:
        parts = LibraryInfo(flags=VERTEX_PARTS, pNext=RenderingInfo())
        fields["vertex_input"] = VertexInputInfo(
            n_bindings=len(formats),
            bindings=_array(*(word for at, _ in formats for word in (at, 16, 0))),
            n_attributes=len(formats),
            attributes=_array(*(word for at, format in formats for word in (at, at, format, 0))),
        )
        fields["assembly"] = AssemblyInfo(topology=TRIANGLES)
        fields["viewport"] = ViewportInfo(n_viewports=1, n_scissors=1)
        fields["raster"] = RasterInfo(line_width=1)
        fields["dynamic"] = DynamicInfo(count=2, states=_array(0, 1))
    else:
        by_location = dict(map(tuple, formats))
        targets = [by_location.get(at, 0) for at in range(max(by_location, default=-1) + 1)]
        rendering = RenderingInfo(count=len(targets), formats=_array(*targets), depth=DEPTH_FORMAT)
        parts = LibraryInfo(flags=FRAGMENT_PARTS, pNext=rendering)
        fields["multisample"] = MultisampleInfo(samples=1)
        fields["depth"] = DepthInfo(test=1, write=1, compare=1)
        unblended = [0, 0, 0, 0, 0, 0, 0, 0xF]
        fields["blend"] = BlendInfo(count=len(targets), targets=_array(*unblended * len(targets)))
    fields["flags"] |= CREATE_LIBRARY
    return GraphicsInfo(pNext=parts, n_stages=1, stages=stage, **fields)


def measure(
    code: bytes,
    entry: str,
    stage: str,
    wave: int,
    descriptors: list[list[int]],
    formats: list[list[int]],
) -> dict[str, Any]:
    sets: Sets = {}
    for index, binding, kind, count in descriptors:
        sets.setdefault(index, {})[binding] = kind, count
    device = Device()
    module = device.create("ShaderModule", ModuleInfo(size=len(code), code=code))
    chain = {"pNext": SubgroupSizeInfo(size=wave)} if device.subgroups.smallest < 64 else {}
    shader = StageInfo(stage=STAGES[stage], module=module, entry=entry.encode(), **chain)
    layout = device.layout(sets, STAGES[stage])

    def build(flags: int) -> tuple[int, float]:
        if stage == "compute":
            kind, info = "ComputePipelines", ComputeInfo(flags=flags, stage=shader, layout=layout)
        else:
            kind, info = (
                "GraphicsPipelines",
                _graphics_info(shader, formats, flags=flags, layout=layout),
            )
        start = time.thread_time()
        pipeline = device.create(kind, info, U64(0), 1)
        return pipeline, (time.thread_time() - start) * 1000

    # Capturing costs time, so the timed compiles capture nothing.
    milliseconds = statistics.median(build(0)[1] for _ in range(TIMED_COMPILES))
    pipeline, _ = build(CAPTURE_STATISTICS | CAPTURE_IR)
    listing = device.listings(pipeline)["Assembly"]
    return device.report(pipeline) | {"compile_ms": milliseconds, "listing": listing}


if __name__ == "__main__":
    signal.setitimer(signal.ITIMER_VIRTUAL, float(sys.argv[2]))
    print(json.dumps(measure(sys.stdin.buffer.read(), **json.loads(sys.argv[1]))))
