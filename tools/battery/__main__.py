"""Sends forced requests to a gateway's Messages endpoint, and counts how many got a valid call.

The key is read from ANTHROPIC_API_KEY. Every request is billed by the upstream.
"""

import argparse
import json
import os
import sys
import urllib.error
import urllib.request
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import jsonschema

INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
COLUMNS = ("requests", "allowed call", "valid arguments", "input tokens", "output tokens")


def send(url: str, request: dict[str, Any]) -> dict[str, Any]:
    headers = {
        "content-type": "application/json",
        "anthropic-version": "2023-06-01",
        "x-api-key": os.environ.get("ANTHROPIC_API_KEY", "none"),
    }
    post = urllib.request.Request(url.rstrip("/") + "/v1/messages", json.dumps(request).encode(), headers)
    try:
        with urllib.request.urlopen(post, timeout=900) as response:
            reply: dict[str, Any] = json.load(response)
            return reply
    except urllib.error.HTTPError as error:
        problem = f"HTTP {error.code}: {error.read(200).decode(errors='replace')}"
        if error.code in (401, 403, 404):
            sys.exit(f"{problem}\nCheck the URL, the model and ANTHROPIC_API_KEY.")
        return {"problem": problem}
    except OSError as error:
        sys.exit(f"Cannot reach {url}: {error}")


def score(request: dict[str, Any], reply: dict[str, Any]) -> Counter[str]:
    """A reply counts if it holds calls, and the choice allows them all."""
    named = request["tool_choice"].get("name")
    schemas = {tool["name"]: tool["input_schema"] for tool in request["tools"] if named in (None, tool["name"])}
    calls = [block for block in reply.get("content", []) if block["type"] == "tool_use"]
    allowed = bool(calls) and all(call["name"] in schemas for call in calls)
    valid = allowed and all(
        jsonschema.Draft202012Validator(schemas[call["name"]]).is_valid(call["input"]) for call in calls
    )
    usage = reply.get("usage", {})
    counts = (1, allowed, valid, sum(usage.get(count) or 0 for count in INPUT_COUNTS), usage.get("output_tokens", 0))
    return Counter(dict(zip(COLUMNS, map(int, counts), strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.battery", description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:10000", help="the gateway's base URL")
    parser.add_argument("--model", required=True)
    parser.add_argument("--max-tokens", type=int, default=2048)
    parser.add_argument("--held-out", action="store_true", help="send 36 others, on which no wording was tuned")
    options = parser.parse_args()

    source = Path(__file__).with_name("held-out.jsonl" if options.held_out else "requests.jsonl")
    cases = [json.loads(line) for line in source.read_text(encoding="utf-8").splitlines()]
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for number, case in enumerate(cases, 1):
        request = {"model": options.model, "max_tokens": options.max_tokens, **case["request"]}
        reply = send(options.url, request)
        counts = score(request, reply)
        verdict = "ok" if counts["valid arguments"] else "invalid arguments" if counts["allowed call"] else "no call"
        print(f"{number:2}/{len(cases)} {case['id']}: {reply.get('problem', verdict)}", file=sys.stderr)
        totals[case["id"].rsplit("-", 2)[0]].update(counts)

    print(f"\n{'kind':18}" + "".join(f"{column:>17}" for column in COLUMNS))
    for kind, counts in [*totals.items(), ("all", sum(totals.values(), Counter[str]()))]:
        print(f"{kind:18}" + "".join(f"{counts[column]:17}" for column in COLUMNS))


if __name__ == "__main__":
    main()
