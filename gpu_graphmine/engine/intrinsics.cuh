// The GPU implementation of the intrinsics, and the few names that CuPy's transpiler assumes.
// It includes no header, so NVRTC needs no CUDA toolkit on disk and compiles a kernel in a moment.

#ifndef GM_CHECK_INDEX  // the simulated device defines these hooks
#define GM_CHECK_INDEX(index, size)
#define GM_BEGIN_ITEM()
#define GM_RELAXED
#define GM_ON_RELAXED(address, is_write)
#endif
#ifndef CUDART_INF
#define CUDART_INF __longlong_as_double(0x7ff0000000000000ll)
#endif

extern __shared__ long long shared_pool[];

namespace gm {
using i64 = long long;
using u64 = unsigned long long;

template <class... T> struct tuple {};
template <class T, class... Rest> struct tuple<T, Rest...> { T first; tuple<Rest...> rest; };
template <class A, class B> using pair = tuple<A, B>;
__device__ inline tuple<> make_tuple() { return {}; }
template <class T, class... Rest> __device__ tuple<T, Rest...> make_tuple(T first, Rest... rest) {
  return {first, make_tuple(rest...)};
}
template <class A, class B> __device__ pair<A, B> make_pair(A a, B b) { return make_tuple(a, b); }
template <int I, class T> __device__ auto get(const T& values) {
  if constexpr (I == 0) return values.first;
  else return get<I - 1>(values.rest);
}

template <class T> struct Span {
  T* data;
  i64 length;
  __device__ const i64* shape() const { return &length; }
  __device__ T& operator[](i64 i) const { GM_CHECK_INDEX(i, length); return data[i]; }
};

template <class T> struct Table {
  T* data;
  i64 rows, columns;
  __device__ const i64* shape() const { return &rows; }
  __device__ pair<i64, i64> get_shape() const { return make_pair(rows, columns); }
  template <class Index> __device__ T& _indexing(Index at) const {
    i64 row = get<0>(at), column = get<1>(at);
    GM_CHECK_INDEX(row, rows);
    GM_CHECK_INDEX(column, columns);
    return data[row * columns + column];
  }
};

// An item's lanes run along x, and a block's items along y. GM_LANES is 0 where the launch chooses the number of
// lanes; an item may then span gridDim.y blocks.
__device__ inline unsigned block_lanes() { return GM_LANES ? GM_LANES : blockDim.x; }
__device__ inline i64 lane() { return GM_LANES == 1 ? 0 : GM_LANES ? threadIdx.x : blockIdx.y * blockDim.x + threadIdx.x; }
// The lower bound lets the compiler remove the branches for `LANES == 1`.
__device__ inline i64 lane_count() { return max(blockDim.x * gridDim.y, 2u); }
__device__ inline unsigned warp_lane() { return (threadIdx.y * block_lanes() + threadIdx.x) % 32; }
__device__ inline unsigned team_mask(unsigned width) {
  return width >= 32 ? ~0u : ((1u << width) - 1) << (warp_lane() & ~(width - 1));
}
__device__ inline void lane_sync() {
  if (block_lanes() > 32) __syncthreads();
  else if (GM_LANES != 1) __syncwarp(team_mask(block_lanes()));
}
template <class T, class Combine> __device__ T reduce_team(T value, unsigned width, Combine combine) {
  unsigned mask = team_mask(width);
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2)
    if (distance < width) value = combine(value, __shfl_xor_sync(mask, value, distance));
  return value;
}
// A shuffle orders no memory access, so each operation across an item's lanes includes a barrier.
template <class T, class Combine> __device__ T reduce_lanes(T value, Combine combine) {
  value = reduce_team(value, block_lanes(), combine);
  if (block_lanes() > 32) {
    T* partials = (T*)shared_pool;
    if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = value;
    __syncthreads();
    value = reduce_team(partials[threadIdx.x & (block_lanes() / 32 - 1)], block_lanes() / 32, combine);
  }
  lane_sync();
  return value;
}
struct Sum { template <class T> __device__ T operator()(T a, T b) const { return a + b; } };
struct Min { template <class T> __device__ T operator()(T a, T b) const { return b < a ? b : a; } };
struct Max { template <class T> __device__ T operator()(T a, T b) const { return a < b ? b : a; } };
template <class T> __device__ T team_sum(T value, i64 width) { return reduce_team(value, width, Sum()); }
template <class T> __device__ T lane_sum(T value) { return reduce_lanes(value, Sum()); }
template <class T> __device__ T lane_min(T value) { return reduce_lanes(value, Min()); }
template <class T> __device__ T lane_max(T value) { return reduce_lanes(value, Max()); }
__device__ inline u64 lane_votes(bool vote) {
  if (GM_LANES == 1) return vote;
  unsigned mask = team_mask(block_lanes()), votes = __ballot_sync(mask, vote) & mask;
  lane_sync();
  return votes >> (warp_lane() - threadIdx.x);
}
template <class T> __device__ T lane_prefix(T value) {
  T prefix = 0;
  unsigned mask = team_mask(block_lanes());
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    if (distance >= block_lanes()) break;
    T other = __shfl_xor_sync(mask, value, distance);
    if (threadIdx.x & distance) prefix += other;
    value += other;
  }
  if (block_lanes() > 32) {
    T* partials = (T*)shared_pool;
    if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = value;
    __syncthreads();
    prefix += team_sum(threadIdx.x % 32 < threadIdx.x / 32 ? partials[threadIdx.x % 32] : (T)0, 32);
  }
  lane_sync();
  return prefix;
}

// This worker's slice of a `Shared` or `Marks` argument, which starts `offset` bytes into the block's pool.
template <class T> __device__ T* clear_shared(i64 offset, i64 size) {
  T* data = (T*)((char*)shared_pool + (unsigned)offset) + threadIdx.y * (unsigned)size;
  for (unsigned index = threadIdx.x; index < (unsigned)size; index += block_lanes()) data[index] = 0;
  lane_sync();
  return data;
}

// Aligned loads and stores are indivisible on the hardware; these mark the ones that may race by design.
template <class T> GM_RELAXED __device__ T relaxed_load(T& source) {
  GM_ON_RELAXED(&source, false);
  return source;
}
template <class T, class V> GM_RELAXED __device__ void relaxed_store(T& target, V value) {
  GM_ON_RELAXED(&target, true);
  target = (T)value;
}
__device__ inline void memory_fence() { __threadfence(); }
// One 16-byte load that is evicted first, so that a stream of indices leaves the cache to the values they name.
__device__ inline tuple<int, int, int, int> load_four(Span<int> array, i64 index) {
  GM_CHECK_INDEX(index + 3, array.length);
  int4 values = __ldcs((const int4*)&array[index]);
  return make_tuple(values.x, values.y, values.z, values.w);
}

// CUDA has these four atomics for unsigned 64-bit integers only; the bits come out the same.
template <class T> struct Atomic { using type = T; };
template <> struct Atomic<i64> { using type = u64; };
#define GM_ATOMIC(name, call) \
  template <class T, class... V> __device__ T name(T& target, V... values) { \
    using A = typename Atomic<T>::type; \
    return (T)call((A*)&target, (A)(T)values...); \
  }
GM_ATOMIC(atomic_add, atomicAdd)
GM_ATOMIC(atomic_or, atomicOr)
GM_ATOMIC(atomic_exchange, atomicExch)
GM_ATOMIC(atomic_cas, atomicCAS)
template <class T, class V> __device__ T atomic_min(T& target, V value) { return atomicMin(&target, (T)value); }
template <class T, class V> __device__ T atomic_max(T& target, V value) { return atomicMax(&target, (T)value); }
template <class T, class V> __device__ void tally(T& target, V amount) {
  if (amount != 0) atomic_add(target, amount);  // so that kernels can add zero where a CPU would rather not branch
}

template <class T, class V> __device__ void lane_add(T& target, V amount) {
  T total = team_sum((T)amount, block_lanes());
  if (threadIdx.x % 32 == 0) tally(target, total);
}

// A marker for every node would not fit in shared memory. A row is hashed into `marks`, or searched if it is very
// short or very long. An entry contains some bits of the hash above the row position plus one.
constexpr int POSITION_BITS = 13;
constexpr unsigned POSITION_MASK = (1u << POSITION_BITS) - 1;
__device__ inline unsigned count_mark_slots(Span<int> marks, i64 length) {
  if (length < 32 || length > marks.length * 5 / 8) return 0;
  return length < marks.length / 16 ? marks.length / 4 : marks.length;
}
__device__ inline unsigned hash_mark(i64 key) { return (unsigned)key * 0x9E3779B1u; }
__device__ inline void mark_row(Span<int> marks, Span<int> indices, i64 first, i64 last) {
  unsigned slot_count = count_mark_slots(marks, last - first), *table = (unsigned*)marks.data;
  if (slot_count == 0) return;
  for (unsigned slot = threadIdx.x; slot < slot_count; slot += block_lanes()) table[slot] = 0;
  lane_sync();
  for (unsigned position = threadIdx.x; position < last - first; position += block_lanes()) {
    unsigned hash = hash_mark(indices[first + position]), slot = __umulhi(hash, slot_count);
    while (atomicCAS(table + (slot & (slot_count - 1)), 0u, hash << POSITION_BITS | (position + 1))) slot++;
  }
  lane_sync();
}
__device__ inline void unmark_row(Span<int>, Span<int>, i64, i64) { lane_sync(); }
__device__ inline i64 find_in_row(Span<int> marks, Span<int> indices, i64 first, i64 last, i64 key) {
  if (unsigned slot_count = count_mark_slots(marks, last - first)) {
    unsigned hash = hash_mark(key), *table = (unsigned*)marks.data;
    for (unsigned slot = __umulhi(hash, slot_count), entry; (entry = table[slot & (slot_count - 1)]); slot++)
      if ((entry ^ hash << POSITION_BITS) <= POSITION_MASK && indices[first + (entry & POSITION_MASK) - 1] == key)
        return (entry & POSITION_MASK) - 1;
    return -1;
  }
  if (first == last) return -1;
  unsigned low = 0;
  for (unsigned left = last - first; left > 1; left -= left / 2)
    if (indices[first + low + left / 2] <= (int)key) low += left / 2;
  return indices[first + low] == key ? (i64)low : -1;
}

template <class T> __device__ void prefetch(T&) {}
__device__ inline i64 popcount(u64 bits) { return __popcll(bits); }
__device__ inline u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }
__device__ inline double sqrt(double x) { return ::sqrt(x); }
__device__ inline double log(double x) { return ::log(x); }
__device__ inline double exp(double x) { return ::exp(x); }
__device__ inline double fabs(double x) { return ::fabs(x); }
}  // namespace gm

#define STD gm
__device__ inline gm::i64 _floor_divide(gm::i64 x, gm::i64 y) {
  if (y == 0) return 0;
  gm::i64 quotient = x / y;
  return quotient - ((x < 0) != (y < 0) && quotient * y != x);
}
__device__ inline gm::u64 _floor_divide(gm::u64 x, gm::u64 y) { return y == 0 ? 0 : x / y; }
