"""Compiles our own kernels with less work than Numba would do. It uses private parts of Numba.

A kernel that another kernel calls is a mere *part* of its caller, with no machine code of its own. Numba copies every
callee into its caller, and optimises and translates it again there, so doing that for the callee alone is wasted.
"""

import functools
import gc
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

_NEEDLESS_PASSES = InlineClosureLikes, NopythonRewrites  # for comprehensions, and for sums of whole arrays


class _Library(JITCodeLibrary):
    """Optimises once. Numba does it three times, for the sake of reference counts, which kernels do not have."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.slp_vectorization = False  # as in Numba
        passes = llvm.create_pass_builder(self._codegen._tm, options)
        passes.getModulePassManager().run(self._final_module, passes)


class _PartLibrary(_Library):
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """With all that it calls. Only a whole kernel asks for that, so the parts between are never joined."""
        module = self._alone().clone()
        for callee in reversed(self._callees):  # a function is linked in only once something calls it
            is_part = isinstance(callee, _PartLibrary)
            module.link_in(callee._alone() if is_part else callee._get_module_for_linking(), preserve=True)
        return module

    def _alone(self) -> Any:
        return super()._get_module_for_linking()

    @functools.cached_property
    def _callees(self) -> dict[Any, None]:
        """Direct or not, and each after its own."""
        direct = self._linking_libraries
        return dict.fromkeys(each for callee in direct for each in (*getattr(callee, "_callees", ()), callee))

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _Typing:
    """Numba's typing context, which remembers each call that it has typed. Inference asks for the same many times."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        return _signature(self._context, function, tuple(arguments), **dict(keywords))


@functools.cache
def _signature(context: Any, function: Any, arguments: Any, /, **keywords: Any) -> Any:
    return context.resolve_function_type(function, arguments, keywords)


class _Compiler(Compiler):
    library_class = _Library

    def __init__(self, typing_context: Any, target_context: Any, library: Any, *others: Any) -> None:
        library = self.library_class(target_context.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(_Typing(typing_context), target_context, library, *others)

    def define_pipelines(self) -> Any:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0] not in _NEEDLESS_PASSES]
        return [pipeline]


class _PartCompiler(_Compiler):
    library_class = _PartLibrary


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
        super().__init__(function, local_types, options, _Compiler)

    @global_compiler_lock  # type: ignore[untyped-decorator]
    def compile(self, signature: Any) -> Any:
        """It makes millions of objects, which the garbage collector would visit again and again."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile(signature)
        finally:
            if not gc.get_freeze_count():
                gc.freeze()
                gc.unfreeze()  # which leaves them all in the oldest generation, unvisited
            if was_collecting:
                gc.enable()

    @property
    def _numba_type_(self) -> Any:
        return self._part._numba_type_
