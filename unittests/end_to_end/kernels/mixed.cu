// Compiled as CUDA and as HIP, with no headers. Each kernel depends on something that a compiler
// could get wrong: a layout, a mode, a vectoriser or a rounding.
#define KERNEL extern "C" __attribute__((global)) void
#define SHARED __attribute__((address_space(3)))

struct Row {
  SHARED float *a, *b;
  float* out;
};

KERNEL layout(Row* rows, int i) { *rows[i].out = 1; }

KERNEL pairs(_Float16* __restrict out, const _Float16* __restrict in) {
  auto* from = static_cast<const _Float16*>(__builtin_assume_aligned(in, 4));
  auto* to = static_cast<_Float16*>(__builtin_assume_aligned(out, 4));
  to[0] = from[0] * from[2];
  to[1] = from[1] * from[3];
}

KERNEL loop(short* __restrict out, const short* __restrict in, int n) {
  for (int i = 0; i < n; ++i) out[i] = in[i] + 3;
}

KERNEL rounding(float* p, double* q) {
  p[0] = p[1] * p[2] + p[3];
  p[4] = p[5] / p[6];
  p[7] = __builtin_sqrtf(p[8]);
  q[0] = q[1] * q[2] + q[3] / q[4];
}

__attribute__((device, noinline)) static int Exchange(int* p) {
  return __scoped_atomic_exchange_n(p, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
}

KERNEL ordering(int* p) {
  __attribute__((shared)) static int tile[64];
  tile[p[1] & 63] = Exchange(p);
  __scoped_atomic_thread_fence(__ATOMIC_SEQ_CST, __MEMORY_SCOPE_WRKGRP);
  p[2] = tile[p[3] & 63];
}
