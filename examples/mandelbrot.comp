#version 450
// How many steps each point takes to escape. Lanes leave the loop at different times.

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, r32ui) uniform writeonly uimage2D steps;
layout(push_constant) uniform View {
    vec2 corner;
    float pixel;
    uint limit;
};

void main()
{
    vec2 c = corner + pixel * vec2(gl_GlobalInvocationID.xy), z = vec2(0);
    uint count = 0;
    for (; count < limit && dot(z, z) <= 4; count++)
        z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    imageStore(steps, ivec2(gl_GlobalInvocationID.xy), uvec4(count));
}
