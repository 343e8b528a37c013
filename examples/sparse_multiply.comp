#version 450
#extension GL_EXT_buffer_reference : require
// y = A * x for a matrix in compressed sparse rows. It has no descriptors, only addresses.

layout(local_size_x = 64) in;

layout(buffer_reference, buffer_reference_align = 4) buffer Indices { uint at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Reals { float at[]; };

layout(push_constant) uniform Arguments {
    Indices rowStarts;
    Indices columns;
    Reals entries;
    Reals x;
    Reals y;
    uint rows;
};

void main()
{
    uint row = gl_GlobalInvocationID.x;
    if (row >= rows)
        return;
    float sum = 0;
    for (uint i = rowStarts.at[row], end = rowStarts.at[row + 1]; i < end; i++)
        sum += entries.at[i] * x.at[columns.at[i]];
    y.at[row] = sum;
}
