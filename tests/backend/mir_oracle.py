"""Random physical code, and what LLVM's own wait and hazard passes make of it."""

import re
import subprocess
from itertools import groupby

from lanewise.isa.formats.scalar import pack_counters
from lanewise.isa.instruction import NULL, VGPR0, Imm
from tests.backend.physical import blocks_of
from tests.support.oracles import program

# Each operation in assembly and in MIR. v, w and x are VGPRs, s and t SGPRs, p an SGPR pair, m a
# lane mask, and q four VGPRs.
OPERATIONS = {
    "add": ("v_add_f32 {v}, {w}, {x}", "{v} = V_ADD_F32_e32 {w}, {x}, implicit $mode, EXEC"),
    "from scalar": ("v_mov_b32 {v}, {s}", "{v} = V_MOV_B32_e32 {s}, EXEC"),
    "to scalar": ("v_readfirstlane_b32 {s}, {v}", "{s} = V_READFIRSTLANE_B32 {v}, EXEC"),
    "scalar": ("s_mov_b32 {s}, {t}", "{s} = S_MOV_B32 {t}"),
    "rcp": ("v_rcp_f32 {v}, {w}", "{v} = V_RCP_F32_e32 {w}, implicit $mode, EXEC"),
    "lane": ("v_readlane_b32 {s}, {v}, {t}", "{s} = V_READLANE_B32 {v}, {t}"),
    "compare": ("v_cmp_eq_u32_e64 {m}, {v}, {w}", "{m} = V_CMP_EQ_U32_e64 {v}, {w}, EXEC"),
    "select": (
        "v_cndmask_b32_e64 {v}, {w}, {x}, {m}",
        "{v} = V_CNDMASK_B32_e64 0, {w}, 0, {x}, {m}, EXEC",
    ),
    "set exec": ("s_mov_b64 exec, {p}", "$exec = S_MOV_B64 {p}"),
    "get exec": ("s_mov_b64 {p}, exec", "{p} = S_MOV_B64 $exec"),
    "cmpx": (
        "v_cmpx_eq_u32 {v}, {w}",
        "V_CMPX_EQ_U32_nosdst_e32 {v}, {w}, implicit-def $exec, EXEC",
    ),
    "permlane": (
        "v_permlane16_b32 {v}, {w}, {s}, {s}",
        "{v} = V_PERMLANE16_B32_e64 0, {w}, 0, {s}, 0, {s}, {v}, 0, EXEC",
    ),
    "dpp": (
        "v_mov_b32 {v}, {w} row_shr:1",
        "{v} = V_MOV_B32_dpp {v}, {w}, 273, 15, 15, 0, EXEC",
    ),
    "fmas": (
        "v_div_fmas_f32 {v}, {w}, {x}, {x}",
        "{v} = V_DIV_FMAS_F32_e64 0, {w}, 0, {x}, 0, {x}, 0, 0, "
        "implicit $mode, implicit $vcc, EXEC",
    ),
    "scalar load": ("s_load_dword {s}, {p}, 0", "{s} = S_LOAD_DWORD_IMM {p}, 0, 0"),
    "load": (
        "buffer_load_dword {v}, {w}, s[8:11], {s} offen",
        "{v} = BUFFER_LOAD_DWORD_OFFEN {w}, DESCRIPTOR, {s}, 0, 0, 0, EXEC",
    ),
    "store": (
        "buffer_store_dword {v}, {w}, s[8:11], {s} offen",
        "BUFFER_STORE_DWORD_OFFEN {v}, {w}, DESCRIPTOR, {s}, 0, 0, 0, EXEC",
    ),
    "wide store": (
        "buffer_store_dwordx4 {q}, off, s[8:11], 0",
        "BUFFER_STORE_DWORDX4_OFFSET {q}, DESCRIPTOR, 0, 0, 0, 0, EXEC",
    ),
    "lds read": ("ds_read_b32 {v}, {w}", "{v} = DS_READ_B32 {w}, 0, 0, implicit $m0, EXEC"),
    "lds write": ("ds_write_b32 {v}, {w}", "DS_WRITE_B32 {v}, {w}, 0, 0, implicit $m0, EXEC"),
}
ADDED = re.compile(
    r"(S_WAIT\w+|S_NOP|\$sgpr_null = S_MOV_B32|(\S+) = V_MOV_B32_e32 (?:\w+ )?\2,)", re.M
)


def _registers(file, first, size):
    if file == "vcc":
        name = "vcc" if size == 2 else "vcc_lo"
        return name, f"${name}"
    text = f"{file}{first}" if size == 1 else f"{file}[{first}:{first + size - 1}]"
    return text, "$" + "_".join(f"{file}gpr{first + n}" for n in range(size))


class RandomFunction:
    def __init__(self, rng, operations, target, wave, loops=True):
        self.target = target
        lines, spelled = [], []
        for block in range(4):
            for _ in range(rng.randrange(1, 9)):
                names = {name: _registers("v", rng.randrange(8), 1) for name in "vwx"}
                names |= {name: _registers("s", rng.randrange(6), 1) for name in "st"}
                names["p"] = _registers("s", rng.randrange(0, 6, 2), 2)
                names["m"] = _registers(
                    rng.choice(["s", "vcc"]), rng.randrange(0, 6, 2), wave // 32
                )
                names["q"] = _registers("v", rng.randrange(5), 4)
                forms = OPERATIONS[rng.choice(operations)]
                for side, out in enumerate((lines, spelled)):
                    out.append(forms[side].format(**{key: n[side] for key, n in names.items()}))
            if rng.random() < 0.7:
                goal = rng.randrange(1 if loops else block + 1, 5)
                lines.append(f"s_cbranch_scc1 .L{goal}")
                spelled.append(f"S_CBRANCH_SCC1 %bb.{goal}, implicit $scc")
            lines.append(f".L{block + 1}:")
        self.blocks = blocks_of([*lines, "s_endpgm"], target, wave)
        self.originals = [item for block in self.blocks for item in block.instructions]
        self.spellings = dict(zip(map(id, self.originals), [*spelled, "S_ENDPGM 0"], strict=True))

    def mir(self):
        lines = []
        for index, block in enumerate(self.blocks):
            lines.append(f"  bb.{index}:")
            for item in block.instructions:
                lines.append(f"    {self.spellings.get(id(item)) or self._spell_added(item)}")
        text = "\n".join(lines).replace("DESCRIPTOR", _registers("s", 8, 4)[1])
        return re.sub(r"\bEXEC\b", "implicit $exec", text)

    def _spell_added(self, item):
        if item.name == "s_waitcnt":
            return f"S_WAITCNT {pack_counters(item.modifiers, self.target)}"

        def spell(operand):
            if isinstance(operand, Imm):
                return str(operand.bits)
            return "$sgpr_null" if operand.first == NULL else f"$vgpr{operand.first - VGPR0}"

        result = "".join(f"{spell(operand)} = " for operand in item.defs)
        uses = ", ".join(map(spell, item.uses))
        if item.name == "v_mov_b32":
            return f"{result}V_MOV_B32_e32 {uses}, EXEC"
        return f"{result}{item.name.upper()} {uses}"


def run_passes(bodies, passes, target, wave):
    """Each MIR body after LLVM's passes."""
    header = "---\nname: f{}\nmachineFunctionInfo:\n  isEntryFunction: true\nbody: |\n"
    module = "".join(f"{header.format(n)}{body}\n...\n" for n, body in enumerate(bodies))
    kernels = "".join(
        f"  define amdgpu_cs void @f{n}() {{ ret void }}\n" for n in range(len(bodies))
    )
    module = f"--- |\n{kernels}...\n{module}"
    command = [program("llc-22"), "-mtriple=amdgcn", f"-mcpu={target.name}", "-x=mir", "-o=-"]
    command += [f"-mattr=+wavefrontsize{wave},-xnack", f"-run-pass={passes}"]
    done = subprocess.run(command, input=module, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:2000]
    return re.findall(r"^body: +\|\n(.*?)^\.\.\.", done.stdout, re.M | re.S)


def added(body):
    """The waits and NOPs in a MIR body."""
    lines = (
        line.strip().replace("killed ", "").split(", implicit")[0] for line in body.splitlines()
    )
    # LLVM repeats some waits without looking whether they are there already.
    code = (line for line in lines if line and not line.startswith(("bb.", "successors")))
    return [line for line, _ in groupby(code) if ADDED.match(line)]
