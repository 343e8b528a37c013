// A 5x5 binomial blur in two passes over a tile in shared memory. Edge texels repeat.

#define TILE 8
#define RADIUS 2
#define APRON (TILE + 2 * RADIUS)

Texture2D<float4> src;
RWTexture2D<float4> dst;

static const float weights[2 * RADIUS + 1] = { 0.0625, 0.25, 0.375, 0.25, 0.0625 };

groupshared float4 blurredRows[APRON][TILE];

[numthreads(TILE, TILE, 1)]
void main(uint3 id : SV_DispatchThreadID, uint3 local : SV_GroupThreadID, uint3 group : SV_GroupID)
{
    uint2 size;
    src.GetDimensions(size.x, size.y);

    for (uint row = local.y; row < APRON; row += TILE)
    {
        float4 sum = 0;
        for (int i = 0; i <= 2 * RADIUS; i++)
        {
            int2 at = int2(id.x + i, group.y * TILE + row) - RADIUS;
            sum += weights[i] * src[clamp(at, 0, int2(size) - 1)];
        }
        blurredRows[row][local.x] = sum;
    }
    GroupMemoryBarrierWithGroupSync();

    float4 total = 0;
    for (int j = 0; j <= 2 * RADIUS; j++)
        total += weights[j] * blurredRows[local.y + j][local.x];
    if (all(id.xy < size))
        dst[id.xy] = total;
}
