// The sum, minimum and maximum of an array, with wave ops and one set of atomics a wave.

StructuredBuffer<int> values;
RWStructuredBuffer<int> result;  // Sum, minimum and maximum, set to their starting values.

cbuffer Parameters
{
    uint count;
    uint threads;
};

[numthreads(128, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    int sum = 0, lowest = 0x7FFFFFFF, highest = -0x7FFFFFFF - 1;
    for (uint i = id.x; i < count; i += threads)
    {
        int value = values[i];
        sum += value;
        lowest = min(lowest, value);
        highest = max(highest, value);
    }
    sum = WaveActiveSum(sum);
    lowest = WaveActiveMin(lowest);
    highest = WaveActiveMax(highest);
    if (WaveIsFirstLane())
    {
        InterlockedAdd(result[0], sum);
        InterlockedMin(result[1], lowest);
        InterlockedMax(result[2], highest);
    }
}
