import shlex
import sys

import pytest

from agents.console.shell import command_line

FOR_CMD = {
    r"C:\runs\td-0": r"C:\runs\td-0",
    r"nets.py:Net@runs\a": r"nets.py:Net@runs\a",
    "": '""',
    "my runs\\": r'"my runs\\"',
    "R&D": '"R&D"',
    "a^b|(c)<d>": '"a^b|(c)<d>"',
    "it's": '"it\'s"',
    '{"a": "b&c"}': '"{""a"": ""b&c""}"',
    r"a\"b": r'"a\\""b"',
    r"a\%PATH%b": r'"a\\"^%"PATH"^%"b"',
}


def test_a_posix_shell_reads_back_the_same_words():
    assert shlex.split(command_line(list(FOR_CMD))) == list(FOR_CMD)


@pytest.mark.parametrize(("word", "quoted"), FOR_CMD.items())
def test_on_windows_a_command_is_quoted_for_cmd(word, quoted, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(sys, "platform", "win32")
        command = command_line(["gnak", word])
    assert command == f"gnak {quoted}"
