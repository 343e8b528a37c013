#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_shader_subgroup_arithmetic : require
// The softmax of each row of a half-precision matrix. A wave takes a row at a time.

layout(local_size_x = 128) in;

layout(binding = 0) readonly buffer Logits { float16_t logits[]; };
layout(binding = 1) writeonly buffer Weights { float16_t weights[]; };
layout(push_constant) uniform Shape {
    uint rows;
    uint columns;
};

void softmax(uint start)
{
    // The running sum is rescaled whenever the running maximum grows.
    float highest = -65504, sum = 0;
    for (uint i = gl_SubgroupInvocationID; i < columns; i += gl_SubgroupSize) {
        float logit = float(logits[start + i]), next = max(highest, logit);
        sum = sum * exp(highest - next) + exp(logit - next);
        highest = next;
    }
    float top = subgroupMax(highest);
    float total = subgroupAdd(sum * exp(highest - top));

    for (uint i = gl_SubgroupInvocationID; i < columns; i += gl_SubgroupSize)
        weights[start + i] = float16_t(exp(float(logits[start + i]) - top) / total);
}

void main()
{
    uint first = gl_WorkGroupID.x * gl_NumSubgroups + gl_SubgroupID;
    for (uint row = first; row < rows; row += gl_NumWorkGroups.x * gl_NumSubgroups)
        softmax(row * columns);
}
