"""Sends forced requests to a Messages or Chat endpoint, and counts how many got a valid call, and the right one.

The key is read from ANTHROPIC_API_KEY, or with `--api chat` from OPENAI_API_KEY. The upstream bills every request.

Without `--file` it sends its own 72 requests, written by a model, on which toolgate's prompts were tuned. To have a
file's answers scored, write a line as {"request": {...}, "ground_truth": [{"TOOL": {"ARGUMENT": [VALUE, ...]}}]}. An
argument with "" among its values may be left out.
"""

import argparse
import os
import sys
from collections import Counter, defaultdict
from pathlib import Path

import httpx2

from tools.battery import cases
from tools.battery.protocols import APIS, SetupError, send
from tools.battery.scores import COLUMNS, score

KEYS = {"messages": "ANTHROPIC_API_KEY", "chat": "OPENAI_API_KEY"}


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.battery", description=__doc__)
    own, held_out = Path(__file__).with_name("requests.jsonl"), Path(__file__).with_name("held-out.jsonl")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--file", type=Path, default=own, help="JSON Lines, with one forced Messages request a line")
    source.add_argument(
        "--held-out", dest="file", action="store_const", const=held_out, help="36 requests that tuned no wording"
    )
    parser.add_argument("--url", default="http://127.0.0.1:10000", help="the base URL of a gateway or a server")
    parser.add_argument("--api", choices=APIS, default="messages", help="the protocol in which to send the requests")
    parser.add_argument("--model", required=True)
    parser.add_argument("--max-tokens", type=int, default=2048, help="for requests that have none")
    parser.add_argument("--temperature", type=float, help="the newest Claude models take none")
    parser.add_argument("--stream", action="store_true", help="ask for streamed replies")
    return parser.parse_args()


def run(chosen: argparse.Namespace) -> dict[str, Counter[str]]:
    """The counts for each kind of request."""
    battery, api = cases.read(chosen.file), APIS[chosen.api]
    headers = api.headers(os.environ.get(KEYS[chosen.api]) or "none")
    fixed = {"model": chosen.model, "stream": chosen.stream}
    if chosen.temperature is not None:
        fixed["temperature"] = chosen.temperature
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    # llama.cpp closes its connection after a stream without saying so.
    limits = httpx2.Limits(max_keepalive_connections=0)
    with httpx2.Client(base_url=chosen.url, headers=headers, timeout=900, limits=limits) as client:
        for number, case in enumerate(battery, 1):
            verdict, counts = score(case, send(client, api, {"max_tokens": chosen.max_tokens, **case.request, **fixed}))
            print(f"{number:2}/{len(battery)} {case.name}: {verdict}", file=sys.stderr)
            totals[case.kind].update(counts)
    return totals


def main() -> None:
    try:
        totals = run(options())
    except (cases.BadFileError, SetupError) as error:
        sys.exit(str(error))
    overall = sum(totals.values(), Counter[str]())
    print(f"\n{'kind':18}" + "".join(f"{column:>12}" for column in COLUMNS))
    for kind, counts in [*totals.items(), ("all", overall)]:
        print(f"{kind:18}" + "".join(f"{counts[column]:12}" for column in COLUMNS))
    if overall["valid"]:
        print(f"\n{(overall['tokens in'] + overall['tokens out']) / overall['valid']:.0f} tokens for each valid call")


if __name__ == "__main__":
    main()
