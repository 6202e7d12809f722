import pytest

from gpu_graphmine.rank import push_scheduler


@pytest.fixture
def pushing(monkeypatch):
    """Makes small graphs take the local pushes that are meant for large ones, and forbids giving up."""
    monkeypatch.setattr(push_scheduler, "MIN_GRAPH_SIZE", 0)
    for limits in ("_SOLVING_LIMITS", "_RANKING_LIMITS", "_GPU_RANKING_LIMITS"):
        monkeypatch.setattr(push_scheduler, limits, (1e9, 1e9))
    monkeypatch.setattr(
        "gpu_graphmine.rank.transition.Walk.system", lambda *_: pytest.fail("the graph was swept")
    )
