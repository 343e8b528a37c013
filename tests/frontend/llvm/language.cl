// Exercises the language. It is also C, given a few definitions: the host's result is expected.
typedef struct { char tag; long big; short pair[3]; float real; } Record;
typedef struct { int words[100]; } Large;
typedef union { float real; uint bits; uchar bytes[4]; } Pun;

constant int primes[] = {2, 3, 5, 7, 11, 13};
constant Record records[2] = {{1, -5000000000L, {1, 2, 3}, 0.5f}, {-2, 7, {4, 5, 6}, -1.25f}};
constant int *constant starts[] = {primes + 4, primes, primes + 1};

__attribute__((noinline)) Record blend(Record a, Record b, int which) {
  a.pair[which % 3] += b.pair[(which + 1) % 3];
  a.big ^= b.big;
  a.real *= b.real;
  return a;
}

__attribute__((noinline)) Large scramble(Large in, uint seed) {
  in.words[seed % 100] = seed;
  return in;
}

int classify(uint x) {
  switch (x % 16) {
    case 0: case 1: case 2: case 9: return 4;
    case 3: x += 7;
    case 4: return x & 63;
    case 12: break;
    default: return -1;
  }
  return 99;
}

uint irreducible(uint x) {
  uint total = 0, steps = x % 5;
  if (x & 8) goto second;
first:
  total = total * 3 + 1;
second:
  total ^= x >> steps;
  if (steps--) goto first;
  return total;
}

kernel void language(global long *out, global const uint *in, Record given, local uint *tile) {
  size_t id = get_global_id(0);
  uint x = in[id];
  global long *next = out + 12 * id;
  Record mixed = blend(records[x & 1], given, x >> 4);
  *next++ = mixed.big + mixed.tag + mixed.pair[0] * mixed.pair[1] - mixed.pair[2];
  *next++ = (long)(mixed.real * 64) + starts[x % 3][x >> 31];
  *next++ = classify(x);
  *next++ = irreducible(x);

  Pun pun = {.real = (float)(x >> 9)};
  pun.bytes[x % 3] ^= 0x5a;
  *next++ = pun.bits;

  Large large = {{0}};
  large.words[(x >> 3) % 100] = 5;
  Large other = scramble(large, x);
  *next++ = other.words[x % 100] + 2L * other.words[(x >> 3) % 100] + large.words[x % 100];

  int a = 1, b = 2;
  private int *chosen[3] = {&a, 0, &b};
  private int *pointer = chosen[x % 3];
  if (pointer) *pointer += 10;
  *next++ = a * 100 + b;

  tile[id] = x;
  local uint *mine = x & 2 ? tile + id : 0;
  *next++ = mine ? *mine + (mine - tile) : 1;

  ulong sum = 0;
  for (ulong i = 0; i < (x & 31); i++) sum += i * i;
  *next++ = sum;
  *next++ = x << 24 | (x & 0xff00) << 8 | (x >> 8 & 0xff00) | x >> 24;
  *next++ = (int)x / 7 + (int)x % 13 + (char)x * (ushort)x + (x << 5 | x >> 27);
  *next++ = (long)((double)(int)x / 3.0) + ((int)x > given.tag) - ((int)x < given.tag);
}
