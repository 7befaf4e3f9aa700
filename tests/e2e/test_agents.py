"""The real coding agents finish a task that runs a tool. They are large downloads: `make test-agents`."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from support import CHAT, MODEL, chat_overflow, eventually

from tools import rig
from tools.mock import search, wire
from tools.mock.chat import wire as chat_wire
from tools.mock.model import NOTICE
from tools.mock.server import Answer

pytestmark = pytest.mark.agents

SECRET = "the word is quince"
READ_THE_NOTE = '[stand-in: call exec_command {"cmd": "cat note.txt"}]'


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


def claude_code(envoy, home, directions="", model=MODEL):
    """Has Claude Code read the note."""
    task = f"[stand-in: call Read {json.dumps({'file_path': str(home / 'note.txt')})}] {directions}"
    environment = {
        "ANTHROPIC_BASE_URL": envoy.url,
        "ANTHROPIC_API_KEY": "key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
    arguments = ["-p", task, "--model", model, "--allowedTools", "Read"]
    return run("lib/*/site-packages/claude_agent_sdk/_bundled/claude", arguments, home, environment)


def test_claude_code(gateway, tmp_path):
    assert NOTICE in claude_code(gateway, tmp_path)
    assert_the_tool_ran(gateway.upstream)


@pytest.mark.parametrize(
    ("name", "key", "result"),
    [("functions.read", "file_path", "mended"), ("Read", "filename", "corrected"), ("Open", "file_path", "corrected")],
)
def test_claude_code_never_sees_a_slip_when_every_request_is_checked(version, upstream, tmp_path, name, key, result):
    config, note = rig.shipped(f"http://127.0.0.1:{upstream.port}"), str(tmp_path / "note.txt")
    rig.settings(config)["check"] = "always"
    with rig.run(config, version) as envoy:
        assert NOTICE in claude_code(envoy, tmp_path, f"[stand-in: slip {name} {json.dumps({key: note})}]")
        eventually(lambda: envoy.counters().get(f'toolgate_promises_total{{result="{result}"}}') == 1)
        assert envoy.counters().get('toolgate_reasks_total{result="answered"}', 0) == (result == "corrected")
    assert not upstream.refusals()
    # Claude Code would get over the slip by itself, but its history would then hold the failed call.
    history = [block for _, turn in wire.turns(upstream.received[-1].body) for block in turn]
    (call,), (outcome,) = (
        [block for block in history if block["type"] == kind] for kind in ("tool_use", "tool_result")
    )
    assert (call["name"], call["input"]) == ("Read", {"file_path": note}) and SECRET in str(outcome)


@pytest.fixture
def codex(gateway, tmp_path):
    return set_up_codex(gateway, tmp_path)


def set_up_codex(gateway, tmp_path, model=MODEL):
    """Runs `codex exec` as docs/clients.md sets it up, with more settings if they are given."""
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text(f"""
        model = "{model}"
        model_provider = "toolgate"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false

        [model_providers.toolgate]
        name = "toolgate"
        base_url = "{gateway.url}/v1"
        env_key = "ANTHROPIC_API_KEY"
    """)

    def execute(*arguments, settings=()):
        command = [*(f"--config={setting}" for setting in settings), "exec", "--skip-git-repo-check", *arguments]
        return run("lib/*/site-packages/codex_cli_bin/**/codex", command, tmp_path, {"ANTHROPIC_API_KEY": "key"})

    return execute


def test_codex_runs_a_tool_and_is_offered_no_search_that_it_did_not_ask_for(codex, gateway):
    assert NOTICE in codex(READ_THE_NOTE)
    assert_the_tool_ran(gateway.upstream)
    assert not any(search.is_offered(sent.body) for sent in gateway.upstream.received)


def test_codex_survives_a_silence_longer_than_its_idle_timer(codex, gateway):
    start, ping, *rest = wire.frames(wire.message([wire.text(NOTICE)]))

    def only_pings_for_five_seconds():
        yield start
        for _ in range(20):
            time.sleep(0.25)
            yield ping
        yield from rest

    gateway.upstream.play(Answer(pieces=only_pings_for_five_seconds(), headers={"content-type": "text/event-stream"}))
    assert NOTICE in codex("Think hard.", settings=["model_providers.toolgate.stream_idle_timeout_ms=2500"])
    assert len(gateway.upstream.received) == 1


def test_codex_finishes_a_task_through_a_sub_agent(codex, gateway):
    report = "The sub-agent has read the note."
    parents_calls = [
        ("spawn_agent", {"task_name": "reader", "message": READ_THE_NOTE, "fork_turns": "none"}),
        ("wait_agent", {"timeout_ms": 30_000}),
    ]

    def parent_and_sub_agent(request):
        is_parent = b"Delegate this." in request.raw
        if not is_parent:
            # The mock itself makes the call, if the task has reached it.
            return Answer(json=wire.message([wire.text(report)])) if SECRET.encode() in request.raw else None
        if report.encode() in request.raw or not parents_calls:
            return Answer(json=wire.message([wire.text(report if report.encode() in request.raw else "No report.")]))
        suffix, arguments = parents_calls.pop(0)
        name = next(tool["name"] for tool in request.body["tools"] if tool["name"].endswith(suffix))
        return Answer(json=wire.message([wire.call(name, arguments)]))

    gateway.upstream.script = parent_and_sub_agent
    assert report in codex("Delegate this.", settings=["features.multi_agent_v2=true"])
    assert not gateway.upstream.refusals()


@pytest.mark.parametrize("pause", ["", "[stand-in: pause]"], ids=["at once", "paused"])
def test_codex_searches_and_then_takes_another_turn(codex, gateway, pause):
    live = ['web_search="live"']
    assert f"The mock found that {search.FINDING}." in codex(f"[stand-in: search the news] {pause}", settings=live)
    assert NOTICE in codex("resume", "--last", f"Thanks. {READ_THE_NOTE}", settings=live)
    assert_the_tool_ran(gateway.upstream)
    replayed = [block["type"] for block in wire.turns(gateway.upstream.received[-1].body)[1][1]]
    assert replayed[:4] == ["thinking", "server_tool_use", "web_search_tool_result", "thinking"]


# The second of these must get its signature back, and the third its reasoning.
CHAT_MODELS = pytest.mark.parametrize("model", ["local-model", "gemini-3-pro", "deepseek-v4-pro"])
SUMMARY = "The note has been read."


def assert_the_tool_ran_through_chat(upstream):
    assert not upstream.refusals()
    assert {sent.path for sent in upstream.received if sent.method == "POST"} == {CHAT}
    assert any(turn["role"] == "tool" and SECRET in turn["content"] for turn in upstream.received[-1].body["messages"])


@CHAT_MODELS
def test_claude_code_before_a_chat_upstream(chat_gateway, tmp_path, model):
    assert NOTICE in claude_code(chat_gateway, tmp_path, model=model)
    assert_the_tool_ran_through_chat(chat_gateway.upstream)


@CHAT_MODELS
def test_codex_before_a_chat_upstream(chat_gateway, tmp_path, model):
    assert NOTICE in set_up_codex(chat_gateway, tmp_path, model)(READ_THE_NOTE)
    assert_the_tool_ran_through_chat(chat_gateway.upstream)


def overflow_until_compacted(request):
    """A conversation with the note in it is too long, unless it ends by asking for a summary."""
    last = request.body["messages"][-1]
    if last["role"] == "user" and "summary" in str(last["content"]).lower() and SUMMARY.encode() not in request.raw:
        words = f"<summary>{SUMMARY}</summary>"
    elif SUMMARY.encode() in request.raw:
        words = "Compacted."
    else:
        return chat_overflow() if SECRET.encode() in request.raw else None
    return Answer(json=chat_wire.completion(wire.message([wire.text(words)])))


def test_claude_code_compacts_on_a_chat_upstreams_overflow(chat_gateway, tmp_path):
    chat_gateway.upstream.script = overflow_until_compacted
    assert "Compacted." in claude_code(chat_gateway, tmp_path, model="local-model")
    assert len(chat_gateway.upstream.refusals()) == 1


def test_codex_compacts_in_the_turn_after_a_chat_upstreams_overflow(chat_gateway, tmp_path):
    codex = set_up_codex(chat_gateway, tmp_path, "local-model")
    chat_gateway.upstream.script = overflow_until_compacted
    with pytest.raises(AssertionError, match="ran out of room"):
        codex(READ_THE_NOTE)
    assert "Compacted." in codex("resume", "--last", "Go on.")
