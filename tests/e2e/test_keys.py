"""Envoy holds the operator's key: the overlays client-keys, operator-key and key-file."""

import pytest
from support import (
    CHAT,
    MESSAGES,
    PATHS,
    assert_a_request_can_ask_for_less,
    assert_error,
    documented,
    eventually,
    get,
    post,
    sample,
)

from tools import rig
from tools.mock import wire
from tools.mock.server import Answer

ONE_CLIENT = "{a: client-key}"
PRIVATE = (
    *("cookie", "proxy-authorization", "forwarded", "x-real-ip", "x-company-token", "origin"),
    *("anthropic-workspace-id", "anthropic-user-profile-id", "anthropic-api-key"),
)


@pytest.fixture(autouse=True)
def operator_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "operator-key")


def test_only_listed_clients_spend_the_key_and_nothing_of_theirs_goes_with_it(version, tls_upstream):
    tls_upstream.reset()
    own = dict.fromkeys(PRIVATE, "client-key") | {"anthropic-beta": "a-beta", "anthropic-new-feature": "on"}
    with rig.run(tls_upstream.shipped_config("operator-key", CLIENT_KEYS=ONE_CLIENT), version) as envoy:
        for path in PATHS:
            for headers in ({}, {"x-api-key": None, "authorization": "Bearer client-key"}):
                assert post(envoy, path, sample(path, "[stand-in: ignore 2]"), own | headers).has_call
            for key in (None, "operator-key"):
                assert_error(post(envoy, path, sample(path), {"x-api-key": key}), path, 401)
        assert b"owned_by" in get(envoy, "/v1/models", {"authorization": "Bearer client-key", **own}).raw
        for closed in ("/v1/files", "/v1/messages/batches", "/v1/models/../files", "/v1/files?/v1/messages"):
            assert post(envoy, closed, b"{}").status == 404

        operators = {"set-cookie": "a=b", "anthropic-organization-id": "operator"}
        tls_upstream.play(Answer(json=wire.message([wire.text("Hi.")]), headers=operators))
        reply = post(envoy, MESSAGES, sample(MESSAGES, forced=False), own)
        assert reply.status == 200 and not operators.keys() & reply.headers.keys()
    assert len(tls_upstream.received) == 20
    for sent in tls_upstream.received:
        assert (sent.headers["x-api-key"], sent.headers["anthropic-beta"]) == ("operator-key", "a-beta")
        assert sent.headers["anthropic-new-feature"] == "on"
        assert "client-key" not in str(sent.headers)


def test_a_request_can_ask_for_less_although_unknown_headers_are_removed(version, tls_upstream):
    with rig.run(tls_upstream.shipped_config("operator-key", CLIENT_KEYS=ONE_CLIENT), version) as envoy:
        assert_a_request_can_ask_for_less(envoy, tls_upstream)


def test_envoy_does_not_start_without_the_key(version, tls_upstream, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    config = tls_upstream.shipped_config("operator-key")
    with pytest.raises(rig.StartError, match="ANTHROPIC_API_KEY"), rig.run(config, version):
        pass


def test_nothing_goes_upstream_with_an_empty_key(version, tls_upstream, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    tls_upstream.reset()
    with rig.run(tls_upstream.shipped_config("operator-key", CLIENT_KEYS=ONE_CLIENT), version) as envoy:
        assert_error(post(envoy, CHAT, sample(CHAT)), CHAT, 401)
    assert tls_upstream.received == []


def test_the_key_rotates_without_a_restart(version, tls_upstream, tmp_path):
    def set_key(key):
        (tmp_path / "new").write_text(documented("key.yaml").replace("THE-KEY", key))
        (tmp_path / "new").rename(tmp_path / "key.yaml")

    def keys_sent():
        tls_upstream.reset()
        assert post(envoy, CHAT, sample(CHAT, "[stand-in: ignore 1]")).has_call
        return [sent.headers["x-api-key"] for sent in tls_upstream.received]

    set_key("old")
    config = tls_upstream.shipped_config("operator-key", "key-file", CLIENT_KEYS=ONE_CLIENT, KEY_FOLDER=str(tmp_path))
    with rig.run(config, version) as envoy:
        assert keys_sent() == ["old", "old"]
        set_key("new")
        eventually(lambda: keys_sent() == ["new", "new"])
