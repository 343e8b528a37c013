// Halves an HDR image with one bilinear sample a pixel, then maps it to sRGB.

Texture2D<float4> hdr;
SamplerState bilinear;
RWTexture2D<float4> ldr;

cbuffer Camera
{
    float exposure;
};

float3 encodeSrgb(float3 colour)
{
    return select(colour < 0.0031308, 12.92 * colour, 1.055 * pow(colour, 1 / 2.4) - 0.055);
}

[numthreads(8, 8, 1)]
void main(uint3 id : SV_DispatchThreadID)
{
    float2 size;
    ldr.GetDimensions(size.x, size.y);
    float3 colour = hdr.SampleLevel(bilinear, (id.xy + 0.5) / size, 0).rgb * exp2(exposure);
    float luminance = dot(colour, float3(0.2126, 0.7152, 0.0722));
    ldr[id.xy] = float4(encodeSrgb(saturate(colour / (1 + luminance))), 1);
}
