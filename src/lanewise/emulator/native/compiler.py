"""Turns LLVM IR into code that this process can call."""

from __future__ import annotations

import threading
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from lanewise.emulator.native import store
from lanewise.emulator.native.builder import Module

_LOCK = threading.Lock()  # LLVM's global context serves one thread at a time.
_PASSES = """always_inliner global_dead_code_eliminate sroa simplify_cfg instruction_combine
    aggressive_dce"""


class Compiled:
    """The code lives as long as this object."""

    def __init__(self, binary: bytes, name: str) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(binary))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(name)


def compile_module(module: Module, name: str) -> Compiled:
    text = module.text()
    with _LOCK:
        key = store.key_of(text, _PASSES, str(llvm.llvm_version_info), *host())
        binary = store.fetch(key)
        if binary is None:
            binary = _object_code(text)
            store.keep(key, binary)
        return Compiled(binary, name)


@cache
def host() -> tuple[str, str, str]:
    """The triple, the CPU and its features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple = llvm.get_process_triple()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system.
        features = ""
    return triple, llvm.get_host_cpu_name(), features


def _machine() -> Any:
    triple, cpu, features = host()
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt=2, jit=True)


def _object_code(text: str) -> bytes:
    machine, module = _machine(), llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = llvm.create_new_module_pass_manager()
    for name in _PASSES.split():
        getattr(passes, f"add_{name}_pass")()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    binary: bytes = machine.emit_object(module)
    return binary
