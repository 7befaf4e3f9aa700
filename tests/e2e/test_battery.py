"""The battery's command line, before a gateway and before an upstream that leaves the call out."""

import json
import subprocess
import sys

import pytest
from support import MESSAGES, MODEL, eventually, sample

from tools import rig
from tools.battery import cases, scores
from tools.battery.protocols import APIS, Call, Reply


def battery(url, file, *options):
    command = [sys.executable, "-m", "tools.battery", "--url", url, "--model", MODEL, "--file", file, *options]
    return subprocess.run(command, cwd=rig.ROOT, capture_output=True, text=True)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("options", [[], ["--stream"]])
def test_it_counts_calls_and_the_tokens_of_all_attempts(upstream, tmp_path, api, options):
    truth = [{"weather": {"city": ["Oslo"]}}]
    entries = [
        sample(MESSAGES),
        {"request": sample(MESSAGES, '[stand-in: wrong 1 {"city": "Oslo"}]'), "ground_truth": truth},
        {"request": sample(MESSAGES, '[stand-in: wrong 1 {"city": "Rome"}]'), "ground_truth": truth},
        {"id": "invalid", "request": sample(MESSAGES, '[stand-in: wrong 3 {"city": {}}]')},
        {"id": "prose", "kind": "stubborn", "request": sample(MESSAGES, "[stand-in: ignore 3]")},
    ]
    file = tmp_path / "requests.jsonl"
    file.write_text("\n\n".join(map(json.dumps, entries)), encoding="utf-8-sig", newline="\r\n")
    with rig.run(rig.shipped(f"http://127.0.0.1:{upstream.port}")) as envoy:
        done = battery(envoy.url, file, "--api", api, *options)
        rows = {kind: list(map(int, counts)) for kind, *counts in map(str.split, done.stdout.splitlines()[2:5])}
        marks = {kind: counts[:5] for kind, counts in rows.items()}
        assert marks == {"other": [4, 4, 3, 2, 1], "stubborn": [1, 0, 0, 0, 0], "all": [5, 4, 3, 2, 1]}, done.stderr
        attempts, *tokens = rows["all"][5:]
        assert attempts == len(upstream.received)
        eventually(lambda: sum(tokens) == sum(count for name, count in envoy.counters().items() if "tokens" in name))
    assert "invalid: invalid arguments: $.city" in done.stderr
    assert bool(upstream.received[0].body.get("stream")) == bool(options)


RIGHT = {"city": "Oslo", "stops": [{"days": 1}]}


@pytest.mark.parametrize(
    ("calls", "is_correct"),
    [
        ([RIGHT], True),
        ([RIGHT | {"city": "Oslo, Norway", "units": "c"}], True),
        ([RIGHT | {"stops": [{"days": 1.0}]}], True),
        ([RIGHT, RIGHT], False),
        ([{"city": "Oslo"}], False),
        ([RIGHT | {"units": "f"}], False),
        ([RIGHT | {"other": 1}], False),
        ([RIGHT | {"stops": [{"days": True}]}], False),
        ([RIGHT | {"stops": [{"days": 1}, {"days": 1}]}], False),
    ],
)
def test_only_one_call_with_accepted_values_is_correct(calls, is_correct):
    accepted = {"city": ["Oslo", "Oslo, Norway"], "units": ["", "c"], "stops": [[{"days": [1]}]]}
    case = cases.parse(json.dumps({"request": sample(MESSAGES), "ground_truth": [{"weather": accepted}]}), "")
    _, counts = scores.score(case, Reply(dict(enumerate(Call("weather", json.dumps(call)) for call in calls))))
    assert (counts["valid"], counts["correct"]) == (1, is_correct)


def test_a_history_is_translated_for_chat():
    history = [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "weather", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "Rain."}]},
    ]
    call = {"id": "a", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    assert APIS["chat"].write(sample(MESSAGES, messages=history, system="Be brief.", stream=False))["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "a", "content": "Rain."},
    ]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "holds no requests"),
        (b"\n{\n", ":2: each line must be one JSON object"),
        (json.dumps(sample(MESSAGES, forced=False)).encode(), ":1: a request needs"),
        (json.dumps(sample(MESSAGES, ground_truth=[{"weather": {"city": "Oslo"}}])).encode(), "ground_truth must be"),
        (json.dumps(sample(MESSAGES)).encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, problem):
    (tmp_path / "requests.jsonl").write_bytes(content)
    with pytest.raises(cases.BadFileError, match=problem):
        cases.read(tmp_path / "requests.jsonl")
