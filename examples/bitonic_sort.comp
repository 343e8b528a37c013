#version 450
// Sorts each block of 2 * local_size_x keys in shared memory.

layout(local_size_x = 128, local_size_x_id = 0) in;

layout(binding = 0) buffer Keys { float keys[]; };

const uint BLOCK = 2 * gl_WorkGroupSize.x;
shared float block[BLOCK];

void order(uint low, uint high, bool ascending)
{
    float a = block[low], b = block[high];
    if ((a > b) == ascending) {
        block[low] = b;
        block[high] = a;
    }
}

void main()
{
    uint lane = gl_LocalInvocationID.x, start = gl_WorkGroupID.x * BLOCK;
    for (uint i = lane; i < BLOCK; i += gl_WorkGroupSize.x)
        block[i] = keys[start + i];

    for (uint run = 2; run <= BLOCK; run *= 2) {
        for (uint gap = run / 2; gap > 0; gap /= 2) {
            barrier();
            uint low = 2 * lane - (lane & (gap - 1));
            order(low, low + gap, (low & run) == 0);
        }
    }
    barrier();

    for (uint i = lane; i < BLOCK; i += gl_WorkGroupSize.x)
        keys[start + i] = block[i];
}
