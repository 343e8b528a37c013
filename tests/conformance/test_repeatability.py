import gc
import sys
from pathlib import Path

import lanewise
from conformance import repeatability
from conformance.random_programs.generator import generate
from conformance.random_programs.runs import source_of

EXAMPLES = Path(__file__).parents[2] / "examples"
KERNEL = """
target triple = "spir64"
define spir_kernel void @k{n}(ptr addrspace(1) %p, i32 %i) {{
  %a = getelementptr {{ i32, [{n} x i32] }}, ptr addrspace(1) %p, i32 %i, i32 1, i32 0
  %v = load i32, ptr addrspace(1) %a
  %w = xor i32 %v, {n}
  store i32 %w, ptr addrspace(1) %a
  ret void
}}
"""


def test_neither_order_nor_hash_seed_changes_the_output(tmp_path):
    (tmp_path / "random.cl").write_text(source_of([generate(3)]))
    files = [tmp_path / "random.cl", EXAMPLES / "scan.comp", EXAMPLES / "brook" / "saxpy_sum.br"]
    builds = repeatability.plan(files, 6, ["gfx803", "gfx1030", "gfx1100"])
    runs = repeatability.run_apart(builds, 1), repeatability.run_apart(builds[::-1], 2)
    assert len(set(runs[0].results.values())) == 6
    assert not any(":" in result for result in runs[0].results.values())
    assert list(repeatability.faults(*runs)) == []
    runs[1].results[builds[0]] = "other"
    assert len(list(repeatability.faults(*runs))) == 1


def test_new_names_types_and_constants_leave_nothing_behind():
    def blocks_after(numbers):
        for n in numbers:
            lanewise.compile(KERNEL.format(n=n), language="llvm")
        gc.collect()
        gc.collect()  # An interned type lets go of its members only when it has gone itself.
        return sys.getallocatedblocks()

    warm = blocks_after(range(1001, 1201, 4))
    assert blocks_after(range(1201, 1601, 4)) - warm < 100  # Under one block for each shader.
