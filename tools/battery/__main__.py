"""Sends forced requests to a Messages endpoint, and counts how many got a valid call.

The key is read from ANTHROPIC_API_KEY. Every request is billed by the upstream.
"""

import argparse
import os
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import anthropic
import httpx2
import jsonschema
import referencing

from tools.battery import cases
from tools.battery.cases import Case, Json

INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
COLUMNS = ("requests", "allowed call", "valid arguments", "input tokens", "output tokens")


def send(client: anthropic.Anthropic, request: Json, is_streamed: bool) -> Json:
    """The reply, or `{"problem": ...}` if it was an error."""
    # The SDK has parameters only for the members that it knows, and a file may hold any.
    named: dict[str, Any] = {key: request[key] for key in ("model", "max_tokens", "messages")}
    try:
        if not is_streamed:
            return dict(
                client.messages.create(**named, extra_body={**request, "stream": False}).to_dict(warnings=False)
            )
        with client.messages.stream(**named, extra_body={**request, "stream": True}) as events:
            return dict(events.get_final_message().to_dict(warnings=False))
    except (anthropic.AuthenticationError, anthropic.PermissionDeniedError, anthropic.NotFoundError) as error:
        sys.exit(f"{error}\nCheck the URL, the model and ANTHROPIC_API_KEY.")
    except anthropic.APIStatusError as error:
        return {"problem": str(error)}
    except anthropic.APIConnectionError as error:
        if isinstance(error.__cause__, httpx2.ConnectError):
            sys.exit(f"Cannot reach {client.base_url}: {error.__cause__}")
        return {"problem": f"the connection broke: {error.__cause__}"}
    except httpx2.TransportError as error:
        return {"problem": f"the connection broke: {error}"}


def score(case: Case, reply: Json) -> tuple[str, Counter[str]]:
    """A verdict in words, and the counts. A reply counts if it holds calls, and the choice allows them all."""
    schemas = case.allowed_schemas()
    calls = [block for block in reply.get("content") or [] if block["type"] == "tool_use"]
    is_allowed = bool(calls) and all(call["name"] in schemas for call in calls)
    faults = [fault for call in calls if is_allowed for fault in faults_of(call["input"], schemas[call["name"]])]
    usage = reply.get("usage") or {}
    tokens = (sum(usage.get(count) or 0 for count in INPUT_COUNTS), usage.get("output_tokens", 0))
    counts = Counter(dict(zip(COLUMNS, (1, int(is_allowed), int(is_allowed and not faults), *tokens), strict=True)))
    if not is_allowed:
        return reply.get("problem", f"no allowed call, with stop reason {reply.get('stop_reason')}"), counts
    return f"invalid arguments: {'; '.join(faults)}" if faults else "ok", counts


def faults_of(arguments: Json, schema: Json) -> list[str]:
    validator = jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())
    return [f"{fault.json_path}: {fault.message}" for fault in validator.iter_errors(arguments)]


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.battery", description=__doc__)
    own, held_out = Path(__file__).with_name("requests.jsonl"), Path(__file__).with_name("held-out.jsonl")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--file", type=Path, default=own, help="JSON Lines, with one forced Messages request a line")
    source.add_argument(
        "--held-out", dest="file", action="store_const", const=held_out, help="36 requests that tuned no wording"
    )
    parser.add_argument("--url", default="http://127.0.0.1:10000", help="the base URL of a gateway or a server")
    parser.add_argument("--model", required=True)
    parser.add_argument("--max-tokens", type=int, default=2048, help="for requests that have none")
    parser.add_argument("--temperature", type=float, help="the newest Claude models take none")
    parser.add_argument("--stream", action="store_true", help="ask for streamed replies")
    return parser.parse_args()


def main() -> None:
    chosen = options()
    try:
        battery = cases.read(chosen.file)
    except cases.BadFileError as error:
        sys.exit(str(error))
    client = anthropic.Anthropic(
        base_url=chosen.url,
        api_key=os.environ.get("ANTHROPIC_API_KEY") or "none",
        # Later versions refuse a temperature.
        default_headers={"anthropic-version": "2023-06-01"},
        max_retries=0,
        timeout=900,
    )
    sampling = {} if chosen.temperature is None else {"temperature": chosen.temperature}
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for number, case in enumerate(battery, 1):
        request = {"max_tokens": chosen.max_tokens, **case.request, "model": chosen.model, **sampling}
        verdict, counts = score(case, send(client, request, chosen.stream))
        print(f"{number:2}/{len(battery)} {case.name}: {verdict}", file=sys.stderr)
        totals[case.kind].update(counts)

    print(f"\n{'kind':18}" + "".join(f"{column:>17}" for column in COLUMNS))
    for kind, counts in [*totals.items(), ("all", sum(totals.values(), Counter[str]()))]:
        print(f"{kind:18}" + "".join(f"{counts[column]:17}" for column in COLUMNS))


if __name__ == "__main__":
    main()
