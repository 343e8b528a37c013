"""The names of SPIR-V's opcodes, without their "Op"."""

# Names count up from the number before them; a dash marks a gap.
_RUNS = """
0 Nop Undef SourceContinued Source SourceExtension Name MemberName String Line - Extension
    ExtInstImport ExtInst - MemoryModel EntryPoint ExecutionMode Capability - TypeVoid TypeBool
    TypeInt TypeFloat TypeVector TypeMatrix TypeImage TypeSampler TypeSampledImage TypeArray
    TypeRuntimeArray TypeStruct TypeOpaque TypePointer TypeFunction TypeEvent TypeDeviceEvent
    TypeReserveId TypeQueue TypePipe TypeForwardPointer - ConstantTrue ConstantFalse Constant
    ConstantComposite ConstantSampler ConstantNull - SpecConstantTrue SpecConstantFalse SpecConstant
    SpecConstantComposite SpecConstantOp - Function FunctionParameter FunctionEnd FunctionCall -
    Variable ImageTexelPointer Load Store CopyMemory CopyMemorySized AccessChain InBoundsAccessChain
    PtrAccessChain ArrayLength GenericPtrMemSemantics InBoundsPtrAccessChain Decorate MemberDecorate
    DecorationGroup GroupDecorate GroupMemberDecorate - VectorExtractDynamic VectorInsertDynamic
    VectorShuffle CompositeConstruct CompositeExtract CompositeInsert CopyObject Transpose -
    SampledImage ImageSampleImplicitLod ImageSampleExplicitLod ImageSampleDrefImplicitLod
    ImageSampleDrefExplicitLod ImageSampleProjImplicitLod ImageSampleProjExplicitLod
    ImageSampleProjDrefImplicitLod ImageSampleProjDrefExplicitLod ImageFetch ImageGather
    ImageDrefGather ImageRead ImageWrite Image ImageQueryFormat ImageQueryOrder ImageQuerySizeLod
    ImageQuerySize ImageQueryLod ImageQueryLevels ImageQuerySamples - ConvertFToU ConvertFToS
    ConvertSToF ConvertUToF UConvert SConvert FConvert QuantizeToF16 ConvertPtrToU SatConvertSToU
    SatConvertUToS ConvertUToPtr PtrCastToGeneric GenericCastToPtr GenericCastToPtrExplicit Bitcast
    - SNegate FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SRem SMod FRem FMod
    VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix
    OuterProduct Dot IAddCarry ISubBorrow UMulExtended SMulExtended - Any All IsNan IsInf IsFinite
    IsNormal SignBitSet LessOrGreater Ordered Unordered LogicalEqual LogicalNotEqual LogicalOr
    LogicalAnd LogicalNot Select IEqual INotEqual UGreaterThan SGreaterThan UGreaterThanEqual
    SGreaterThanEqual ULessThan SLessThan ULessThanEqual SLessThanEqual FOrdEqual FUnordEqual
    FOrdNotEqual FUnordNotEqual FOrdLessThan FUnordLessThan FOrdGreaterThan FUnordGreaterThan
    FOrdLessThanEqual FUnordLessThanEqual FOrdGreaterThanEqual FUnordGreaterThanEqual
194 ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd Not
    BitFieldInsert BitFieldSExtract BitFieldUExtract BitReverse BitCount - DPdx DPdy Fwidth DPdxFine
    DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse
218 EmitVertex EndPrimitive EmitStreamVertex EndStreamPrimitive
224 ControlBarrier MemoryBarrier - AtomicLoad AtomicStore AtomicExchange AtomicCompareExchange
    AtomicCompareExchangeWeak AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin
    AtomicUMin AtomicSMax AtomicUMax AtomicAnd AtomicOr AtomicXor
245 Phi LoopMerge SelectionMerge Label Branch BranchConditional Switch Kill Return ReturnValue
    Unreachable LifetimeStart LifetimeStop - GroupAsyncCopy GroupWaitEvents GroupAll GroupAny
    GroupBroadcast GroupIAdd GroupFAdd GroupFMin GroupUMin GroupSMin GroupFMax GroupUMax GroupSMax
274 ReadPipe WritePipe ReservedReadPipe ReservedWritePipe ReserveReadPipePackets
    ReserveWritePipePackets CommitReadPipe CommitWritePipe IsValidReserveId GetNumPipePackets
    GetMaxPipePackets GroupReserveReadPipePackets GroupReserveWritePipePackets GroupCommitReadPipe
    GroupCommitWritePipe
291 EnqueueMarker EnqueueKernel GetKernelNDrangeSubGroupCount GetKernelNDrangeMaxSubGroupSize
    GetKernelWorkGroupSize GetKernelPreferredWorkGroupSizeMultiple RetainEvent ReleaseEvent
    CreateUserEvent IsValidEvent SetUserEventStatus CaptureEventProfilingInfo GetDefaultQueue
    BuildNDRange ImageSparseSampleImplicitLod ImageSparseSampleExplicitLod
    ImageSparseSampleDrefImplicitLod ImageSparseSampleDrefExplicitLod
    ImageSparseSampleProjImplicitLod ImageSparseSampleProjExplicitLod
    ImageSparseSampleProjDrefImplicitLod ImageSparseSampleProjDrefExplicitLod ImageSparseFetch
    ImageSparseGather ImageSparseDrefGather ImageSparseTexelsResident NoLine AtomicFlagTestAndSet
    AtomicFlagClear ImageSparseRead SizeOf TypePipeStorage ConstantPipeStorage
    CreatePipeFromPipeStorage GetKernelLocalSizeForSubgroupCount GetKernelMaxNumSubgroups
    TypeNamedBarrier NamedBarrierInitialize MemoryNamedBarrier ModuleProcessed ExecutionModeId
    DecorateId GroupNonUniformElect GroupNonUniformAll GroupNonUniformAny GroupNonUniformAllEqual
    GroupNonUniformBroadcast GroupNonUniformBroadcastFirst GroupNonUniformBallot
    GroupNonUniformInverseBallot GroupNonUniformBallotBitExtract GroupNonUniformBallotBitCount
    GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB GroupNonUniformShuffle
    GroupNonUniformShuffleXor GroupNonUniformShuffleUp GroupNonUniformShuffleDown
    GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul
    GroupNonUniformSMin GroupNonUniformUMin GroupNonUniformFMin GroupNonUniformSMax
    GroupNonUniformUMax GroupNonUniformFMax GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr
    GroupNonUniformBitwiseXor GroupNonUniformLogicalAnd GroupNonUniformLogicalOr
    GroupNonUniformLogicalXor GroupNonUniformQuadBroadcast GroupNonUniformQuadSwap
400 CopyLogical PtrEqual PtrNotEqual PtrDiff
4416 TerminateInvocation TypeUntypedPointerKHR UntypedVariableKHR
4421 SubgroupBallotKHR SubgroupFirstInvocationKHR
4428 SubgroupAllKHR SubgroupAnyKHR SubgroupAllEqualKHR GroupNonUniformRotateKHR
    SubgroupReadInvocationKHR ExtInstWithForwardRefsKHR
4445 TraceRayKHR ExecuteCallableKHR ConvertUToAccelerationStructureKHR IgnoreIntersectionKHR
    TerminateRayKHR SDot UDot SUDot SDotAccSat UDotAccSat SUDotAccSat TypeCooperativeMatrixKHR
4461 ConstantCompositeReplicateEXT SpecConstantCompositeReplicateEXT CompositeConstructReplicateEXT
4472 TypeRayQueryKHR RayQueryInitializeKHR RayQueryTerminateKHR RayQueryGenerateIntersectionKHR
    RayQueryConfirmIntersectionKHR RayQueryProceedKHR
5000 GroupIAddNonUniformAMD GroupFAddNonUniformAMD GroupFMinNonUniformAMD GroupUMinNonUniformAMD
    GroupSMinNonUniformAMD GroupFMaxNonUniformAMD GroupUMaxNonUniformAMD GroupSMaxNonUniformAMD
5011 FragmentMaskFetchAMD FragmentFetchAMD
5056 ReadClockKHR
5110 GroupNonUniformQuadAllKHR GroupNonUniformQuadAnyKHR
5280 ReorderThreadWithHintNV
5283 ImageSampleFootprintNV
5294 EmitMeshTasksEXT SetMeshOutputsEXT GroupNonUniformPartitionNV
5299 WritePackedPrimitiveIndices4x8NV
5334 ReportIntersectionNV IgnoreIntersectionNV TerminateRayNV TraceNV TraceMotionNV TraceRayMotionNV
    - TypeAccelerationStructureNV
5344 ExecuteCallableNV
5358 TypeCooperativeMatrixNV CooperativeMatrixLoadNV CooperativeMatrixStoreNV
    CooperativeMatrixMulAddNV CooperativeMatrixLengthNV - BeginInvocationInterlockEXT
    EndInvocationInterlockEXT
5380 DemoteToHelperInvocation IsHelperInvocationEXT
5391 ConvertUToImageNV ConvertUToSamplerNV ConvertImageToUNV ConvertSamplerToUNV
    ConvertUToSampledImageNV ConvertSampledImageToUNV SamplerImageAddressingModeNV
5614 AtomicFMinEXT AtomicFMaxEXT
5630 AssumeTrueKHR ExpectKHR DecorateString MemberDecorateString
6035 AtomicFAddEXT
6401 GroupIMulKHR GroupFMulKHR GroupBitwiseAndKHR GroupBitwiseOrKHR GroupBitwiseXorKHR
    GroupLogicalAndKHR GroupLogicalOrKHR GroupLogicalXorKHR
"""


def numbered(runs: str) -> dict[int, str]:
    names = {}
    number = 0
    for word in runs.split():
        if word.isdigit():
            number = int(word)
            continue
        if word != "-":
            names[number] = word
        number += 1
    return names


OPCODE_NAMES = numbered(_RUNS)
