"""Compiles a kernel that another kernel calls as a mere part of its caller, with no machine code of its own.

Numba copies every callee into its caller, and optimises and translates it again there. So doing that for the callee
alone is wasted. This earns 2.7 in compiling a batch step, and uses private parts of Numba.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _PartLibrary(JITCodeLibrary):
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _PartCompiler(Compiler):
    def __init__(self, typing_context: Any, target_context: Any, library: Any, *others: Any) -> None:
        super().__init__(typing_context, target_context, _PartLibrary(target_context.codegen(), "part"), *others)


def _widest(arguments: Any) -> tuple[Any, ...]:
    """Numba would compile a kernel again for each constant, and each width of integer, that it is given."""
    kinds = map(numba.types.unliteral, arguments)
    return tuple(numba.int64 if kind in numba.types.signed_domain else kind for kind in kinds)


class _Part(CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        return super().get_call_template(_widest(arguments), keywords)

    def fold_argument_types(self, arguments: Any, keywords: Any) -> Any:
        """For a call to itself."""
        return super().fold_argument_types(_widest(arguments), keywords)


class WithPart(CPUDispatcher):
    """Python calls it as usual, and compiled code is handed its part."""

    def __init__(self, function: Callable[..., Any], local_types: dict[str, Any], options: dict[str, Any]) -> None:
        self._part = _Part(function, local_types, options | {"no_cpython_wrapper": True}, _PartCompiler)
        super().__init__(function, local_types, options)

    @property
    def _numba_type_(self) -> Any:
        return self._part._numba_type_
