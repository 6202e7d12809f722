// Runs the threads of a block as fibers on one host thread, blocks and threads in a shuffled order.
#undef _FORTIFY_SOURCE  // its longjmp rejects a change of stack
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <random>
#include <utility>

#define SIM_RUNTIME
#include "device.h"
#include "access_tracker.h"

constexpr unsigned WARP = 32, MAX_THREADS = 1024, STACK_BYTES = 1 << 16, MAX_SHARED_BYTES = 1 << 16;
Geometry sim_geometry;
alignas(16) long long shared_pool[MAX_SHARED_BYTES / 8];

namespace {
enum State { READY, AT_WARP_BARRIER, AT_BLOCK_BARRIER, DONE };
struct Fiber {
  jmp_buf start, resume;
  bool is_created, is_started;
  State state;
  unsigned mask;  // of the warp operation that it waits at
  Accessor accessor;
  unsigned item_count, step_count;
} fibers[MAX_THREADS];
alignas(16) char stacks[MAX_THREADS][STACK_BYTES];
unsigned long long offered[MAX_THREADS], exchanged[MAX_THREADS];

jmp_buf scheduler;
void (*entry)(void**);
void** arguments;
unsigned current, block_threads, shared_bytes;
char failure[256];
ShadowMemory global_shadow, shared_shadow;
Cost cost;
std::vector<unsigned> item_steps[MAX_THREADS / WARP];  // of each warp's busiest lane, by item

void wait_as(State state) {
  fibers[current].state = state;
  if (!_setjmp(fibers[current].resume)) _longjmp(scheduler, 1);
}

// A fiber waits between kernels in this loop, so that starting a thread needs no system call.
void run_fiber() {
  for (;;) {
    if (!_setjmp(fibers[current].start)) _longjmp(scheduler, 1);
    entry(arguments);
    sim_begin_item();
    fibers[current].state = DONE;
  }
}

__attribute__((noinline)) void create_fiber(unsigned thread) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks[thread], 0, STACK_BYTES};
  makecontext(&context, run_fiber, 0);
  current = thread;
  fibers[thread].is_created = true;
  if (!_setjmp(scheduler)) setcontext(&context);
}

__attribute__((noinline)) void resume_fiber(unsigned thread) {
  current = thread;
  threadIdx = {thread % blockDim.x, thread / blockDim.x};
  bool is_started = std::exchange(fibers[thread].is_started, true);
  if (!_setjmp(scheduler)) _longjmp(is_started ? fibers[thread].resume : fibers[thread].start, 1);
}

// A warp operation needs every lane of its mask, with the same mask.
void release_warp_barrier(unsigned thread) {
  unsigned first = thread / WARP * WARP, mask = fibers[thread].mask;
  for (unsigned lanes = mask; lanes; lanes &= lanes - 1) {
    Fiber& fiber = fibers[first + __builtin_ctz(lanes)];
    if (fiber.state != AT_WARP_BARRIER || fiber.mask != mask) return;
  }
  for (unsigned lanes = mask; lanes; lanes &= lanes - 1) {
    unsigned member = first + __builtin_ctz(lanes);
    fibers[member].state = READY;
    exchanged[member] = offered[member];
  }
}

// A block barrier ignores threads that have ended.
void release_block_barrier(const std::vector<unsigned>& running) {
  if (std::ranges::all_of(running, [](unsigned thread) { return fibers[thread].state == AT_BLOCK_BARRIER; }))
    for (unsigned thread : running) fibers[thread].state = READY;
}

void run_block(unsigned block, std::minstd_rand& random) {
  blockIdx = {block % gridDim.x, block / gridDim.x};
  shared_shadow.clear();
  memset(shared_pool, 0xA5, shared_bytes);
  std::vector<unsigned> running(block_threads);
  std::iota(running.begin(), running.end(), 0);
  std::shuffle(running.begin(), running.end(), random);
  for (unsigned thread : running) {
    Fiber& fiber = fibers[thread];
    fiber.state = READY;
    fiber.is_started = false;
    fiber.item_count = fiber.step_count = 0;
    fiber.accessor = {1 + block * blockDim.y + thread / blockDim.x, thread, 0};
  }
  while (!running.empty() && !failure[0]) {
    bool has_progress = false;
    for (unsigned thread : running)
      if (fibers[thread].state == READY && !failure[0]) resume_fiber(thread), has_progress = true;
    if (!has_progress) snprintf(failure, sizeof failure, "only some lanes reach a barrier or lane operation");
    std::erase_if(running, [](unsigned thread) { return fibers[thread].state == DONE; });
    for (unsigned thread : running)
      if (fibers[thread].state == AT_WARP_BARRIER && thread % WARP == (unsigned)__builtin_ctz(fibers[thread].mask))
        release_warp_barrier(thread);
    release_block_barrier(running);
  }
  for (auto& steps : item_steps) {
    for (long long count : steps) cost.warp_steps += count, cost.longest_item = std::max(cost.longest_item, count);
    steps.clear();
  }
}

template <class T> bool contains(const T& object, const void* address) {
  return (unsigned long)address - (unsigned long)&object < sizeof object;
}
}  // namespace

extern "C" {
void sim_fail(const char* format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(failure, sizeof failure, format, values);
  va_end(values);
  _longjmp(scheduler, 1);
}

void sim_yield() { wait_as(READY); }

const unsigned long long* sim_exchange(unsigned mask, unsigned long long value) {
  offered[current] = value;
  fibers[current].mask = mask;
  wait_as(AT_WARP_BARRIER);
  return exchanged + current / WARP * WARP;
}

void sim_sync_warp(unsigned mask) {
  sim_exchange(mask, 0);
  fibers[current].accessor.epoch++;
}

void sim_sync_block() {
  wait_as(AT_BLOCK_BARRIER);
  fibers[current].accessor.epoch++;
}

void sim_begin_item() {
  Fiber& fiber = fibers[current];
  auto& steps = item_steps[current / WARP];
  if (steps.size() == fiber.item_count) steps.push_back(0);
  unsigned& warp_steps = steps[fiber.item_count++];
  warp_steps = std::max(warp_steps, std::exchange(fiber.step_count, 0));
}

void sim_record_access(const void* address, unsigned size, AccessKind kind) {
  if (contains(stacks, address) || contains(sim_geometry, address)) return;
  bool is_shared = contains(shared_pool, address);
  if (is_shared && (const char*)address + size > (char*)shared_pool + shared_bytes)
    sim_fail("an access beyond the launch's %u bytes of shared memory", shared_bytes);
  Fiber& fiber = fibers[current];
  ElementHistory& history = (is_shared ? shared_shadow : global_shadow).find(address, size);
  static const char* names[] = {"read", "write", "relaxed read", "relaxed or atomic write", "atomic write"};
  if (int earlier = history.record(fiber.accessor, kind); earlier >= 0)
    sim_fail("data race in %s memory: %s of %u bytes after another thread's %s (address %p)",
             is_shared ? "shared" : "global", names[kind], size, names[earlier], address);

  fiber.step_count++;
  cost.global_atomics += kind == ATOMIC && !is_shared;
  bool is_load = kind == READ || kind == RELAXED_READ;
  cost.lane_steps +=
      !(is_load && history.last_reader_group == fiber.accessor.group && history.last_reader_step == fiber.step_count);
  history.last_reader_group = fiber.accessor.group;
  history.last_reader_step = fiber.step_count;
}

// The hooks of g++'s -fsanitize=thread. Ranges and 16-byte accesses are copies of structures on the stack.
#define SIM_ACCESS_HOOKS(size) \
  void __tsan_read##size(void* address) { sim_record_access(address, size, READ); } \
  void __tsan_write##size(void* address) { sim_record_access(address, size, WRITE); }
SIM_ACCESS_HOOKS(1) SIM_ACCESS_HOOKS(2) SIM_ACCESS_HOOKS(4) SIM_ACCESS_HOOKS(8) SIM_ACCESS_HOOKS(16)
void __tsan_read_range(void*, unsigned long) {}
void __tsan_write_range(void*, unsigned long) {}
void __tsan_init() {}

// Returns the description of a fault, or an empty string.
const char* sim_launch(void (*kernel)(void**), void** args, unsigned grid_x, unsigned grid_y, unsigned block_x,
                       unsigned block_y, unsigned launch_shared_bytes, unsigned seed, Cost* launch_cost) {
  entry = kernel;
  arguments = args;
  gridDim = {grid_x, grid_y};
  blockDim = {block_x, block_y};
  block_threads = block_x * block_y;
  shared_bytes = launch_shared_bytes;
  failure[0] = 0;
  cost = {};
  for (unsigned thread = 0; thread < block_threads; thread++)
    if (!fibers[thread].is_created) create_fiber(thread);
  std::minstd_rand random(seed);
  std::vector<unsigned> order(grid_x * grid_y);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  for (unsigned block : order) run_block(block, random);
  global_shadow.clear();
  *launch_cost = cost;
  return failure;
}
}
