"""The wheel, and the kernel cache of an install. One tiny kernel stands in for the engine, which is slow to compile."""

import re
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from email import message_from_string

import pytest

from agents.cli import main
from tests.support import ROOT, python

# The kernel is in loops.py, and takes a function and a constant from chance.py.
PROBE = """
import numpy as np
from gnak_env.engine.loops import next_seed_one as kernel
print(kernel(np.array([1], np.uint64)), "loaded" if kernel.stats.cache_hits else "compiled")
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = python("-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=ROOT)
    assert build.returncode == 0, build.stderr
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        yield archive


@pytest.fixture
def site(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    return tmp_path / "site"


def probe(site):
    folders = {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(site.parent / "cache"), "NUMBA_CACHE_DIR": ""}
    run = python("-c", PROBE, cwd=site.parent, env=folders)
    assert run.returncode == 0, run.stderr
    return *run.stdout.split(), run.stderr


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(wheel):
    sources = [path for package in ("agents", "gnak_cli", "gnak_env") for path in (ROOT / package).rglob("[!.]*.*")]
    expected = {path.relative_to(ROOT).as_posix() for path in sources if "__pycache__" not in path.parts}
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert {
        "agents/py.typed",
        "gnak_env/py.typed",
        "agents/policies/champion.safetensors",
        "agents/policies/champion-2.safetensors",
        "agents/policies/champion-3.safetensors",
    } <= expected


def test_the_bare_install_can_draw_and_has_no_training_library(wheel):
    (name,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
    requirements = message_from_string(wheel.read(name).decode()).get_all("Requires-Dist")
    bare = {re.match(r"[\w-]+", line)[0] for line in requirements if "extra ==" not in line}
    assert {"pillow", "resvg-py"} <= bare
    assert not bare & {"torch", "stable-baselines3", "sb3-contrib", "ray", "torchrl", "matplotlib", "jax", "pgx"}


def test_importing_the_environment_loads_no_drawing_or_training_library():
    heavy = {"agents", "torch", "stable_baselines3", "ray", "PIL", "resvg_py", "pygame", "matplotlib", "jax"}
    assert python("-c", f"import sys, gnak_env; print({heavy} & set(sys.modules))").stdout == "set()\n"


@pytest.mark.parametrize(
    ("command", "module", "extra"),
    [(["train", "--team", "prune"], "torch", "train"), (["play", "--no-browser"], "starlette", "play")],
)
def test_a_missing_extra_gives_the_install_command(command, module, extra, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SystemExit, match="2"):
        main(command)
    assert f'pip install ".[{extra}]"' in capsys.readouterr().err


@pytest.mark.parametrize("module", ["jax", "pgx"])
def test_the_jax_engine_without_its_extra_gives_the_install_command(module):
    run = python("-c", f"import sys; sys.modules[{module!r}] = None; import gnak_env.jax")
    assert f'needs {module}, from the extra "jax": from a clone, run pip install ".[jax]"' in run.stderr


def test_a_read_only_install_uses_the_users_cache_or_else_warns(site):
    # A file in a folder's place stops even root, which permissions do not.
    (site / "gnak_env/jit/__pycache__").touch()
    (site.parent / "cache").touch()
    seed, how, messages = probe(site)
    assert how == "compiled"
    assert messages.count("Set NUMBA_CACHE_DIR") == 1

    (site.parent / "cache").unlink()
    assert probe(site)[0] == seed
    assert list((site.parent / "cache/gnak-gnak").rglob("*.nbc"))


@pytest.mark.slow
def test_processes_share_a_cold_cache_and_an_edit_leaves_no_stale_kernel(site):
    with ThreadPoolExecutor(3) as pool:
        (seed,) = {seed for seed, *_ in pool.map(probe, [site] * 3)}
    assert probe(site) == (seed, "loaded", "")

    with (site / "gnak_env/engine/chance.py").open("a") as source:
        source.write("NEXT_GAME += 100\n")
    assert probe(site)[0] != seed
