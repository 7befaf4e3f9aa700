"""The real coding agents finish a task that runs a tool. They are large downloads: `make test-agents`."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support import MODEL

from tools.standin.model import NOTICE

pytestmark = pytest.mark.agents

SECRET = "the word is quince"


def run(pattern, arguments, home, environment):
    program = next(path for path in Path(os.environ["AGENTS_BIN"]).parent.glob(pattern) if path.is_file())
    (home / "note.txt").write_text(SECRET)
    # Anything but loopback goes to a proxy that is not there.
    closed = {"HTTPS_PROXY": "http://127.0.0.1:9", "HTTP_PROXY": "http://127.0.0.1:9", "NO_PROXY": "127.0.0.1"}
    environment = {"HOME": str(home), "PATH": "/usr/bin:/bin", **closed, **environment}
    done = subprocess.run(
        [program, *arguments], cwd=home, env=environment, input="", capture_output=True, text=True, timeout=180
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_the_tool_ran(upstream):
    assert not upstream.refusals()
    assert any(SECRET.encode() in sent.raw and b'"signature"' in sent.raw for sent in upstream.received)


def test_claude_code(gateway, tmp_path):
    task = f"[stand-in: call Read {json.dumps({'file_path': str(tmp_path / 'note.txt')})}]"
    environment = {
        "ANTHROPIC_BASE_URL": gateway.url,
        "ANTHROPIC_API_KEY": "key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
    arguments = ["-p", task, "--model", MODEL, "--allowedTools", "Read"]
    assert NOTICE in run("lib/*/site-packages/claude_agent_sdk/_bundled/claude", arguments, tmp_path, environment)
    assert_the_tool_ran(gateway.upstream)


def test_codex(gateway, tmp_path):
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text(f"""
        model = "{MODEL}"
        model_provider = "toolgate"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false

        [model_providers.toolgate]
        name = "toolgate"
        base_url = "{gateway.url}/v1"
        env_key = "ANTHROPIC_API_KEY"
    """)
    arguments = ["exec", "--skip-git-repo-check", '[stand-in: call exec_command {"cmd": "cat note.txt"}]']
    assert NOTICE in run(
        "lib/*/site-packages/codex_cli_bin/**/codex", arguments, tmp_path, {"ANTHROPIC_API_KEY": "key"}
    )
    assert_the_tool_ran(gateway.upstream)
