"""The battery's command line, before a gateway and before an upstream that leaves the call out."""

import json
import subprocess
import sys

import pytest
from support import MESSAGES, MODEL, sample

from tools import rig
from tools.battery import cases


def battery(url, file, *options):
    command = [sys.executable, "-m", "tools.battery", "--url", url, "--model", MODEL, "--file", file, *options]
    return subprocess.run(command, cwd=rig.ROOT, capture_output=True, text=True)


@pytest.mark.parametrize("options", [[], ["--stream"]])
def test_it_counts_allowed_and_valid_calls_in_any_file(upstream, tmp_path, options):
    entries = [
        sample(MESSAGES),
        {"id": "invalid", "request": sample(MESSAGES, '[stand-in: wrong 3 {"city": {}}]')},
        {"id": "prose", "kind": "stubborn", "request": sample(MESSAGES, "[stand-in: ignore 3]")},
    ]
    file = tmp_path / "requests.jsonl"
    file.write_text("\n\n".join(map(json.dumps, entries)), encoding="utf-8-sig", newline="\r\n")
    with rig.run(rig.shipped(f"http://127.0.0.1:{upstream.port}")) as envoy:
        done = battery(envoy.url, file, *options)
    rows = [line.split()[:4] for line in done.stdout.splitlines()[2:]]
    assert rows == [["other", "2", "2", "1"], ["stubborn", "1", "0", "0"], ["all", "3", "2", "1"]], done.stderr
    assert "invalid: invalid arguments: $.city" in done.stderr
    assert upstream.received[0].body.get("stream") == bool(options)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "holds no requests"),
        (b"\n{\n", ":2: each line must be one JSON object"),
        (json.dumps(sample(MESSAGES, forced=False)).encode(), ":1: a request needs"),
        (json.dumps(sample(MESSAGES)).encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, content, problem):
    (tmp_path / "requests.jsonl").write_bytes(content)
    with pytest.raises(cases.BadFileError, match=problem):
        cases.read(tmp_path / "requests.jsonl")
