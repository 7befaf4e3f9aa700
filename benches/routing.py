"""The configuration of the routing rows: a default upstream, five further ones, and prices."""

import json

from benches.conversations import MODEL
from benches.upstream import ELSEWHERE
from tools import rig

PRICED_MODELS = [MODEL, "claude-haiku-4-5", "claude-opus-5-5", "gpt-5", "deepseek-v4"]
PRICES = {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75}


def shipped_config(upstream_port: int) -> rig.Config:
    """Only `sonnet`, which serves the benchmark's model, answers. So a request that goes astray fails its row."""
    url = f"http://127.0.0.1:{upstream_port}"
    elsewhere = url + ELSEWHERE
    upstreams = {
        "opus": {"url": elsewhere, "models": ["claude-opus-*", "global.anthropic.*"]},
        "openai": {"url": elsewhere, "api": "chat", "enforces": True, "models": ["gpt-*", "o3", "o4-mini"]},
        "deepseek": {"url": elsewhere, "models": ["deepseek-*"]},
        "local": {"url": elsewhere, "api": "chat", "models": ["qwen*", "llama3.3"]},
        "sonnet": {"url": url, "models": ["claude-sonnet-*"]},
    }
    settings = {
        "upstream": {"models": ["claude-haiku-*"]},
        "models": {model: {"prices": PRICES} for model in PRICED_MODELS},
    }
    return rig.shipped(elsewhere, UPSTREAMS=json.dumps(upstreams), SETTINGS=json.dumps(settings))
