// Replaces each cell of a map that wraps around with the commonest terrain in the 5x5 cells about
// it. docs/guide.md finds out why this is slow, and fast.hlsl is the result.

#define KINDS 48

cbuffer Map { uint width; uint height; };
StructuredBuffer<uint> terrain;
RWStructuredBuffer<uint> smoothed;

[numthreads(32, 2, 1)]
void main(uint2 cell : SV_DispatchThreadID)
{
    if (cell.x >= width || cell.y >= height)
        return;
    uint votes[KINDS];
    for (uint kind = 0; kind < KINDS; kind++)
        votes[kind] = 0;

    uint best = 0, mostVotes = 0;
    for (uint dy = 0; dy < 5; dy++) {
        for (uint dx = 0; dx < 5; dx++) {
            uint x = (cell.x + dx + width - 2) % width;
            uint y = (cell.y + dy + height - 2) % height;
            uint kind = terrain[y * width + x];
            uint count = ++votes[kind];
            if (count > mostVotes) {
                mostVotes = count;
                best = kind;
            }
        }
    }
    smoothed[cell.y * width + cell.x] = best;
}
