import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import counterfoil as cf
from counterfoil.batch.recheck import recheck
from counterfoil.customers import Record


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_recheck_reads_the_letters(explainer, fact, tmp_path):
    record = Record(path := tmp_path / "issued.jsonl")
    record.add_letter(explainer.explain(fact, "approved", n=2), "A-17")
    verdicts = pd.concat(recheck(explainer, path))
    assert (
        verdicts[["reference", "kind", "status"]].values.tolist()
        == [["A-17", "letter", "holds"]] * 2
    )
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_kill_at_any_byte_loses_no_earlier_line(tmp_path):
    Record(path := tmp_path / "issued.jsonl").add({"n": "ü"})
    line = path.read_bytes()
    for earlier in (0, 1):
        for length in range(len(line)):
            path.write_bytes(line * earlier + line[:length])
            Record(path).add({"n": "next"})
            assert [one["n"] for one in lines(path)] == ["ü"] * earlier + ["next"]


def test_writers_take_turns(tmp_path):
    path = tmp_path / "issued.jsonl"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: Record(path).add({"n": n, "text": "x" * 20_000}), range(24)))
    assert sorted(one["n"] for one in lines(path)) == list(range(24))


def test_another_file_is_left_alone(tmp_path):
    (path := tmp_path / "foils.jsonl").write_text('{"found": true}')
    for wrong, cause in ((path, "something else"), (tmp_path / "a.csv", ".jsonl")):
        with pytest.raises(cf.CounterfoilError, match=cause):
            Record(wrong)
    assert path.read_text() == '{"found": true}'
