// y = a * x + y, the smallest useful kernel.

StructuredBuffer<float> x;
RWStructuredBuffer<float> y;

cbuffer Parameters
{
    float a;
    uint n;
};

[numthreads(64, 1, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    if (id.x < n)
        y[id.x] = a * x[id.x] + y[id.x];
}
