"""Tells the user's own modules from installed ones."""

import os
import sys
import sysconfig

OUR_PACKAGES = ("gnak_env", "agents")

_STANDARD_LIBRARY = tuple(sysconfig.get_path(kind) + os.sep for kind in ("stdlib", "platstdlib"))


def is_users_own(name: str) -> bool:
    """Whether an imported module comes from a file that is neither installed nor ours."""
    names = getattr(sys.modules.get(name), "__dict__", {})  # some modules import more on a getattr
    if names.get("__name__") != name or name.partition(".")[0] in OUR_PACKAGES:
        return False
    path = names.get("__file__")
    return isinstance(path, str) and not is_installed(path)


def is_installed(path: str) -> bool:
    return path.startswith(_STANDARD_LIBRARY) or f"-packages{os.sep}" in path
