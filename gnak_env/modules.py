"""Tells the user's own modules from installed ones."""

import os
import site
import sys
import sysconfig

OUR_PACKAGES = ("gnak_env", "agents", "gnak_cli")

_LIBRARY_FOLDERS = [
    *map(sysconfig.get_path, ("stdlib", "platstdlib", "purelib", "platlib")),
    os.path.join(sys.base_exec_prefix, "DLLs"),  # the compiled part of the standard library, on Windows
    *site.getsitepackages(),
    site.getusersitepackages(),
    *(entry for entry in sys.path if os.path.basename(entry) in ("site-packages", "dist-packages")),  # as under Nix
]
_INSTALLED = tuple(
    os.path.normcase(form(folder)) + os.sep
    for folder in _LIBRARY_FOLDERS
    for form in (os.path.abspath, os.path.realpath)
)


def is_users_own(name: str) -> bool:
    """Whether an imported module comes from a file that is neither installed nor ours."""
    names = getattr(sys.modules.get(name), "__dict__", {})  # some modules import more on a getattr
    if names.get("__name__") != name or name.partition(".")[0] in OUR_PACKAGES:
        return False
    path = names.get("__file__")
    return isinstance(path, str) and not is_installed(path)


def is_installed(path: str) -> bool:
    return os.path.normcase(path).startswith(_INSTALLED)
