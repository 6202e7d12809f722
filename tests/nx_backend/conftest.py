import networkx as nx
import pytest


@pytest.fixture(autouse=True)
def no_cache_warnings(monkeypatch):
    monkeypatch.setattr(nx.config, "warnings_to_ignore", {"cache"})
