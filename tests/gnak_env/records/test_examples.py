import json
import tracemalloc

import numpy as np
import pytest

from agents import evaluate
from gnak_env import read_examples, read_records
from tests.support import DATA


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "games.jsonl"
    evaluate("greedy", "random", games=60, record=path)
    return path.read_text().splitlines()


def assert_reads_as_the_records_do(path):
    expected = [record.examples() for record in read_records(path)]
    for name in expected[0]._fields:
        streamed, whole = ([getattr(each, name) for each in source] for source in (read_examples(path), expected))
        assert streamed[0].dtype == whole[0].dtype
        assert b"".join(map(np.ndarray.tobytes, streamed)) == b"".join(map(np.ndarray.tobytes, whole))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_gives_what_each_record_gives(tmp_path, lines, encoding):
    spaced = [json.dumps(json.loads(line)) for line in lines[:5]]
    others = (DATA / "records-v1.jsonl").read_text().splitlines() + (
        DATA / "release/games.jsonl"
    ).read_text().splitlines()
    (path := tmp_path / "games.jsonl").write_bytes(
        "\r\n\r\n".join([*lines, *spaced, *others, *lines[:3]]).encode(encoding)
    )
    assert_reads_as_the_records_do(path)
    assert len(list(read_examples(path))) < 15


@pytest.mark.parametrize(
    "actions", ["[126,{}]", "[{},0]", "[00,{}]", "[,{}]", "[1 1,{}]", "[999999999999999999999999]", "[0]"]
)
def test_a_fault_gets_the_readers_own_message(tmp_path, lines, actions):
    start, _, played = lines[2].removesuffix("]}").rpartition("[")
    (path := tmp_path / "games.jsonl").write_text("\n".join([*lines[:9], start + actions.format(played) + "}"]))
    with pytest.raises(ValueError, match="line 10") as expected:
        list(read_records(path))
    with pytest.raises(ValueError, match="line 10") as found:
        list(read_examples(path))
    assert str(found.value) == str(expected.value)


def test_memory_stays_flat(tmp_path, lines):
    def peak(copies):
        (path := tmp_path / "games.jsonl").write_text("\n".join(lines * copies))
        tracemalloc.start()
        assert sum(len(examples.actions) for examples in read_examples(path)) > 10_000 * copies
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(40) < 1.2 * peak(4)
