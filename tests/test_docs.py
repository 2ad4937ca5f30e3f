"""The docs' examples run, their links lead somewhere, and their tables match the code."""

import re
import shlex
from dataclasses import fields
from pathlib import Path

import pytest

from agents import load_policy
from agents.cli import main, make_parser
from agents.training.settings import Settings
from docs.make_reference import reference
from gnak_env import ACTION_KINDS, Game, Rules, env, observation_layout
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def table(page, first_header):
    """The rows of the tables with this first header, as lists of cells."""
    tables = (ROOT / "docs" / page).read_text().split(f"\n| {first_header} |")[1:]
    lines = [line for text in tables for line in text.split("\n\n")[0].splitlines()[2:]]
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)
        if named := re.match(r"# (\w+\.py)\n", block):  # a file that the page goes on to use
            Path(named[1]).write_text(block)
    if page.name == "your-agent.md":
        assert load_policy("mine.py:last_legal").act(Game()) in Game().legal_actions()
    if page.name == "tutorial.md":  # it ends with a command that compares the runs that it has made
        main(shlex.split(blocks(page, "sh")[-1])[1:])
        assert all(method in Path("paper/results.tex").read_text() for method in ("mine", "baseline"))
        assert Path("paper/curves.pdf").exists()


def test_the_commands_are_accepted():
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]
    commands = [
        re.sub(r"^(gnak |python (?=\w+\.py))(\w+)(\.py)?", r"\2", line)
        for line in lines
        if re.match(r"gnak |python (train|evaluate)", line)
    ]
    assert len(commands) > 15
    for command in commands:
        make_parser().parse_args(shlex.split(command, comments=True))


@each_page
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    listed = (ROOT / "README.md").read_text().split("## Documentation")[1]
    pages = [*PAGES[1:], ROOT / "CHANGELOG.md"]
    assert [page.name for page in pages if f"({page.relative_to(ROOT).as_posix()})" not in listed] == []


def test_the_reference_is_up_to_date():
    assert (ROOT / "docs/reference.md").read_text() == reference(), "run python docs/make_reference.py"


def test_the_action_and_observation_tables_match_the_code():
    assert [row[:2] for row in table("environment.md", "kind")] == [
        [kind, f"{numbers[0]} to {numbers[-1]}"] for kind, numbers in ACTION_KINDS.items()
    ]
    assert [row[:4] for row in table("environment.md", "field")] == [
        [name, str(field.start), " \N{MULTIPLICATION SIGN} ".join(map(str, field.shape or (1,))), str(field.high)]
        for name, field in observation_layout().items()
    ]
    text, table_env = (ROOT / "docs/environment.md").read_text(), env()
    for space in (table_env.observation_space("prune_0")["observation"], table_env.state_space):
        assert f"shape `{space.shape}`" in text
    assert ", ".join(f"`{agent}`" for agent in table_env.possible_agents) in text


def test_the_tables_of_options_match_the_code():
    assert [row[:2] for row in table("rules.md", "`Rules` field")] == [[f.name, str(f.default)] for f in fields(Rules)]
    assert {row[0] for row in table("positions.md", "key")} == {*Game().to_position(), "steps_left", "shared"}


def test_every_setting_has_its_meaning_and_its_defaults():
    rows = {name: cells for name, *cells in table("reference.md", "setting")}
    assert [setting.name for setting in fields(Settings) if not rows[setting.name][1]] == []
    for algo in ("mappo", "ppo"):
        assert f"; {algo} `{Settings.from_dict({'algo': algo}).trace_decay}`" in rows["trace_decay"][0]
    assert "torch" not in rows["hidden"][0]  # which has no effect there
