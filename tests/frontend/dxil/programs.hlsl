// Each kernel must give the same results through DXIL as through SPIR-V.
struct Particle { float3 position; uint id; int2 cell; float mass[2]; };
struct Light { float3 direction; float power; float2 falloff; };

cbuffer Settings { float4 tint; uint count; int bias; float2 scale; float weights[3]; bool on; }
cbuffer Matrices { float3x3 by_column; row_major float2x3 by_row; float4x4 chain[2]; }
cbuffer Scene { float ambient; Light lights[2]; }
ConstantBuffer<Light> sun;

RWStructuredBuffer<float4> reals;
RWStructuredBuffer<uint4> words;
RWStructuredBuffer<Particle> particles;
StructuredBuffer<float4> a;
StructuredBuffer<int4> n;
StructuredBuffer<float2x3> frames;
StructuredBuffer<uint> tables[2];
ByteAddressBuffer bytes;
RWByteAddressBuffer totals;
AppendStructuredBuffer<uint> queue;
Buffer<float4> typed;
RWBuffer<uint> tally;
Texture1D<float4> ramp;
Texture2D<float4> picture;
Texture2D<float> depth;
Texture2DArray<float4> layers;
Texture3D<float4> volume;
TextureCube<float4> sky;
RWTexture2D<float4> canvas;
RWTexture2D<uint> marks;
SamplerState smooth;
SamplerComparisonState closer;

groupshared uint tile[64];
groupshared float3 points[8][8];
static const float primes[6] = {2, 3, 5, 7, 11, 13};
static uint memo[4] = {9, 8, 7, 6};

#define IDS uint i : SV_GroupIndex, uint3 id : SV_DispatchThreadID
#define X a[i]
#define Y a[63 - i]
#define N n[i]
#define M n[63 - i]
#define U uint4(N)
#define UV frac(X.xy)

[numthreads(64, 1, 1)] void float_arithmetic(IDS) {
  reals[i] = X * Y - X / (abs(Y) + 1) + mad(X, 2, Y);
}

[numthreads(64, 1, 1)] void roundings(IDS) {
  reals[i] = floor(X) + 3 * ceil(Y) + 7 * trunc(X) + 11 * round(Y) + frac(X);
}

[numthreads(64, 1, 1)] void trigonometry(IDS) {
  reals[i] = float4(sin(X.x), cos(X.y), tan(X.z / 4), atan2(X.w, Y.w));
}

[numthreads(64, 1, 1)] void arcs(IDS) {
  reals[i] = float4(asin(X.x / 4), acos(X.y / 4), atan(X.z), tanh(X.w) + sinh(X.x) - cosh(X.y));
}

[numthreads(64, 1, 1)] void powers(IDS) {
  float4 p = abs(X) + 0.1;
  reals[i] = exp(X) + log(p) + pow(p, Y) + sqrt(p) + rsqrt(p);
}

[numthreads(64, 1, 1)] void blends(IDS) {
  reals[i] =
      lerp(X, Y, saturate(X.w)) + smoothstep(-1, 2, X) + step(X, Y) + clamp(Y, -1, 1) + sign(X);
}

[numthreads(64, 1, 1)] void geometry(IDS) {
  reals[i] =
      float4(cross(X.xyz, Y.xyz) + reflect(X.xyz, normalize(Y.xyz)), dot(X, Y) + length(X.xy));
}

[numthreads(64, 1, 1)] void specials(IDS) {
  float4 v = asfloat(U | (i & 1) * 0x7f800000u);
  words[i] = uint4(isnan(v)) + 2 * uint4(isinf(v));
}

[numthreads(64, 1, 1)] void integer_arithmetic(IDS) {
  words[i] = N * M + N / (abs(M % 100) + 1) + U % 37 + min(N, M) + max(U, uint4(M));
}

[numthreads(64, 1, 1)] void shifts(IDS) {
  words[i] = (N >> (M & 31)) ^ (U >> 7) ^ (U << (i & 15)) ^ ~U;
}

[numthreads(64, 1, 1)] void bit_scans(IDS) {
  words[i] = uint4(countbits(U.x) + reversebits(U.y), firstbitlow(U.y << i / 2),
                   firstbithigh(U.z >> i / 2), firstbithigh(N.w));
}

[numthreads(64, 1, 1)] void conversions(IDS) {
  words[i] = uint4(int4(X * 100)) + uint4(abs(Y) * 9);
  reals[i] = float4(N) * 1e-9 + float4(U) * 1e-9;
}

[numthreads(64, 1, 1)] void half_bits(IDS) {
  words[i] = f32tof16(round(X * 64) / 64);
  reals[i] = f16tof32(U & 0xbfff);
}

[numthreads(64, 1, 1)] void doubles(IDS) {
  double d = double(X.x) * Y.y + double(N.x) / 3;
  uint low, high;
  asuint(d, low, high);
  reals[i] = float(asdouble(low, high) - N.x / 3);
}

[numthreads(64, 1, 1)] void long_integers(IDS) {
  uint64_t p = uint64_t(U.x) * U.y + (uint64_t(U.z) << 20);
  words[i] = uint4(uint(p), uint(p >> 32), uint(p / 1000003), uint(int64_t(p) >> 50));
}

[numthreads(64, 1, 1)] void branches(IDS) {
  if (X.x > 0) {
    if (N.y & 1) return;
    words[i] = 1;
  } else if (any(Y > 2))
    words[i] = 2;
  else
    words[i] = all(Y < 1);
}

[numthreads(64, 1, 1)] void loops(IDS) {
  uint total = 0;
  for (uint k = 0; k < i; k++) {
    if (k % 3 == 1) continue;
    total += n[k].x;
    if (total % 11 == 0) break;
  }
  words[i] = total;
}

[numthreads(64, 1, 1)] void cases(IDS) {
  switch (U.x % 7) {
  case 0:
  case 3:
    words[i] = M;
    break;
  case 5:
    words[i].y = 4;
    break;
  default:
    words[i].zw = i;
    break;
  }
}

[numthreads(64, 1, 1)] void local_array(IDS) {
  float v[9];
  for (int k = 0; k < 9; k++)
    v[k] = a[k].x;
  v[i % 9] *= 2;
  reals[i] = v[U.x % 9] + X[i & 3];
}

[numthreads(64, 1, 1)] void statics(IDS) {
  memo[i & 3] += i;
  words[i] = memo[U.x & 3];
  reals[i] = primes[i % 6];
}

[numthreads(64, 1, 1)] void constants(IDS) {
  reals[i] = tint * weights[i % 3] + scale.y * count + (on ? bias : 0);
}

[numthreads(64, 1, 1)] void matrices(IDS) {
  reals[i] = float4(mul(by_column, X.xyz) + mul(X.xy, by_row), 1) + mul(chain[i & 1], Y);
}

[numthreads(64, 1, 1)] void nested_constants(IDS) {
  Light l = lights[i & 1];
  reals[i] = float4(l.direction + sun.direction, l.falloff.y * sun.power) + ambient;
}

[numthreads(64, 1, 1)] void structures(IDS) {
  Particle p = particles[i];
  p.position += p.mass[i & 1];
  p.cell = p.cell.yx - int(p.id);
  particles[i] = p;
}

[numthreads(64, 1, 1)] void matrix_buffer(IDS) {
  reals[i] = mul(frames[i & 3], X.xyz).xyxy;
}

[numthreads(64, 1, 1)] void buffer_array(IDS) {
  words[i] = tables[NonUniformResourceIndex(i & 1)][i];
}

[numthreads(64, 1, 1)] void raw_buffers(IDS) {
  totals.Store2(8 * i, bytes.Load3(4 * i).zx + bytes.Load(12));
}

[numthreads(64, 1, 1)] void buffer_sizes(IDS) {
  uint4 s;
  particles.GetDimensions(s.x, s.y);
  bytes.GetDimensions(s.z);
  typed.GetDimensions(s.w);
  words[i] = s;
}

[numthreads(64, 1, 1)] void buffer_atomics(IDS) {
  uint old;
  totals.InterlockedAdd(0, i, old);
  totals.InterlockedXor(4, U.x, old);
  InterlockedMin(particles[1].cell.x, N.y);
  InterlockedMax(words[2].w, U.z);
}

[numthreads(64, 1, 1)] void exchanges(IDS) {
  uint was;
  InterlockedCompareExchange(words[i].x, i & 1, 77, was);
  InterlockedExchange(words[i].y, was + 1, was);
}

[numthreads(64, 1, 1)] void appending(IDS) {
  if (N.x > 0) queue.Append(5);
}

[numthreads(64, 1, 1)] void typed_buffers(IDS) {
  reals[i] = typed[63 - i];
  InterlockedAdd(tally[i & 7], i);
  tally[8 + i] = U.x;
}

[numthreads(8, 8, 1)] void texel_access(IDS) {
  canvas[id.xy] += picture[id.yx] + picture.Load(int3(id.xy / 2, 0), int2(1, 2)) +
                   volume[uint3(id.xy, 1)] + layers[uint3(id.yx, 2)] + ramp[id.x];
}

[numthreads(8, 8, 1)] void image_atomics(IDS) {
  InterlockedOr(marks[id.xy / 2], 1u << (i & 31));
}

[numthreads(64, 1, 1)] void sampling(IDS) {
  reals[i] = picture.SampleLevel(smooth, UV, 0, int2(-1, 2)) +
             picture.SampleGrad(smooth, UV, Y.xy, Y.zw) + ramp.SampleLevel(smooth, UV.x, 0);
}

[numthreads(64, 1, 1)] void sampling_shapes(IDS) {
  reals[i] = layers.SampleLevel(smooth, float3(UV, i % 3), 0) +
             volume.SampleLevel(smooth, frac(X.xyz), 0) + sky.SampleLevel(smooth, Y.xyz, 0);
}

[numthreads(64, 1, 1)] void gathers(IDS) {
  reals[i] = picture.GatherGreen(smooth, UV) + picture.GatherAlpha(smooth, UV, int2(1, 0));
}

[numthreads(64, 1, 1)] void depth_tests(IDS) {
  reals[i] = depth.SampleCmpLevelZero(closer, UV, frac(Y.x)) + depth.GatherCmp(closer, UV, 0.5);
}

[numthreads(64, 1, 1)] void image_sizes(IDS) {
  uint4 s, t;
  layers.GetDimensions(0, s.x, s.y, s.z, s.w);
  volume.GetDimensions(t.x, t.y, t.z);
  canvas.GetDimensions(t.w, t.y);
  words[i] = 100 * s + t;
}

[numthreads(64, 1, 1)] void shared_scan(IDS) {
  tile[i] = U.x;
  for (uint step = 1; step < 64; step *= 2) {
    GroupMemoryBarrierWithGroupSync();
    uint add = tile[max(i, step) - step] * (i >= step);
    GroupMemoryBarrierWithGroupSync();
    tile[i] += add;
  }
  words[i] = tile[i];
}

[numthreads(8, 8, 1)] void shared_transpose(IDS) {
  points[id.y][id.x] = X.xyz;
  GroupMemoryBarrierWithGroupSync();
  reals[i].xyz = points[id.x][id.y];
}

[numthreads(64, 1, 1)] void shared_atomics(IDS) {
  tile[i] = 0;
  AllMemoryBarrierWithGroupSync();
  InterlockedAdd(tile[U.x & 7], i);
  GroupMemoryBarrierWithGroupSync();
  words[i] = tile[i];
}

[numthreads(4, 4, 4)] void thread_ids(IDS, uint3 group : SV_GroupID, uint3 inner : SV_GroupThreadID) {
  words[i] = uint4(id + 10 * inner + 100 * group, i);
}

[numthreads(64, 1, 1)] void wave_votes(IDS) {
  if (i % 5)
    words[i] = WaveActiveBallot(X.x > 0) +
               uint4(0, WaveActiveAnyTrue(i == 9) + 2 * WaveActiveAllTrue(i > 3),
                     WaveActiveCountBits(N.x < 0) + 64 * WavePrefixCountBits(N.y < 0),
                     WaveIsFirstLane() + 2 * WaveActiveAllEqual(i / 40));
}

[numthreads(64, 1, 1)] void wave_folds(IDS) {
  words[i] =
      uint4(WaveActiveMin(N.x), WaveActiveMax(U.y), WavePrefixSum(U.z), WaveActiveBitXor(U.w));
  reals[i] = WaveActiveSum(X);
}

[numthreads(64, 1, 1)] void wave_moves(IDS) {
  words[i] = uint4(WaveReadLaneAt(U.x, WaveGetLaneCount() - 1 - WaveGetLaneIndex()),
                   WaveReadLaneFirst(U.y), QuadReadAcrossDiagonal(U.z) + QuadReadAcrossY(U.x),
                   QuadReadLaneAt(U.w, 2));
}

[numthreads(64, 1, 1)] void wave_op_before_break(IDS) {
  uint key = U.x % 5;
  for (;;) {
    if (key == WaveReadLaneFirst(key)) {
      words[i] = WaveActiveSum(i);
      break;
    }
  }
}
