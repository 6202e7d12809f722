"""A pytest plugin for a run of NetworkX's tests: counts the calls that the backend itself answered."""

import collections
import json
import os
from pathlib import Path

from _graphmine_networkx import FUNCTIONS

_answered = collections.Counter()
_handed_back = []


def _counted(name, function):
    def call(*args, **kwargs):
        before = len(_handed_back)
        result = function(*args, **kwargs)
        _answered[name] += len(_handed_back) == before
        return result

    return call


def pytest_sessionstart():
    from gpu_graphmine.nx_backend import interface
    from gpu_graphmine.nx_backend.subject import Subject

    for names in FUNCTIONS.values():
        for name in names:
            setattr(interface, name, _counted(name, getattr(interface, name)))
    ask_networkx = Subject.ask_networkx
    Subject.ask_networkx = lambda *args: _handed_back.append(args[1]) or ask_networkx(*args)


def pytest_sessionfinish():
    Path(os.environ["CALL_COUNTS"]).write_text(json.dumps(_answered))
