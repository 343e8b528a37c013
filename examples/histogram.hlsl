// Counts the bytes of a buffer. Each workgroup counts in shared memory, then adds its bins in.

#define BINS 256

ByteAddressBuffer bytes;
RWStructuredBuffer<uint> histogram;

groupshared uint bins[BINS];

[numthreads(BINS, 1, 1)]
void main(uint3 id : SV_DispatchThreadID, uint local : SV_GroupIndex)
{
    bins[local] = 0;
    GroupMemoryBarrierWithGroupSync();

    uint size;
    bytes.GetDimensions(size);
    if (id.x * 16 < size)
    {
        uint4 words = bytes.Load4(id.x * 16);
        for (uint i = 0; i < 16; i++)
            InterlockedAdd(bins[words[i / 4] >> (i % 4 * 8) & 0xFF], 1);
    }
    GroupMemoryBarrierWithGroupSync();

    if (bins[local] != 0)
        InterlockedAdd(histogram[local], bins[local]);
}
