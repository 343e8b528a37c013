// slow.hlsl after docs/guide.md: the same result for any map of at least 2x2 cells.

#define KINDS 48

cbuffer Map { uint width; uint height; };
StructuredBuffer<uint> terrain;
RWStructuredBuffer<uint> smoothed;

// A count fits in a byte. The thread is the last index, so that neighbours use different banks.
groupshared uint votes[KINDS / 4][64];

// `at` is less than one size out of range.
uint wrap(int at, int size)
{
    return at < 0 ? at + size : at >= size ? at - size : at;
}

[numthreads(32, 2, 1)]
void main(uint2 cell : SV_DispatchThreadID, uint thread : SV_GroupIndex)
{
    if (cell.x >= width || cell.y >= height)
        return;
    for (uint word = 0; word < KINDS / 4; word++)
        votes[word][thread] = 0;

    uint best = 0, mostVotes = 0;
    for (int dy = -2; dy <= 2; dy++) {
        for (int dx = -2; dx <= 2; dx++) {
            uint kind = terrain[wrap(cell.y + dy, height) * width + wrap(cell.x + dx, width)];
            uint shift = kind % 4 * 8, before;
            InterlockedAdd(votes[kind / 4][thread], 1u << shift, before);
            uint count = (before >> shift & 0xff) + 1;
            if (count > mostVotes) {
                mostVotes = count;
                best = kind;
            }
        }
    }
    smoothed[cell.y * width + cell.x] = best;
}
