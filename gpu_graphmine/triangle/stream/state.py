"""A counter's state on one device: its method, its nodes, and how they share the memory."""

import contextlib

import numpy as np

from gpu_graphmine.engine import Array, Engine, engine_of
from gpu_graphmine.errors import ChangeError, InputError
from gpu_graphmine.graph import Labels
from gpu_graphmine.graph.columns import is_text, label_column
from gpu_graphmine.io.saved_labels import pack_labels, unpack_labels
from gpu_graphmine.primitives.hash_table import occupied
from gpu_graphmine.triangle.stream import budget
from gpu_graphmine.triangle.stream.changes import Changes
from gpu_graphmine.triangle.stream.choices import create_method
from gpu_graphmine.triangle.stream.codes import Spellings
from gpu_graphmine.triangle.stream.hash_sampling import HashSampling
from gpu_graphmine.triangle.stream.method import Reading, Settings, State
from gpu_graphmine.triangle.stream.node_table import Nodes
from gpu_graphmine.triangle.stream.update import Update
from gpu_graphmine.triangle.stream.window import WindowSampling

_UNCOPIED_FACTOR = 8
_MAX_RESERVED_CHANGES = 1 << 21
_NODE_ARRAYS = ("node_codes", "node_sums", "node_degrees")


class Run:
    def __init__(self, engine: Engine, settings: Settings, state: State | None = None) -> None:
        self.engine, self.settings = engine, settings
        self.method = create_method(engine, settings)
        self.nodes = Nodes(engine, settings.memory, None if settings.local else 0)
        self.spellings = Spellings()
        self.now: float | None = None
        self.node_bytes = 0
        """The most that per-node state has been granted of `memory`."""
        if state is not None:
            self._restore(state)
        self._grant(self.node_bytes)

    @property
    def nbytes(self) -> int:
        return self.method.nbytes + self.nodes.slots * self.nodes.slot_bytes + self.spellings.nbytes

    def crowds_the_gpu(self) -> bool:
        return self.engine.name == "gpu" and self.nbytes > 3 * self.engine.workspace_bytes

    def advance(self, update: Update) -> int:
        """Apply as many of the first changes as are handled at once, and return their number."""
        size = budget.converted_changes(self.settings.memory)
        if update.needs_no_copy and engine_of(update.src) is self.engine:
            size *= _UNCOPIED_FACTOR
        update = update[:size]
        changes = update.changes()
        if isinstance(self.method, HashSampling):  # the other methods sample on the host
            changes = changes.on(self.engine)
        if self.settings.local:
            changes = changes.part(0, self._register(update, changes))
        done = 0
        try:
            while done < changes.size:
                times = None if update.times is None else update.times[done:]
                done += self.method.advance(changes.part(done), times, self.nodes.table)
        except ChangeError:
            if self.settings.local:
                self.nodes.register(changes.part(done).reversed().on(self.engine))
            raise
        finally:
            if done and update.times is not None:
                self.now = float(update.times[done - 1])
        return done

    def pass_time(self, now: float) -> None:
        self.now = now
        if isinstance(self.method, WindowSampling):
            self.method.now = now

    def _register(self, update: Update, changes: Changes) -> int:
        """Enter the nodes of the first changes, and return how many changes that was."""
        done, has_text = 0, is_text(update.src) or is_text(update.dst)
        while done < changes.size:
            if self.settings.memory is None and self.engine.is_asynchronous:
                self.nodes.reserve(min(changes.size - done, _MAX_RESERVED_CHANGES))
            if not self.nodes.until_check:
                # A check that may shrink the sample waits until the sample has caught up.
                if done and self.settings.memory and self._node_bytes_needed() > self.node_bytes:
                    break
                self._check_nodes()
            last = min(done + self.nodes.until_check, changes.size)
            is_new = self.nodes.register(changes.part(done, last).on(self.engine), has_text)
            for column, flags in zip((update.src, update.dst), is_new, strict=True):
                if is_text(column):
                    self.spellings.keep(column[done:last].filter(self.engine.to_host(flags)))
            self.nodes.until_check -= last - done
            done = last
        return done

    def _node_bytes_needed(self) -> int:
        """What the sample must leave to per-node state until the next check."""
        nodes, slots, memory = self.nodes, self.nodes.slots_needed(), self.settings.memory
        text_bytes = self.spellings.nbytes * nodes.get_max_nodes(slots) // max(nodes.count, 1)
        needed = nodes.slot_bytes * slots + text_bytes
        if memory is None or slots == nodes.slots:
            return needed
        growing = nodes.growing_bytes(slots) + text_bytes
        if not isinstance(self.method, HashSampling):
            return growing
        # The sample lends the room of its index while the table grows.
        shared = memory - budget.fixed_bytes(memory)
        return max(needed, shared - int((shared - growing) / budget.RECORDS_SHARE))

    def _check_nodes(self) -> None:
        self._grant(self._node_bytes_needed())
        grows = self.nodes.slots_needed() > self.nodes.slots
        with (
            self.method.store.without_index() if grows and self.settings.memory else contextlib.nullcontext()
        ):
            self.nodes.check()

    def _grant(self, node_bytes: int) -> None:
        """Give per-node state its share of the memory, and the sample the rest."""
        memory = self.settings.memory
        if memory is None:
            return
        node_bytes = max(node_bytes, self.node_bytes)
        left = memory - budget.fixed_bytes(memory) - node_bytes
        if isinstance(self.method, HashSampling):
            fits = budget.edges_within(left, self.settings.window is not None) >= budget.LEAST_EDGES
        else:
            fits = left >= node_bytes
        if not fits:
            raise InputError(
                f"after {self.method.position:,} changes, the counters and labels of {self.nodes.count:,} nodes "
                f"need more than memory={memory:,} bytes can spare; allow more memory, or keep only the global "
                "count with local=False (--no-local)"
            )
        self.node_bytes = node_bytes
        if isinstance(self.method, HashSampling):
            self.method.confine(left, self.nodes.table)

    def reading(self) -> Reading:
        return self.method.reading(self.nodes.table)

    def _estimates(self) -> tuple[Array, Array, Array]:
        if not self.settings.local:
            raise ValueError(
                "this counter keeps no per-node counts: they need local=True, and a method other than esd"
            )
        reading = self.reading()
        slots, codes = occupied(self.engine, self.nodes.table.codes)
        _, in_set, in_stream = self.nodes.table
        return slots, codes, reading.scale * (in_set[slots] + reading.trust * in_stream[slots])

    def local_counts(self) -> tuple[Array, Array]:
        """Label codes, and the triangles at each."""
        _, codes, counts = self._estimates()
        return codes, self.engine.xp.rint(counts).astype(np.int64) if self.method.exact else counts

    def local_clustering(self) -> tuple[Array, Array]:
        slots, codes, counts = self._estimates()
        rate, xp = self.method.sampling_rate(), self.engine.xp
        if rate is None:
            degrees, rate = self.nodes.net_degrees()[slots].astype(np.float64), 1.0
        else:
            degrees = self.nodes.degrees_in(*map(self.method.store.column, ("near", "far", "states")))[slots]
        wedges = degrees * (degrees - 1) / (2 * rate * rate)
        return codes, xp.where(degrees >= 2, xp.clip(counts / xp.maximum(wedges, 1), 0, 1), 0)

    def state(self) -> State:
        self.method.flush(self.nodes.table)
        facts, arrays = self.method.state()
        nodes = self.nodes
        facts |= {
            "now": self.now,
            "node_bytes": self.node_bytes,
            "nodes": [nodes.slots, nodes.count, nodes.until_check],
        }
        if self.settings.local:
            kept = nodes.table.codes != 0
            kept[-1] = True  # the last slot is the code zero's
            columns = (nodes.table.codes, self.engine.xp.stack(nodes.table[1:], axis=1), nodes.net_degrees())
            arrays |= {name: column[kept] for name, column in zip(_NODE_ARRAYS, columns, strict=True)}
        if self.spellings.count:
            arrays["spellings"] = pack_labels(Labels(self.spellings.texts().to_numpy()))
        return State(facts, arrays)

    def _restore(self, state: State) -> None:
        self.method.restore(state)
        self.now, self.node_bytes = state.facts["now"], state.facts["node_bytes"]
        slots, count, until_check = state.facts["nodes"]
        self.nodes = Nodes(self.engine, self.settings.memory, slots)
        self.nodes.count, self.nodes.until_check = count, until_check
        if self.settings.local:
            self.nodes.adopt(*(self.engine.asarray(state.arrays[name]) for name in _NODE_ARRAYS))
        if "spellings" in state.arrays:
            self.spellings.keep(label_column(unpack_labels(state.arrays["spellings"]).array, "labels"))
