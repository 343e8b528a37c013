#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// An inclusive prefix sum of each workgroup's part of an array, for waves of 32 or 64 lanes.

layout(local_size_x = 256) in;

layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) writeonly buffer Sums { uint sums[]; };

shared uint totals[gl_WorkGroupSize.x / 32];

void main()
{
    uint sum = subgroupInclusiveAdd(values[gl_GlobalInvocationID.x]);
    if (gl_SubgroupInvocationID == gl_SubgroupSize - 1)
        totals[gl_SubgroupID] = sum;
    barrier();

    uint earlier = gl_SubgroupInvocationID < gl_SubgroupID ? totals[gl_SubgroupInvocationID] : 0;
    sums[gl_GlobalInvocationID.x] = sum + subgroupAdd(earlier);
}
