// Tracks every access of a launch by element, to detect data races and to count the launch's cost.
//
// Two accesses to one element conflict if one is a write and they are not both atomic or relaxed. They are ordered
// if one thread made both, or if the lanes of one item made them on different sides of a barrier.
#include <memory>
#include <unordered_map>
#include <vector>

// A step is one access to global or shared memory. A warp takes as many steps for an item as its busiest lane.
struct Cost {
  long long lane_steps;  // without the loads that another lane of the item makes in the same step
  long long warp_steps;
  long long longest_item;  // the most steps of one lane in one item
  long long global_atomics;
};

// A thread, the lanes that share its barriers, and the number of barriers that it has passed.
struct Accessor { unsigned group, thread, epoch; };

// All accesses of one kind to one element. Group 0 means that there were none.
struct AccessSet {
  static constexpr unsigned SEVERAL = ~0u;
  Accessor latest;

  bool precedes(Accessor accessor) const {
    return !latest.group ||
           (latest.group == accessor.group && (latest.epoch < accessor.epoch || latest.thread == accessor.thread));
  }
  void add(Accessor accessor) {
    if (!latest.group || (latest.group == accessor.group && latest.epoch < accessor.epoch)) latest = accessor;
    else if (latest.group != accessor.group) latest.group = SEVERAL;
    else if (latest.thread != accessor.thread) latest.thread = SEVERAL;
  }
};

struct ElementHistory {
  AccessSet sets[RELAXED_WRITE + 1];
  unsigned last_reader_group, last_reader_step;

  // Returns the kind of an earlier access that conflicts with this one, or -1.
  int record(Accessor accessor, AccessKind kind) {
    if (kind == ATOMIC) kind = RELAXED_WRITE;
    for (int earlier = READ; earlier <= RELAXED_WRITE; earlier++) {
      bool has_write = (kind | earlier) & WRITE, are_relaxed = kind & earlier & RELAXED_READ;
      if (has_write && !are_relaxed && !sets[earlier].precedes(accessor)) return earlier;
    }
    sets[kind].add(accessor);
    return -1;
  }
};

class ShadowMemory {
  static constexpr unsigned PAGE_ELEMENTS = 32, CACHE_SIZE = 1024;
  using Page = std::unique_ptr<ElementHistory[]>;
  std::unordered_map<unsigned long, Page> pages;
  std::pair<unsigned long, ElementHistory*> cache[CACHE_SIZE] = {};

 public:
  // A kernel accesses an array with one element size, so the address and the size identify an element.
  ElementHistory& find(const void* address, unsigned size) {
    unsigned long element = (unsigned long)address >> __builtin_ctz(size);
    unsigned long key = element / PAGE_ELEMENTS * 32 + size;
    auto& cached = cache[element / PAGE_ELEMENTS % CACHE_SIZE];
    if (cached.first != key) {
      Page& page = pages[key];
      if (!page) page = std::make_unique<ElementHistory[]>(PAGE_ELEMENTS);
      cached = {key, page.get()};
    }
    return cached.second[element % PAGE_ELEMENTS];
  }
  void clear() {
    if (!pages.empty()) *this = ShadowMemory();
  }
};
