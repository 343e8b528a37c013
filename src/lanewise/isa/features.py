"""What a GPU can do or gets wrong. Passes ask for one of these, never for a generation."""

from __future__ import annotations

from enum import Enum, auto


class Feature(Enum):
    __hash__ = object.__hash__  # Enum's own is written in Python, and `Target.has` is hot.

    # Encodings.
    VOP3_LITERAL = auto()
    INLINE_INVERSE_TWO_PI = auto()
    SDWA = auto()
    SDWA_SCALAR = auto()  # SDWA takes SGPRs, constants and omod, and compares into any SGPR.
    DPP = auto()
    DPP_WAVE_SHIFTS = auto()  # The wave_* and row_bcast controls.
    DPP8 = auto()  # With the row_share and row_xmask controls.
    VOP3_DPP = auto()
    DPP_SCALAR_SOURCE = auto()  # The second source of the 64-bit DPP form may be a scalar.
    OP_SEL = auto()  # 16-bit VOP3 instructions choose register halves.
    TRUE16 = auto()  # Short forms reach either half of v0 to v127, and no higher register.
    HALF_REGISTER_NAMES = auto()  # LLVM spells a 16-bit operand v0.l or v0.h.
    NSA = auto()  # Image addresses need not be consecutive.
    PARTIAL_NSA = auto()  # The last image address may be a tuple that holds all the rest.
    DUAL_ISSUE = auto()
    DELAY_ALU = auto()
    NULL_REGISTER = auto()

    # Arithmetic.
    INSTS_16BIT = auto()
    PACKED_MATH = auto()
    MAD_MIX = auto()
    FMA_MIX = auto()
    MAD_F32 = auto()
    FMAC_F32 = auto()
    VECTOR_XNOR = auto()
    FAST_FMA_F32 = auto()
    DOT_PRODUCTS = auto()
    ADD_NO_CARRY = auto()
    THREE_OPERAND_INTEGER = auto()  # v_add3_u32, v_lshl_add_u32, v_and_or_b32 and their kin.
    MAD_64_32 = auto()
    ROUND_F64 = auto()  # v_floor_f64, v_ceil_f64, v_trunc_f64 and v_rndne_f64.
    SCALAR_MUL_HI = auto()
    SCALAR_COMPARE_64 = auto()
    SCALAR_FLOAT = auto()
    PERMLANE16 = auto()
    PERMLANE64 = auto()
    BPERMUTE = auto()
    CMPX_WRITES_MASK = auto()  # v_cmpx has a destination besides EXEC.
    TRIG_REDUCED_RANGE = auto()  # v_sin and v_cos need their argument reduced first.
    IEEE_MODE = auto()  # The mode register has the IEEE and DX10_CLAMP bits.

    # Memory.
    BUFFER_ADDR64 = auto()
    FLAT_INSTS = auto()
    GLOBAL_INSTS = auto()
    SCRATCH_INSTS = auto()
    SCRATCH_OFFSET_ONLY = auto()  # A scratch instruction may have neither address register.
    ARCHITECTED_SCRATCH = auto()  # The hardware sets up flat scratch; there is no descriptor.
    ARCHITECTED_GROUP_IDS = auto()  # Workgroup ids arrive in ttmp9 and ttmp7.
    PACKED_LOCAL_IDS = auto()  # All three local ids arrive in v0, ten bits each.
    LDS_NEEDS_M0 = auto()
    APERTURE_REGISTERS = auto()  # Otherwise the flat apertures come as hidden arguments.
    DWORDX3_ACCESS = auto()
    SMEM_OFFSET_AND_REGISTER = auto()  # A scalar load can add both.
    SOFFSET_NEEDS_REGISTER = auto()  # A buffer access takes no constant as its scalar offset.
    IMAGE_DIM = auto()  # Image instructions name their dimension, and not just "array".
    SPLIT_IMAGE_FORMATS = auto()  # GFX12's image and sample encodings, and its descriptors.
    TYPED_BUFFER_SIZE_IN_BYTES = auto()
    SHADER_ARRAY_CACHE = auto()  # A coherent load needs `dlc` as well as `glc`.
    CACHE_SCOPES = auto()  # Accesses name a scope instead.
    DS_128 = auto()
    D16_LOADS = auto()
    UNALIGNED_ACCESS = auto()
    SCALAR_SUBDWORD_LOADS = auto()
    STORE_COUNTER = auto()  # Stores count on vscnt, not vmcnt.
    SPLIT_COUNTERS = auto()
    SPLIT_BARRIERS = auto()
    WORKGROUP_PROCESSOR = auto()
    INSTRUCTION_PREFETCH = auto()  # The code must end with s_code_end padding.
    XNACK = auto()
    SRAM_ECC = auto()

    # Graphics.
    PARAMETER_LOADS = auto()  # Attributes are loaded into a quad's VGPRs, and interpolated there.
    PRIMITIVE_SHADERS = auto()  # There is no plain vertex stage, and parameters go to memory.
    COMPACT_VERTEX_INPUTS = auto()  # A primitive shader's ids are in v3 and v4, not v5 and v8.

    # Hazards and errata.
    INTERPOLATION_OVERLAP_BUG = auto()  # v_interp_p1_f32 must not overwrite its source.
    MANUAL_WAIT_STATES = auto()  # GCN leaves several dependencies to s_nop.
    SMEM_READ_SGPR_HAZARD = auto()
    SMEM_CORRUPTS_VCCZ = auto()
    STORE_DATA_LOCKED = auto()  # A store holds its data registers until expcnt drains.
    WIDE_STORE_DATA_HAZARD = auto()
    DPP_WAIT_STATES = auto()
    USER_SGPR_INIT_BUG = auto()  # A wave32 kernel must have at least 16 SGPRs initialised.
    MAD_64_OVERLAP_BUG = auto()  # The result of v_mad_u64_u32 must not overlap a source.
    FRACT_BUG = auto()  # v_fract_f64 and v_frexp go wrong at the edges.
    DIV_SCALE_FLAG_BUG = auto()  # v_div_scale_f64's flag is of no use.
    LDS_NEGATIVE_BASE_BUG = auto()  # An LDS offset cannot bring a negative address into range.
    SOFFSET_UNCHECKED = auto()  # A buffer's bounds leave out the scalar offset.
    SGPR_INIT_BUG = auto()  # Every kernel must ask for exactly 96 SGPRs.
    VMEM_TO_SCALAR_WRITE_HAZARD = auto()
    SMEM_TO_VECTOR_WRITE_HAZARD = auto()
    VCMPX_PERMLANE_HAZARD = auto()
    VCMPX_EXEC_WAR_HAZARD = auto()
    LDS_BRANCH_VMEM_WAR_HAZARD = auto()
    NSA_TO_VMEM_HAZARD = auto()
    FP_ATOMIC_TO_DENORM_MODE_HAZARD = auto()
    BRANCH_OFFSET_3F_BUG = auto()
    FLAT_OFFSET_BUG = auto()  # flat_* instructions ignore their offset for global memory.
    NEGATIVE_SCRATCH_OFFSET_BUG = auto()
    LDS_MISALIGNED_BUG = auto()  # In workgroup-processor mode, wide LDS access must be aligned.
    VALU_TRANS_USE_HAZARD = auto()
    VALU_PARTIAL_FORWARDING_HAZARD = auto()
    VALU_MASK_WRITE_HAZARD = auto()
    LDS_DIRECT_HAZARD = auto()
    VALU_READ_SGPR_HAZARD = auto()
    LOADS_WRITE_OUT_OF_ORDER = auto()
