"""An accelerator called "sim", which computes on the CPU but is as strict as a GPU. Importing this registers it.

It refuses an operation on tensors of both devices, a conversion to NumPy, float64 (as mps does), and two threads at
once. It notes what crosses, and the types in which matrices are multiplied.
"""

import threading
from collections import Counter
from types import SimpleNamespace

import torch
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

aten = torch.ops.aten
uploads, downloads, products = [], [], Counter()
"""Of each copy, its (dtype, shape); and the number of products by dtype."""
limit = SimpleNamespace(bytes=2**40)
"""Of one tensor."""

_in_use = threading.RLock()

_setup_privateuseone_for_python_backend(
    "sim",
    SimpleNamespace(
        is_initialized=lambda: True,
        is_available=lambda: True,
        current_device=lambda: 0,
        device_count=lambda: 1,
        _is_in_bad_fork=lambda: False,
        manual_seed=lambda seed: None,  # it draws on the CPU's generator
        manual_seed_all=lambda seed: None,
        get_rng_state=lambda device: None,
        set_rng_state=lambda state, device: None,
        get_amp_supported_dtype=lambda: [torch.bfloat16, torch.float16],
    ),
)


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        if values.dtype == torch.float64:
            raise TypeError("this device has no float64")
        if values.nbytes > limit.bytes:
            raise torch.OutOfMemoryError("sim out of memory")
        tensor = cls._make_wrapper_subclass(
            cls, values.shape, values.stride(), values.storage_offset(), dtype=values.dtype, device="sim:0"
        )
        tensor.values_on_cpu = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        if not _in_use.acquire(blocking=False):
            raise RuntimeError("two threads use the device at once")
        try:
            return _run(operation, args, kwargs or {})
        finally:
            _in_use.release()


def _run(operation, args, kwargs):
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    on_host = [each for each in tensors if not isinstance(each, OnDevice) and each.ndim]
    stays = torch.device(kwargs.get("device") or "sim").type == "sim"
    if operation is aten.copy_.default and isinstance(args[0], OnDevice) != isinstance(args[1], OnDevice):
        (uploads if isinstance(args[0], OnDevice) else downloads).append((args[1].dtype, tuple(args[1].shape)))
    elif on_host:
        raise RuntimeError(f"{operation} got tensors on two devices")
    elif not stays or operation is aten._local_scalar_dense.default:
        downloads.append((args[0].dtype, tuple(args[0].shape)))
    if operation in (aten.mm.default, aten.addmm.default):
        products[args[-1].dtype] += 1

    given = {id(each.values_on_cpu if isinstance(each, OnDevice) else each): each for each in tensors}
    args, kwargs = tree_map_only(OnDevice, lambda each: each.values_on_cpu, (args, kwargs))
    result = operation(*args, **kwargs | ({"device": "cpu"} if "device" in kwargs else {}))
    writes = operation._schema.is_mutable
    wrap = OnDevice if stays else lambda each: each
    return tree_map_only(
        torch.Tensor, lambda each: given[id(each)] if writes and id(each) in given else wrap(each), result
    )


_library = torch.library.Library("aten", "IMPL")
for _name in ("empty.memory_format", "empty_strided", "arange", "arange.start", "arange.start_step", "randperm"):
    _packet, _, _overload = _name.partition(".")
    _factory = getattr(getattr(aten, _packet), _overload or "default")
    _library.impl(_name, lambda *args, _factory=_factory, **kwargs: _run(_factory, args, kwargs), "PrivateUse1")

# Torch has no rules of autocast for such a device. This one is CUDA's for the layer that matters.
_autocast_rules = torch.library.Library("_", "IMPL")
_autocast_rules.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")


def _linear_in_bfloat16(*tensors):
    with torch.autocast("sim", enabled=False):
        return aten.linear(*tree_map_only(torch.Tensor, lambda each: each.bfloat16(), tensors))


_library.impl("linear", _linear_in_bfloat16, "AutocastPrivateUse1")
