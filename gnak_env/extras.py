"""A clear message for an optional dependency that is not installed."""

from importlib.util import find_spec


class MissingExtra(ImportError):
    pass


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        try:
            found = find_spec(module) is not None
        except (ImportError, ValueError):
            found = False
        if not found:
            raise MissingExtra(
                f'this needs {module}, from the extra "{extra}": from a clone, run pip install ".[{extra}]"'
            )
