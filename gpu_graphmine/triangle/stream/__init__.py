"""Triangle counts over a stream of insertions and deletions. `counter.TriangleCounter` is the way in."""
