// c = a * b for row-major matrices of any size, a tile at a time through shared memory.

#ifndef TILE
#define TILE 16
#endif

StructuredBuffer<float> a;
StructuredBuffer<float> b;
RWStructuredBuffer<float> c;

cbuffer Sizes
{
    uint rows;
    uint columns;
    uint depth;
};

groupshared float tileA[TILE][TILE];
groupshared float tileB[TILE][TILE];

[numthreads(TILE, TILE, 1)]
void main(uint3 id : SV_DispatchThreadID, uint3 local : SV_GroupThreadID)
{
    float sum = 0;
    for (uint start = 0; start < depth; start += TILE)
    {
        uint2 k = start + local.xy;
        tileA[local.y][local.x] = id.y < rows && k.x < depth ? a[id.y * depth + k.x] : 0;
        tileB[local.y][local.x] = id.x < columns && k.y < depth ? b[k.y * columns + id.x] : 0;
        GroupMemoryBarrierWithGroupSync();

        [unroll]
        for (uint i = 0; i < TILE; i++)
            sum += tileA[local.y][i] * tileB[i][local.x];
        GroupMemoryBarrierWithGroupSync();
    }
    if (id.y < rows && id.x < columns)
        c[id.y * columns + id.x] = sum;
}
