"""Writes docs/reference.md from the docstrings, and from the defaults of the settings, which need the extra `train`."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

from agents.api import setting_names
from agents.training.idle_settings import warn_of_idle
from agents.training.settings import Settings
from gnak_env import Rules

ROOT = Path(__file__).resolve().parent.parent
PUBLIC = {
    "gnak_env": "__all__",
    "gnak_env.render": "__all__",
    "gnak_env.results": "check_observations",
    "gnak_env.engine": "recall count_legal nth_legal scratch_copy apply_action guess_hidden_cards step",
    "gnak_env.openspiel": "PolicyBot state_of",
    "gnak_env.jax": "__all__",
    "agents": "__all__",
    "agents.sb3": "TeamVecEnv",
}
FOR_OUR_OWN_USE = {
    *("add", "by_deals", "copy_for_seat", "draw_members", "from_dict", "games_at_once", "logits", "metadata"),
    *("rates_by_chance", "rows_at_once", "scores", "trained_rules", "values_by_chance", "new_for_seat"),
    "for_new_match",
}
"""Members with no underscore that are not promised to users, and so stay out of the reference."""
HEAD = """# Reference

These are the public names with their docstrings, and [the settings of training](#settings). `gnak COMMAND --help`
describes each command. `python docs/make_reference.py` writes this page, so edit the docstrings and not this file.
"""
CASES = {
    "td": {},
    "mappo": {"algo": "mappo"},
    "ppo": {"algo": "ppo"},
    "torch td": {"architecture": "dense"},
    "torch mappo": {"architecture": "dense", "algo": "mappo"},
    "td with init": {"init": "champion"},
}
SETTINGS_HEAD = f"""## Settings

[Training](training.md#settings) says how to give them, and [Methods](methods.md) has their formulas. The defaults are
for the full game on two cores, in these cases: {", ".join(CASES)}.
"Torch" means `dense` or a network of your own. A case that is not named has the first value, if the setting affects it.

| setting | default | meaning |
|---|---|---|"""

Definition = tuple[str, ast.stmt, str]  # its module, its node and its text


def file_of(module: str) -> str:
    path = module.replace(".", "/")
    return f"{path}/__init__.py" if (ROOT / path).is_dir() else f"{path}.py"


@cache
def parsed(module: str) -> tuple[ast.Module, list[str]]:
    source = (ROOT / file_of(module)).read_text(encoding="utf-8")
    return ast.parse(source), source.splitlines()


def definitions(module: str, body: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt, str]]:
    """Each name, its node and its text. That of a variable is the string below it, or the comment beside it."""
    for node, after in pairwise([*body, None]):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node, ast.get_docstring(node) or ""
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            text = parsed(module)[1][node.lineno - 1].partition("  # ")[2]
            if isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant):
                text = str(after.value.value)
            yield ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target), node, text


def find(module: str, name: str) -> Definition | None:
    """Follows the imports to where the name is defined. None if it is a library's."""
    if not (ROOT / module.partition(".")[0]).is_dir():
        return None
    body = parsed(module)[0].body
    for node in body:
        if isinstance(node, ast.ImportFrom) and name in [alias.name for alias in node.names]:
            return find(str(node.module), name)
    return next(((module, node, text) for each, node, text in definitions(module, body) if each == name), None)


def members(module: str, kind: ast.ClassDef) -> dict[str, Definition]:
    """Its own and then those of our base classes. An override with no docstring keeps that of its base."""
    found: dict[str, Definition] = {}
    for name, node, text in definitions(module, kind.body):
        found.setdefault(name, (module, node, text))  # a property comes before its setter
    for base in kind.bases:
        if (origin := find(module, ast.unparse(base).partition("[")[0])) and isinstance(origin[1], ast.ClassDef):
            for name, inherited in members(origin[0], origin[1]).items():
                home, node, text = found.get(name, inherited)
                found[name] = home, node, text or inherited[2]
    return found


def written_out(module: str, value: ast.expr) -> ast.expr:
    """A named default, such as DEFAULT_GAMES, as its value."""
    found = find(module, value.id) if isinstance(value, ast.Name) and value.id.isupper() else None
    return found[1].value if found and isinstance(found[1], ast.Assign) else value


def signature(name: str, module: str, node: ast.stmt) -> str:
    """With no types and no private parameters."""
    if not isinstance(node, ast.FunctionDef) or any("property" in ast.unparse(each) for each in node.decorator_list):
        return name
    for parameter in ast.walk(node.args):
        if isinstance(parameter, ast.arg):
            parameter.annotation = None
    node.args.defaults = [written_out(module, each) for each in node.args.defaults]
    node.args.kw_defaults = [each and written_out(module, each) for each in node.args.kw_defaults]
    parameters = re.sub(r"^(self|cls|typing_context)\b(, )?|, _\w+=\w+", "", ast.unparse(node.args))
    return f"{name}({parameters})"


def entry(name: str, module: str, node: ast.stmt, text: str) -> str:
    inside = members(module, node) if isinstance(node, ast.ClassDef) else {}
    call = signature(name, *inside.get("__init__", (module, node, ""))[:2])
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant | ast.Tuple | ast.Name):
        call += f" = {ast.unparse(node.value)}"
    shown = {
        f"`{signature(member, home, each)}`": " ".join(about.split())
        for member, (home, each, about) in inside.items()
        if member.isidentifier() and member[0] != "_" and member not in FOR_OUR_OWN_USE
    }
    lines = [f"- {member}: {about}" for member, about in shown.items() if about]
    if plain := [member for member, about in shown.items() if not about]:
        lines.insert(0, f"- {', '.join(plain)}")
    parts = [f"### {name}", f"`{call}` ([source](../{file_of(module)}))", text, "\n".join(lines)]
    return "\n\n".join(filter(None, parts))


def has_effect(name: str, settings: Settings) -> bool:
    with warnings.catch_warnings(record=True, action="always") as caught:
        warn_of_idle(settings, [name], on_ray=False)
    return not caught


def default_of(name: str) -> str:
    """That of the first case in which the setting has an effect, and then those that differ from it."""
    cases = {case: Settings.from_dict(given) for case, given in CASES.items() if name not in given}
    in_effect = {case: each for case, each in cases.items() if has_effect(name, each)} or cases
    (first, usual), *others = [(case, getattr(each, name)) for case, each in in_effect.items()]
    if differing := [(case, value) for case, value in others if value != usual]:
        return "; ".join(f"{case} `{json.dumps(value)}`" for case, value in [(first, usual), *differing])
    return "" if usual in (None, Rules()) else f"`{json.dumps(usual)}`"


def table_of_settings() -> str:
    body = next(each.body for each in parsed(Settings.__module__)[0].body if isinstance(each, ast.ClassDef))
    texts = {name: " ".join(text.split()) for name, _, text in definitions(Settings.__module__, body)}
    rows = [f"| `{name}` | {default_of(name)} | {texts[name]} |" for name in sorted(setting_names())]
    return "\n".join([SETTINGS_HEAD, *rows])


def reference() -> str:
    parts = [HEAD.strip()]
    for module, listed in PUBLIC.items():
        exports = [node for name, node, _ in definitions(module, parsed(module)[0].body) if name == listed == "__all__"]
        parts.append(f"## {module}")
        for name in re.findall(r"'(\w+)'", ast.unparse(exports[0])) if exports else listed.split():
            if not (found := find(module, name)):
                raise LookupError(f"{module} does not define {name}")
            parts.append(entry(name, *found))
    parts.append(table_of_settings())
    return re.sub(r"\bdocs/([\w-]+\.md(#[\w-]+)?)", r"[\1](\1)", "\n\n".join(parts)) + "\n"


if __name__ == "__main__":
    (ROOT / "docs/reference.md").write_text(reference(), encoding="utf-8")
