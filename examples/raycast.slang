// The distance from a camera at the origin to the nearest of some spheres and a floor.

static const float FAR = 100;

interface IShape
{
    float distanceAlong(float3 direction);
}

struct Sphere : IShape
{
    float3 centre;
    float radius;

    float distanceAlong(float3 direction)
    {
        let nearest = dot(centre, direction);
        let inside = radius * radius - (dot(centre, centre) - nearest * nearest);
        if (inside < 0 || nearest < 0)
            return FAR;
        return nearest - sqrt(inside);
    }
};

struct Floor : IShape
{
    float height;

    float distanceAlong(float3 direction)
    {
        return direction.y < 0 ? height / direction.y : FAR;
    }
};

void approach<Shape : IShape>(Shape shape, float3 direction, inout float closest)
{
    closest = min(closest, shape.distanceAlong(direction));
}

StructuredBuffer<Sphere> spheres;
RWTexture2D<float> depth;

[shader("compute")]
[numthreads(8, 8, 1)]
void raycast(uint2 id : SV_DispatchThreadID, uniform float floorHeight)
{
    float2 size;
    depth.GetDimensions(size.x, size.y);
    let direction = normalize(float3((id + 0.5) / size * float2(2, -2) + float2(-1, 1), 1));

    var closest = FAR;
    approach(Floor(floorHeight), direction, closest);
    uint count, stride;
    spheres.GetDimensions(count, stride);
    for (uint i = 0; i < count; i++)
        approach(spheres[i], direction, closest);
    depth[id] = closest;
}
