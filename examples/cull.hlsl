// Appends the index of each bounding sphere that reaches into a view frustum.

struct Sphere
{
    float3 centre;
    float radius;
};

StructuredBuffer<Sphere> spheres;
AppendStructuredBuffer<uint> visible;

cbuffer View
{
    float4x4 worldToView;
    float4 planes[6];  // In view space, facing inward.
    uint count;
};

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    if (id.x >= count)
        return;
    Sphere sphere = spheres[id.x];
    float4 centre = mul(worldToView, float4(sphere.centre, 1));
    for (uint i = 0; i < 6; i++)
    {
        if (dot(planes[i], centre) < -sphere.radius)
            return;
    }
    visible.Append(id.x);
}
