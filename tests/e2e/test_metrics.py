import re
from collections import Counter

from support import CHAT, MESSAGES, RESPONSES, eventually, post, sample

from tools import rig
from tools.mock import wire
from tools.mock.server import Answer

USAGE = {"input": "input_tokens", "output": "output_tokens"}
USAGE |= {"cache_read": "cache_read_input_tokens", "cache_write": "cache_creation_input_tokens"}


def test_the_metrics_after_a_known_mix_equal_the_counts_sent(version, upstream):
    with rig.run(rig.shipped(f"http://127.0.0.1:{upstream.port}"), version, workers=2) as envoy:
        upstream.cache.entries.clear()
        for stream in (False, True):
            post(envoy, MESSAGES, sample(MESSAGES, forced=False, stream=stream))
            post(envoy, CHAT, sample(CHAT, "A long prompt. " * 1000, forced=False, stream=stream))
            for ignored in range(4):
                post(envoy, RESPONSES, sample(RESPONSES, f"[stand-in: ignore {ignored}]", stream=stream))
        tokens = Counter()
        for answer in upstream.answers:
            tokens.update({kind: answer.json["usage"][field] for kind, field in USAGE.items()})

        post(envoy, CHAT, sample(CHAT, n=2))
        post(envoy, "/v1/messages/count_tokens", sample(MESSAGES))
        post(envoy, "/v1/files", b"untouched")
        limited, prose = (
            Answer(429, wire.error("rate_limit_error", "Slow.")),
            Answer(json=wire.message([wire.text("No.")])),
        )
        upstream.play(limited, prose, limited, Answer(pieces=[b"{"]), Answer(pieces=[b"{"], dies=True))
        for name in ("a", "b;.;x=.=y", "c", "d"):
            post(envoy, CHAT, sample(CHAT, model=name))

        expected = {
            'requests_total{dialect="messages",outcome="ok"}': 2,
            'requests_total{dialect="responses",outcome="ok"}': 6,
            'requests_total{dialect="responses",outcome="broken"}': 2,
            'requests_total{dialect="count_tokens",outcome="ok"}': 1,
            'requests_total{dialect="chat",outcome="ok"}': 2,
            'requests_total{dialect="chat",outcome="refused"}': 1,
            'requests_total{dialect="chat",outcome="upstream_error"}': 1,
            'requests_total{dialect="chat",outcome="broken"}': 3,
            'forced_total{step="instruct"}': 2,
            'forced_total{step="correct"}': 2,
            'forced_total{step="constrain"}': 2,
            'forced_total{step="unmet"}': 3,
            'forced_total{step="interrupted"}': 3,
            'reasks_total{result="answered"}': 10,
            'reasks_total{result="failed"}': 1,
            'reask_failures_total{status="429"}': 1,
            'promises_total{result="kept"}': 4,
            'promises_total{result="corrected"}': 4,
            'promises_total{result="unmet"}': 3,
            'promises_total{result="interrupted"}': 3,
            'tokens_total{model="other",kind="input"}': 10,
            'tokens_total{model="other",kind="output"}': 5,
            **{f'tokens_total{{model="claude-sonnet-5-5",kind="{kind}"}}': count for kind, count in tokens.items()},
        }
        eventually(lambda: sum(envoy.counters().values()) >= sum(expected.values()))
        assert envoy.counters() == {f"toolgate_{series}": count for series, count in expected.items()}


def test_the_access_log_tells_each_requests_story_and_no_secret(version, upstream):
    config = rig.shipped(f"http://127.0.0.1:{upstream.port}")
    with rig.run(config, version, options=("--component-log-level", "wasm:debug")) as envoy:
        secret = {"x-api-key": "SECRET", "authorization": "Bearer SECRET"}
        post(envoy, f"{CHAT}?key=SECRET", sample(CHAT, "SECRET [stand-in: ignore 1]", SECRET=1), secret)
        post(envoy, CHAT, sample(CHAT, model="a b\nstatus=200", tool_choice="SECRET"), secret)
        eventually(lambda: envoy.log().count("dialect=") == 2)
        story = (
            r"status=200 flags=- ms=\d+ request_id=req_\d+ dialect=chat outcome=ok model=claude-sonnet-5-5 "
            r"forced=correct reasks_answered=1 reasks_failed=0 reasks_skipped=0 input=\d+ output=\d+ "
            r"cache_read=0 cache_write=0 promise=corrected reask_status=- searches=0 estimated=0 "
            r"upstream=default model_id=claude-sonnet-5-5 error=- tool=weather cost_microdollars=-\n"
        )
        assert re.search(story, envoy.log()) and "SECRET" not in envoy.log()
        assert "model_id=a%20b%0Astatus%3D200 error=invalid_request_error " in envoy.log()
