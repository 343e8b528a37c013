// The kernels that benchmarks/emulator.py times, written as one would for a GPU.

#define TILE 16
#define GROUP 256

kernel void saxpy(global float *out, global const float *x, global const float *y) {
    size_t i = get_global_id(0);
    out[i] = 2.5f * x[i] + y[i];
}

kernel void matmul(global float *out, global const float *a, global const float *b, int n) {
    local float as[TILE][TILE], bs[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int first = 0; first < n; first += TILE) {
        as[y][x] = a[row * n + first + x];
        bs[y][x] = b[(first + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++) sum += as[y][k] * bs[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[row * n + column] = sum;
}

kernel void nbody(global float4 *out, global const float4 *bodies, int n) {
    float4 own = bodies[get_global_id(0)];
    float3 pull = 0;
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float3 d = other.xyz - own.xyz;
        float inverse = rsqrt(dot(d, d) + 0.01f);
        pull += d * (other.w * inverse * inverse * inverse);
    }
    out[get_global_id(0)] = (float4)(pull, 0);
}

kernel void mandelbrot(global int *out, int n) {
    int column = get_global_id(0), row = get_global_id(1), turns = 0;
    float cx = 3.0f * column / n - 2.25f, cy = 3.0f * row / n - 1.5f, x = 0, y = 0;
    while (turns < 256 && x * x + y * y < 4) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
        turns++;
    }
    out[row * n + column] = turns;
}

kernel void blur(global float *out, global const float *picture, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += picture[clamp(row + dy, 0, n - 1) * n + clamp(column + dx, 0, n - 1)];
    out[row * n + column] = sum / 25;
}

kernel void scan(global uint *out, global const uint *values) {
    local uint sums[GROUP];
    int i = get_local_id(0);
    sums[i] = values[get_global_id(0)];
    for (int reach = 1; reach < GROUP; reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint before = i >= reach ? sums[i - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[i] += before;
    }
    out[get_global_id(0)] = sums[i];
}

kernel void reduce(global float *out, global const float *values) {
    local float sums[GROUP];
    int i = get_local_id(0);
    sums[i] = values[get_global_id(0)];
    for (int reach = GROUP / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < reach) sums[i] += sums[i + reach];
    }
    if (i == 0) out[get_group_id(0)] = sums[0];
}

kernel void histogram(global uint *out, global const uint *words) {
    local uint bins[GROUP];
    int i = get_local_id(0);
    bins[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 4; k++) {
        uint word = words[(get_group_id(0) * 4 + k) * GROUP + i];
        for (int at = 0; at < 32; at += 8) atomic_inc(&bins[word >> at & 255]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&out[i], bins[i]);
}

kernel void transpose(global float *out, global const float *matrix, int n) {
    local float tile[TILE][TILE + 1];
    int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = matrix[get_global_id(1) * n + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * TILE + y) * n + get_group_id(1) * TILE + x] = tile[x][y];
}

#define MIX(a, b, c, d)                                                                          \
    s[a] += s[b]; s[d] = rotate(s[d] ^ s[a], 16u); s[c] += s[d]; s[b] = rotate(s[b] ^ s[c], 12u); \
    s[a] += s[b]; s[d] = rotate(s[d] ^ s[a], 8u);  s[c] += s[d]; s[b] = rotate(s[b] ^ s[c], 7u);

// ChaCha's twenty rounds, as a hash of one word.
kernel void hash(global uint *out, global const uint *words) {
    uint s[16], digest = 0;
    for (int k = 0; k < 16; k++) s[k] = words[get_global_id(0)] + k * 0x9E3779B9u;
    for (int round = 0; round < 10; round++) {
        MIX(0, 4, 8, 12) MIX(1, 5, 9, 13) MIX(2, 6, 10, 14) MIX(3, 7, 11, 15)
        MIX(0, 5, 10, 15) MIX(1, 6, 11, 12) MIX(2, 7, 8, 13) MIX(3, 4, 9, 14)
    }
    for (int k = 0; k < 16; k++) digest ^= s[k];
    out[get_global_id(0)] = digest;
}

float normal_share(float x) { return 0.5f * erfc(-x * M_SQRT1_2_F); }

kernel void black_scholes(global float *out, global const float *prices, global const float *years) {
    size_t i = get_global_id(0);
    float price = prices[i] + 0.5f, time = years[i] + 0.1f, spread = 0.3f * sqrt(time);
    float d = (log(price) + 0.065f * time) / spread;
    out[i] = price * normal_share(d) - exp(-0.02f * time) * normal_share(d - spread);
}

kernel void collatz(global uint *out) {
    uint steps = 0;
    for (ulong x = get_global_id(0) + 1; x != 1; steps++) x = x & 1 ? 3 * x + 1 : x / 2;
    out[get_global_id(0)] = steps;
}

kernel void sparse_multiply(global float *out, global const int *starts, global const int *columns,
                            global const float *entries, global const float *x) {
    size_t row = get_global_id(0);
    float sum = 0;
    for (int at = starts[row]; at < starts[row + 1]; at++) sum += entries[at] * x[columns[at]];
    out[row] = sum;
}

kernel void raymarch(global float *out, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    float3 ray = normalize((float3)(column - 0.5f * n, row - 0.5f * n, n));
    float travelled = 0;
    for (int step = 0; step < 96 && travelled < 30; step++) {
        float3 p = ray * travelled;
        float gap = p.y < -1 ? p.y + 1.5f : length(p - 2 * floor(p / 2) - 1) - 0.4f;
        if (gap < 0.001f) break;
        travelled += gap;
    }
    out[row * n + column] = travelled;
}
