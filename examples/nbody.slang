// The pull of every body on every other, a tile of bodies at a time through shared memory.

static const uint TILE = 64;

struct Body
{
    float3 position;
    float mass;

    float3 pullAt(float3 point, float softening)
    {
        let offset = position - point;
        let closeness = rsqrt(dot(offset, offset) + softening * softening);
        return offset * (mass * closeness * closeness * closeness);
    }
};

groupshared Body tile[TILE];

// Reading past the end of `bodies` gives zeros: a body with no mass.
[shader("compute")]
[numthreads(TILE, 1, 1)]
void accelerate(
    uint id : SV_DispatchThreadID,
    uint local : SV_GroupIndex,
    uniform StructuredBuffer<Body> bodies,
    uniform RWStructuredBuffer<float4> accelerations,
    uniform uint count,
    uniform float softening)
{
    let position = bodies[id].position;
    var total = float3(0);
    for (uint start = 0; start < count; start += TILE)
    {
        tile[local] = bodies[start + local];
        GroupMemoryBarrierWithGroupSync();
        for (uint i = 0; i < TILE; i++)
            total += tile[i].pullAt(position, softening);
        GroupMemoryBarrierWithGroupSync();
    }
    if (id < count)
        accelerations[id] = float4(total, 0);
}
