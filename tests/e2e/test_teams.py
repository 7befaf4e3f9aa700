"""The overlay `teams`, before a mock of the rate limit service."""

import itertools
import json
import re
import threading
from collections import Counter

import pytest
import yaml
from rate_limit import RateLimitService
from support import (
    CHAT,
    MESSAGES,
    MODEL,
    PATHS,
    assert_a_request_can_ask_for_less,
    assert_error,
    documented,
    eventually,
    get,
    post,
    sample,
    send,
    stall_until,
)

from tools import configure, rig
from tools.mock import wire
from tools.mock.server import Answer

SEARCH, SUPPORT = {"x-api-key": "key-1"}, {"x-api-key": "key-2"}
USAGE = {"input": "input_tokens", "output": "output_tokens"}
USAGE |= {"cache_read": "cache_read_input_tokens", "cache_write": "cache_creation_input_tokens"}


@pytest.fixture
def service():
    with RateLimitService(yaml.safe_load(documented("ratelimit.yaml"))) as service:
        yield service


@pytest.fixture
def start(version, upstream, service, tmp_path, monkeypatch):
    """Runs `teams`, and after it these recipes."""
    monkeypatch.setenv("ANTHROPIC_API_KEY", "operator-key")

    def start(*recipes, overlays=(), **variables):
        recipes = ["no-team-counters.yaml"] * (version == rig.OLDEST) + list(recipes)
        for name in (*recipes, "filter.yaml"):
            (tmp_path / name).write_text(documented(name).replace("toolgate.wasm", str(rig.WASM)))
        config = rig.shipped(
            f"http://127.0.0.1:{upstream.port}",
            *["operator-key", "teams", *overlays] + [tmp_path / name for name in recipes],
            CLIENT_KEYS="{search: [key-1, key-3], support: key-2}",
            RATE_LIMIT_HOST="127.0.0.1",
            RATE_LIMIT_PORT=str(service.port),
            FILTER_FOLDER=str(tmp_path),
            **variables,
        )
        # As the script and the image do.
        (keys := tmp_path / "keys.json").write_text(configure.client_keys.move_out(config, keys))
        return rig.run(config, version)

    return start


@pytest.fixture
def envoy(start):
    with start() as envoy:
        yield envoy


def logged(envoy):
    return [json.loads(line) for line in envoy.log().splitlines() if line.startswith("{") and line.endswith("}")]


def test_each_team_is_charged_what_the_upstream_billed_and_stops_at_its_budget(version, envoy, upstream, service):
    billed = {"search": Counter(), "support": Counter()}
    for team, key in (("search", SEARCH), ("support", SUPPORT)):
        upstream.reset()
        for path in PATHS:
            for stream in (False, True):
                request = sample(path, f"{team} " * 2000 + "[stand-in: ignore 2]", stream=stream)
                assert post(envoy, path, request, key | {"x-team": "someone-else"}).has_call
        for answer in upstream.answers:
            billed[team].update({kind: answer.json["usage"][field] for kind, field in USAGE.items()})
        assert len(upstream.received) == 18 and not any("x-team" in sent.headers for sent in upstream.received)

    totals = {team: tokens.total() for team, tokens in billed.items()}
    eventually(lambda: service.spent == totals and len(logged(envoy)) == 12)
    assert {team: sum(int(it["total"]) for it in logged(envoy) if it["team"] == team) for team in totals} == totals
    if version != rig.OLDEST:
        series = r'^envoy_team_(\w+)_tokens\{team="(\w+)",model="claude-sonnet-5-5"\} (\d+)$'
        found = re.findall(series, envoy.admin("/stats/prometheus"), re.M)
        expected = {(kind, team, str(count)) for team, tokens in billed.items() for kind, count in tokens.items()}
        assert set(found) == expected

    service.config["descriptors"][0]["rate_limit"]["requests_per_unit"] = totals["search"] - 1
    upstream.reset()
    for path in PATHS:
        assert_error(post(envoy, path, sample(path), SEARCH), path, 429)
        assert post(envoy, path, sample(path), SUPPORT).has_call
    assert len(upstream.received) == len(PATHS)

    service.stop()
    assert_error(post(envoy, CHAT, sample(CHAT), SUPPORT), CHAT, 503)


@pytest.mark.parametrize(
    ("recipes", "settings"),
    [([], "{filter_state: [searches]}"), (["reloadable.yaml"], ""), (["per-route.yaml"], "{filter_state: searches}")],
    ids=["SETTINGS", "reloadable", "per-route"],
)
def test_both_keys_of_a_team_are_charged_beside_other_recipes(start, upstream, service, recipes, settings):
    with start(*recipes, SETTINGS=settings) as envoy:
        for headers in (SEARCH, {"x-api-key": "key-3", "x-attempts": "1"}):
            assert post(envoy, CHAT, sample(CHAT), headers).has_call
        billed = sum(answer.json["usage"][field] for answer in upstream.answers for field in USAGE.values())
        eventually(lambda: service.spent == {"search": billed} and len(logged(envoy)) == 2)
        assert sum(int(line["total"]) for line in logged(envoy)) == billed


@pytest.mark.parametrize("forced", [False, True])
def test_a_client_that_leaves_before_an_unstreamed_reply_is_charged_an_estimate(envoy, upstream, service, forced):
    upstream.script = stall_until(left := threading.Event())
    for count, path in enumerate(PATHS, 1):
        connection = send(envoy, path, sample(path, "word " * 50_000, forced), SEARCH)
        eventually(lambda count=count: len(upstream.received) == count)
        connection.close()
    eventually(lambda: len(logged(envoy)) == 3)
    left.set()
    for line in logged(envoy):
        assert (line["outcome"], line["estimated"]) == ("client_left", "1") and 60_000 < int(line["total"]) < 65_000
    eventually(lambda: service.spent["search"] == sum(int(line["total"]) for line in logged(envoy)))


def test_a_teams_request_can_ask_for_less(envoy, upstream):
    assert_a_request_can_ask_for_less(envoy, upstream, SEARCH)


def test_a_client_that_leaves_in_mid_stream_is_charged_an_estimate(envoy, upstream, service):
    left = threading.Event()

    def all_but_the_end():
        yield from wire.frames(wire.message([wire.text("word " * 400 + "END")]), piece=100)[:-3]
        left.wait(30)

    upstream.play(Answer(pieces=all_but_the_end(), headers={"content-type": "text/event-stream"}))
    connection = send(envoy, MESSAGES, sample(MESSAGES, forced=False, stream=True), SEARCH)
    with connection.getresponse() as response:
        assert any(b"END" in line for line in response)
    connection.close()
    eventually(lambda: service.spent["search"] and logged(envoy))
    left.set()
    (line,) = logged(envoy)
    assert (line["outcome"], line["estimated"]) == ("client_left", "1")
    assert 250 < int(line["output"]) < 1000 and service.spent["search"] == int(line["total"])


PRICES = {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75}


def test_a_team_is_charged_money_and_stops_at_its_budget_while_another_goes_on(start, upstream, service):
    settings = yaml.safe_dump({"models": {MODEL: {"prices": PRICES}}})
    with start(overlays=["team-money"], SETTINGS=settings) as envoy:
        costs = []
        for path, words, status in zip(PATHS, ("ignore 1", "ignore 3", "ignore 2"), (200, 422, 200), strict=True):
            upstream.reset()
            assert post(envoy, path, sample(path, "word " * 2000 + f"[stand-in: {words}]"), SEARCH).status == status
            usages = [answer.json["usage"] for answer in upstream.answers]
            costs.append(sum(usage[field] * PRICES[kind] for usage in usages for kind, field in USAGE.items()))
        assert post(envoy, CHAT, sample(CHAT, model="claude-opus-5-5"), SEARCH).has_call
        eventually(lambda: len(logged(envoy)) == 4)
        *priced, unpriced = (line["cost_microdollars"] for line in logged(envoy))
        assert list(map(int, priced)) == pytest.approx(costs, abs=0.5) and unpriced is None
        causes = [(line["error"], line["tool"]) for line in logged(envoy)]
        assert causes == [(None, "weather"), ("tool_call_missing", "weather"), (None, "weather"), (None, None)]
        tokens = sum(int(line["total"]) for line in logged(envoy))
        eventually(lambda: (service.money["search"], service.spent["search"]) == (sum(map(int, priced)), tokens))

        limit = {"requests_per_unit": service.money["search"] - 1}
        service.config["descriptors"].append({"key": "team_microdollars", "value": "search", "rate_limit": limit})
        upstream.reset()
        for path in PATHS:
            assert_error(post(envoy, path, sample(path), SEARCH), path, 429)
            assert post(envoy, path, sample(path), SUPPORT).has_call
        assert len(upstream.received) == len(PATHS)


def test_a_team_may_use_only_its_own_models(start, upstream):
    with start("allowed-models.yaml", SETTINGS="aliases: {qwen-fast: claude-opus-5-5, cheap: qwen3}") as envoy:
        for path, stream in itertools.product(PATHS, (False, True)):
            for model in (MODEL, "qwen-fast", "my-qwen", 'x"\nqwen', None):
                reply = post(envoy, path, sample(path, "\ud83d", forced=False, model=model, stream=stream), SUPPORT)
                assert_error(reply, path, 400 if model is None and path != MESSAGES else 403)
                assert reply.status == 400 or "may not use the model" in reply.json["error"]["message"]
        twice = json.dumps(sample(MESSAGES, model="qwen3") | {"Model": MODEL}).encode()
        assert_error(post(envoy, MESSAGES, twice, SUPPORT), MESSAGES, 400)
        assert upstream.received == []
        for path in PATHS:
            assert post(envoy, path, sample(path), SEARCH).has_call
            for model in ("Qwen3:8b", "cheap", "claude-haiku-4-5"):
                assert post(envoy, path, sample(path, model=model), SUPPORT).has_call
        assert get(envoy, "/v1/models", SUPPORT).status == 200
        eventually(lambda: ("refused", "model_not_allowed") in {(it["outcome"], it["error"]) for it in logged(envoy)})
