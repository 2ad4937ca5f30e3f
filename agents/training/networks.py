"""The network that a run trains, as its settings describe it."""

from agents.loading.user_code import NamedCode
from agents.network.dense import Dense
from agents.network.dense_design import DENSE
from agents.network.gated.design import FeatureDesign
from agents.network.modules.design import ModuleDesign
from agents.policies.network import NetworkPolicy
from agents.training.provenance import Input, from_here
from agents.training.settings import Settings

_DENSE = Input(Dense, [])


def import_network(name: object, passed: type | None) -> Input:
    """The torch class, which is that of `dense` unless the user has one."""
    if passed is not None or not isinstance(name, str):
        return Input(passed or Dense, [])
    named = NamedCode.parse(name)
    if named.argument is not None:
        raise ValueError(f"--network takes no @: to start from a run, add --init {named.argument}")
    found, files = named.import_here()
    return Input(found, [], from_here(files))


def module_design(settings: Settings, network: Input, seed: int | None = None) -> ModuleDesign:
    arguments, files = settings.network_args, sorted(network.files.values())
    own = {"architecture": "module", "module": settings.network, "arguments": arguments, "files": files}
    header = {"architecture": DENSE, "arguments": arguments} if settings.network is None else own
    return ModuleDesign(network.value, header, settings.rules, settings.seed if seed is None else seed)


def untrained(settings: Settings, network: Input = _DENSE) -> NetworkPolicy:
    design: FeatureDesign | ModuleDesign = FeatureDesign(settings.hidden, settings.architecture, settings.features)
    if settings.has_torch_network:
        design = module_design(settings, network)
        if settings.network is not None:
            design.check_repeats(module_design(settings, network, settings.seed ^ 1))
    return NetworkPolicy(design.initial_weights(settings.seed), settings.rules, design)
