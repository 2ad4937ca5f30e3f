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


def pytest_collection_finish():
    """OpenSpiel's logging holds pytest's capture, and would close it when a server sets up its own logging."""
    if logging := sys.modules.get("absl.logging"):
        logging.get_absl_handler().python_handler.setStream(sys.__stderr__)
