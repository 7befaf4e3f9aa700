"""opencode reads a file, although the model's first call has a slip."""

import json
import subprocess
from pathlib import Path

import pytest

from tools.mock.model import NOTICE

SECRET = "the word is quince"
PROVIDERS = {"chat": "@ai-sdk/openai-compatible", "responses": "@ai-sdk/openai", "messages": "@ai-sdk/anthropic"}
TURNED_OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "EXTERNAL_SKILLS", "CLAUDE_CODE")


def opencode(gateway, api, home, task):
    """Its events. The provider is set up as in docs/clients.md."""
    provider = {
        "npm": PROVIDERS[api],
        "options": {"baseURL": f"{gateway.url}/v1", "apiKey": "key"},
        "models": {"house-model": {}},
    }
    config = {"model": "toolgate/house-model", "provider": {"toolgate": provider}, "share": "disabled"}
    # No setting stops it from installing its plugin package, but it does not if that seems to be there.
    folder = home / ".config/opencode"
    (folder / "node_modules").mkdir(parents=True)
    installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    (folder / "package-lock.json").write_text(json.dumps(installed))
    (folder / "opencode.json").write_text(json.dumps(config))

    environment = {"HOME": str(home), "PATH": "/usr/bin:/bin", **{f"OPENCODE_DISABLE_{it}": "1" for it in TURNED_OFF}}
    program = min(Path(__file__).parent.glob("node/node_modules/opencode-linux-*/bin/opencode"))
    # With a title, it does not ask the model for one.
    command = [program, "run", "--pure", "--format", "json", "--title", "test"]
    done = subprocess.run(command, cwd=home, env=environment, input=task, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stdout + done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("api", PROVIDERS)
@pytest.mark.parametrize(
    ("name", "key", "requests"),
    [("functions.read", "filePath", 2), ("read", "filename", 3)],
    ids=["mended", "re-asked"],
)
def test_opencode_never_sees_a_slip(gateway, tmp_path, api, name, key, requests):
    note = tmp_path / "note.txt"
    note.write_text(SECRET)
    right, slip = {"filePath": str(note)}, {key: str(note)}
    task = f"[stand-in: call read {json.dumps(right)}] [stand-in: slip {name} {json.dumps(slip)}]"
    events = opencode(gateway, api, tmp_path, task)

    (call,) = (event["part"] for event in events if event["type"] == "tool_use")
    assert (call["tool"], call["state"]["input"], call["state"]["status"]) == ("read", right, "completed")
    assert [event["part"]["text"] for event in events if event["type"] == "text"] == [NOTICE]
    assert [answer.status for answer in gateway.upstream.answers] == [200] * requests
    assert SECRET.encode() in gateway.upstream.received[-1].raw
