import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    """Training a user's network adds its folder, where a later test would find a module of the same name."""
    monkeypatch.setattr(sys, "path", sys.path.copy())
