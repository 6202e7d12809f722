// What CUDA gives a kernel, for g++. No standard header is included, so that a kernel builds quickly.
#define __device__
#define __global__
#define __shared__  // `shared_pool` belongs to the scheduler, and blocks run one at a time
#define __launch_bounds__(threads)

struct Dim { unsigned x, y; };
struct Geometry { Dim thread_index, block_index, block_size, grid_size; };
enum AccessKind { READ, WRITE, RELAXED_READ, RELAXED_WRITE, ATOMIC };
extern "C" {
extern Geometry sim_geometry;
[[noreturn]] void sim_fail(const char* format, ...);
void sim_yield();
void sim_begin_item();
void sim_record_access(const void* address, unsigned size, AccessKind kind);
void sim_sync_warp(unsigned mask);
void sim_sync_block();
const unsigned long long* sim_exchange(unsigned mask, unsigned long long value);
double sqrt(double), log(double), exp(double), fabs(double);
}
#define threadIdx sim_geometry.thread_index
#define blockIdx sim_geometry.block_index
#define blockDim sim_geometry.block_size
#define gridDim sim_geometry.grid_size

#ifndef SIM_RUNTIME
// g++'s -fsanitize checks call these; defining them here keeps the test process alive.
#define SIM_HANDLER(name, message) \
  extern "C" __attribute__((visibility("hidden"))) void __ubsan_handle_##name(void*, void*, void*) { sim_fail(message); }
SIM_HANDLER(add_overflow, "signed overflow in +")
SIM_HANDLER(sub_overflow, "signed overflow in -")
SIM_HANDLER(mul_overflow, "signed overflow in *")
SIM_HANDLER(divrem_overflow, "signed overflow or zero divisor in /")
SIM_HANDLER(shift_out_of_bounds, "shift out of range")
extern "C" __attribute__((visibility("hidden"))) void __ubsan_handle_negate_overflow(void*, void*) {
  sim_fail("signed overflow in negation");
}
extern "C" __attribute__((visibility("hidden"))) void __ubsan_handle_float_cast_overflow(void*, void*) {
  sim_fail("overflow in a cast from float");
}

#define GM_CHECK_INDEX(index, size) \
  if ((index) < 0 || (index) >= (size)) sim_fail("index %lld is out of bounds for size %lld", index, size)

// g++'s -fsanitize=thread reports each load and store to the race detector, except in these functions.
#define UNTRACKED __attribute__((no_sanitize_thread, noinline))
#define GM_BEGIN_ITEM() sim_begin_item()
#define GM_RELAXED UNTRACKED
#define GM_ON_RELAXED(address, is_write) \
  sim_record_access(address, sizeof *(address), is_write ? RELAXED_WRITE : RELAXED_READ)

inline void __syncwarp(unsigned mask) { sim_sync_warp(mask); }
inline void __syncthreads() { sim_sync_block(); }
inline void __threadfence() {}
template <class T> UNTRACKED T __shfl_xor_sync(unsigned mask, T value, int distance) {
  unsigned source_lane = (threadIdx.y * blockDim.x + threadIdx.x) % 32 ^ distance;
  if (!(mask >> source_lane & 1)) sim_fail("a shuffle reads a lane outside its mask");
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  __builtin_memcpy(&value, sim_exchange(mask, bits) + source_lane, sizeof value);
  return value;
}
UNTRACKED inline unsigned __ballot_sync(unsigned mask, bool vote) {
  const unsigned long long* values = sim_exchange(mask, vote);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; lane++) votes |= (values[lane] & 1) << lane;
  return votes & mask;
}
struct int4 { int x, y, z, w; };
UNTRACKED inline int4 __ldcs(const int4* address) {
  if ((unsigned long)address % sizeof(int4)) sim_fail("a 16-byte load is misaligned");
  sim_record_access(address, sizeof(int), READ);
  return *address;
}

// Other threads run just before each atomic, which varies the order in which atomics take effect.
#define SIM_ATOMIC(name, updated, ...) \
  template <class T> UNTRACKED T name(T* address, __VA_ARGS__) { \
    sim_yield(); \
    sim_record_access(address, sizeof(T), ATOMIC); \
    T old = *address; \
    *address = updated; \
    return old; \
  }
SIM_ATOMIC(atomicAdd, old + value, T value)
SIM_ATOMIC(atomicOr, old | value, T value)
SIM_ATOMIC(atomicExch, value, T value)
SIM_ATOMIC(atomicMin, value < old ? value : old, T value)
SIM_ATOMIC(atomicMax, value > old ? value : old, T value)
SIM_ATOMIC(atomicCAS, old == expected ? value : old, T expected, T value)

inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
template <class T> bool isnan(T x) { return x != x; }
template <class T> T min(T a, T b) { return b < a ? b : a; }
template <class T> T max(T a, T b) { return a < b ? b : a; }

template <unsigned long... I> struct Indices {};
template <class... A, unsigned long... I> UNTRACKED void sim_call(void (*entry)(A...), void** args, Indices<I...>) {
  entry(*(A*)args[I]...);
}
template <class... A> void sim_call(void (*entry)(A...), void** args) {
  sim_call(entry, args, Indices<__integer_pack(sizeof...(A))...>());
}
template <class... A> const int* sim_sizes(void (*)(A...)) {
  static const int sizes[] = {sizeof(A)..., 0};
  return sizes;
}
#endif
