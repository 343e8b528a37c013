"""The numbers of shader models 4 and 5, with the names that Microsoft's disassembler prints."""

from __future__ import annotations

from lanewise.interface import Dimension, ImageShape

OPCODES = """
    add and break breakc call callc case continue continuec cut
    default deriv_rtx deriv_rty discard div dp2 dp3 dp4 else emit
    emit_then_cut endif endloop endswitch eq exp frc ftoi ftou ge
    iadd if ieq ige ilt imad imax imin imul ine
    ineg ishl ishr itof label ld ldms log loop lt
    mad min max customdata mov movc mul ne nop not
    or resinfo ret retc round_ne round_ni round_pi round_z rsq sample
    sample_c sample_c_lz sample_l sample_d sample_b sqrt switch sincos udiv ult
    uge umul umad umax umin ushr utof xor dcl_resource dcl_constantbuffer
    dcl_sampler dcl_indexrange dcl_outputtopology dcl_inputprimitive dcl_maxout
        dcl_input dcl_input_sgv dcl_input_siv dcl_input_ps dcl_input_ps_sgv
    dcl_input_ps_siv dcl_output dcl_output_sgv dcl_output_siv dcl_temps
        dcl_indexableTemp dcl_globalFlags - lod gather4
    samplepos sampleinfo - hs_decls hs_control_point_phase
        hs_fork_phase hs_join_phase emit_stream cut_stream emit_then_cut_stream
    fcall bufinfo deriv_rtx_coarse deriv_rtx_fine deriv_rty_coarse
        deriv_rty_fine gather4_c gather4_po gather4_po_c rcp
    f32tof16 f16tof32 uaddc usubb countbits firstbit_hi firstbit_lo firstbit_shi ubfe ibfe
    bfi bfrev swapc dcl_stream dcl_function_body dcl_function_table dcl_interface
        dcl_input_control_point_count dcl_output_control_point_count dcl_tessellator_domain
    dcl_tessellator_partitioning dcl_tessellator_output_primitive dcl_hs_max_tessfactor
        dcl_hs_fork_phase_instance_count dcl_hs_join_phase_instance_count
        dcl_thread_group dcl_uav_typed dcl_uav_raw dcl_uav_structured dcl_tgsm_raw
    dcl_tgsm_structured dcl_resource_raw dcl_resource_structured ld_uav_typed store_uav_typed
        ld_raw store_raw ld_structured store_structured atomic_and
    atomic_or atomic_xor atomic_cmp_store atomic_iadd atomic_imax
        atomic_imin atomic_umax atomic_umin imm_atomic_alloc imm_atomic_consume
    imm_atomic_iadd imm_atomic_and imm_atomic_or imm_atomic_xor imm_atomic_exch
        imm_atomic_cmp_exch imm_atomic_imax imm_atomic_imin imm_atomic_umax imm_atomic_umin
    sync dadd dmax dmin dmul deq dge dlt dne dmov
    dmovc dtof ftod eval_snapped eval_sample_index eval_centroid dcl_gsinstances abort debug_break -
    ddiv dfma drcp msad dtoi dtou itod utod - gather4_s
    gather4_c_s gather4_po_s gather4_po_c_s ld_s ldms_s
        ld_uav_typed_s ld_raw_s ld_structured_s sample_l_s sample_c_lz_s
    sample_cl_s sample_b_cl_s sample_d_cl_s sample_c_cl_s check_access_fully_mapped
""".split()  # noqa: SIM905  (Ten to a line that is not indented.)

FILES = """
    r v o x l d s t cb icb
    label vPrim oDepth null rasterizer oMask m fb ft fp
    fi fo vOutputControlPointID vForkInstanceID vJoinInstanceID vicp vocp vpc vDomain this
    u g vThreadID vThreadGroupID vThreadIDInGroup vCoverage vThreadIDInGroupFlattened
        vGSInstanceID oDepthGE oDepthLE
    vCycleCounter oStencilRef vInnerCoverage
""".split()  # noqa: SIM905

STAGES = (
    ("ps", "fragment"),
    ("vs", "vertex"),
    ("gs", "geometry"),
    ("hs", "tessellation control"),
    ("ds", "tessellation evaluation"),
    ("cs", "compute"),
)

# Those that test their first operand, with the name that they have without the test.
CONDITIONAL = {
    "if": "if",
    "breakc": "break",
    "continuec": "continue",
    "retc": "ret",
    "callc": "call",
    "discard": "discard",
}

DIMENSIONS = {
    1: ("buffer", ImageShape(Dimension.BUFFER)),
    2: ("texture1d", ImageShape(Dimension.D1)),
    3: ("texture2d", ImageShape(Dimension.D2)),
    4: ("texture2dms", ImageShape(Dimension.D2, multisampled=True)),
    5: ("texture3d", ImageShape(Dimension.D3)),
    6: ("texturecube", ImageShape(Dimension.CUBE)),
    7: ("texture1darray", ImageShape(Dimension.D1, arrayed=True)),
    8: ("texture2darray", ImageShape(Dimension.D2, arrayed=True)),
    9: ("texture2dmsarray", ImageShape(Dimension.D2, arrayed=True, multisampled=True)),
    10: ("texturecubearray", ImageShape(Dimension.CUBE, arrayed=True)),
}
RETURN_TYPES = {1: "unorm", 2: "snorm", 3: "sint", 4: "uint", 5: "float", 6: "mixed", 7: "double"}
INTERPOLATION_NAMES = {
    1: "constant",
    2: "linear",
    3: "linear centroid",
    4: "linear noperspective",
    5: "linear noperspective centroid",
    6: "linear sample",
    7: "linear noperspective sample",
}
SYSTEM_NAMES = {
    1: "position",
    2: "clip_distance",
    3: "cull_distance",
    4: "rendertarget_array_index",
    5: "viewport_array_index",
    6: "vertex_id",
    7: "primitive_id",
    8: "instance_id",
    9: "is_front_face",
    10: "sampleIndex",
}

# By their bit in the opcode token.
REFACTORING, EARLY_TESTS, COHERENT, ORDERED = 11, 13, 16, 17
GLOBAL_FLAGS = {
    REFACTORING: "refactoringAllowed",
    12: "enableDoublePrecisionFloatOps",
    EARLY_TESTS: "forceEarlyDepthStencil",
    14: "enableRawAndStructuredBuffers",
    15: "skipOptimization",
    16: "enableMinimumPrecision",
    17: "enable11_1DoubleExtensions",
    18: "enable11_1ShaderExtensions",
    19: "allResourcesBound",
}
CONTROLS = {
    "sync": {14: "uglobal", 13: "ugroup", 12: "g", 11: "t"},
    "resinfo": {11: "rcpFloat", 12: "uint"},
    "sampleinfo": {11: "uint"},
    **{
        f"dcl_uav_{kind}": {COHERENT: "glc", ORDERED: "rov", 23: "opc"}
        for kind in ("typed", "raw", "structured")
    },
}
