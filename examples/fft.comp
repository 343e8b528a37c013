#version 450
// A 128-point Fourier transform a workgroup, in place.

const uint STAGES = 7, POINTS = 1 << STAGES;

layout(local_size_x = POINTS / 2) in;

layout(binding = 0) buffer Signal { vec2 signal[]; };

shared vec2 points[POINTS];

vec2 rotate(vec2 point, float angle)
{
    float c = cos(angle), s = sin(angle);
    return mat2(c, s, -s, c) * point;
}

void main()
{
    uint lane = gl_LocalInvocationID.x, start = gl_WorkGroupID.x * POINTS;
    for (uint i = lane; i < POINTS; i += POINTS / 2)
        points[bitfieldReverse(i) >> (32 - STAGES)] = signal[start + i];

    for (uint span = 1; span < POINTS; span *= 2) {
        barrier();
        uint k = lane & (span - 1), low = 2 * lane - k;
        vec2 even = points[low], odd = rotate(points[low + span], radians(-180) * k / span);
        points[low] = even + odd;
        points[low + span] = even - odd;
    }
    barrier();

    for (uint i = lane; i < POINTS; i += POINTS / 2)
        signal[start + i] = points[i];
}
