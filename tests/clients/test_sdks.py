"""The SDKs for Node and Go ask for a booking. Each keeps its default of retrying what it thinks worth it."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest
from support import MODEL

from tools.mock.model import NOTICE, answer_schema

HERE = Path(__file__).parent
ALIAS = "house-model"
CLOSED = {
    "code": "NO-2041",
    "email": "ann@example.com",
    "room": "double",
    "arrival": "2028-02-29",
    "bookedAt": "2027-11-05T09:30:00Z",
    "note": None,
    "nights": 3,
}
BOOKINGS = {"closed": CLOSED, "open": {**CLOSED, "extras": {"breakfast": 2, "late check-out": 1}}}


@dataclass
class Client:
    sdk: str
    api: str
    zod: str = ""

    def __str__(self):
        return f"{self.sdk}-{self.api}" + (self.zod and f"-zod{self.zod}")


@pytest.fixture(scope="module")
def node():
    """One process serves all tests, as the SDKs are slow to load."""
    command, environment = ["node", HERE / "node/main.js"], {"PATH": os.environ["PATH"]}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as it:
        yield it
        it.kill()


@pytest.fixture
def ask(gateway, client, node):
    def through_go(task, shape, prompt):
        command = [HERE / "go/client", client.api, task, shape, gateway.url, ALIAS, prompt]
        return json.loads(subprocess.check_output(command, env={}, timeout=120))

    def through_node(task, shape, prompt, model=ALIAS):
        question = {**vars(client), "task": task, "shape": shape, "url": gateway.url, "model": model, "prompt": prompt}
        print(json.dumps(question), file=node.stdin, flush=True)
        outcome = json.loads(node.stdout.readline())
        assert "unexpected" not in outcome, outcome["unexpected"]
        return outcome

    return through_go if client.sdk == "go" else through_node


APIS = ("chat", "responses", "messages")
CLIENTS = [
    *(Client("ai", api, zod) for api in APIS for zod in "34"),
    *(Client("anthropic" if api == "messages" else "openai", api, zod) for api in APIS for zod in "34"),
    *(Client("go", api) for api in APIS),
]
each_client = pytest.mark.parametrize("client", CLIENTS, ids=str)


def directions(right, wrong_attempts, **slips):
    wrong = json.dumps(right | slips)
    return f"Book it as JSON. [stand-in: wrong {wrong_attempts} {wrong}] [stand-in: right {json.dumps(right)}]"


def statuses(gateway):
    return [answer.status for answer in gateway.upstream.answers]


def refusals(gateway, client, shape="closed"):
    """Go's reflector writes a nullable as `oneOf`, which OpenAI refuses in a strict schema.

    From Chat to Chat the schema goes as it came, and then once more without `strict`.
    """
    return [400] * ((str(client), gateway.upstream_api, shape) == ("go-chat", "chat", "closed"))


def sent_schemas(request):
    """Those of its tools and its format, and one in its prompt."""
    body = request.body
    found = [tool.get("input_schema") or tool["function"]["parameters"] for tool in body.get("tools", [])]
    if described := body.get("response_format", {}).get("json_schema"):
        is_call = described["name"] == "tool_call"
        found.append(described["schema"]["properties"]["arguments"] if is_call else described["schema"])
    return found or [answer_schema(body)]


def assert_the_schema_arrived(upstream, shape):
    """In each attempt it allows what the client's own does, and still has its types, keys and listed values."""
    booking = BOOKINGS[shape]
    allowed = [booking, booking | {"note": "Quiet, please."}] + [booking | {"coupon": "SPRING"}] * (shape == "open")
    refused = [booking | {"room": "attic"}, booking | {"note": 1}, booking | {"email": None}, {"code": "NO-2041"}]
    for request in upstream.received:
        for schema in sent_schemas(request):
            validator = jsonschema.Draft202012Validator(schema)
            for value in allowed:
                validator.validate(value)
            assert not [value for value in refused if validator.is_valid(value)]


@each_client
@pytest.mark.parametrize("shape", BOOKINGS)
def test_a_forced_call_is_asked_for_again(gateway, client, ask, shape):
    outcome = ask("call", shape, directions(BOOKINGS[shape], 1, nights=0))
    assert outcome.get("value") == BOOKINGS[shape], outcome
    assert statuses(gateway) == [*refusals(gateway, client, shape), 200, 200]
    assert_the_schema_arrived(gateway.upstream, shape)


@pytest.mark.parametrize("client", [it for it in CLIENTS if it.api != "messages"], ids=str)
@pytest.mark.parametrize("slip", [{"code": "2041"}, {"arrival": "2027-02-29"}], ids=["regex", "date"])
def test_a_strict_call_is_held_to_its_regexes_and_dates(gateway, client, ask, slip):
    assert ask("call", "closed", directions(CLOSED, 1, **slip)).get("value") == CLOSED
    assert statuses(gateway) == [*refusals(gateway, client), 200, 200]


@pytest.mark.parametrize(
    ("client", "shape"),
    # Anthropic's output format has no records.
    [(client, shape) for client in CLIENTS for shape in BOOKINGS if (client.api, shape) != ("messages", "open")],
    ids=str,
)
def test_a_streamed_object_is_corrected_part_way(gateway, client, ask, shape):
    outcome = ask("stream", shape, directions(BOOKINGS[shape], 1, nights="a few"))
    assert outcome.get("value") == BOOKINGS[shape], outcome
    # A re-ask's reply arrives in one piece, so only a first attempt that was taken gives more.
    assert outcome["pieces"] > 1 or refusals(gateway, client, shape)
    assert statuses(gateway) == [*refusals(gateway, client, shape), 200, 200]
    assert_the_schema_arrived(gateway.upstream, shape)


@each_client
def test_a_broken_promise_is_the_sdks_own_error_and_is_not_retried(gateway, client, ask):
    error = ask("call", "closed", "[stand-in: ignore 3]")["error"]
    assert error["status"] == 422
    assert "tool_call_missing" in error["message"]
    assert statuses(gateway) == [*refusals(gateway, client), 200, 200, 200]


@each_client
def test_a_stream_that_stays_wrong_ends_in_an_error(gateway, client, ask):
    error = ask("stream", "closed", directions(CLOSED, 3, nights="a few"))["error"]
    assert "nights" in error["message"]
    assert statuses(gateway) == [*refusals(gateway, client), 200, 200, 200]


@pytest.mark.parametrize("client", [Client("ai", api, "4") for api in APIS], ids=str)
def test_the_ai_sdk_finishes_a_tool_loop(gateway, ask):
    prompt = f"[stand-in: call book {json.dumps(CLOSED)}]"
    assert ask("loop", "closed", prompt) == {"value": NOTICE}
    assert statuses(gateway) == [200, 200]
    assert b"Booked NO-2041." in gateway.upstream.received[-1].raw


@pytest.mark.parametrize("client", [Client("ai", "messages", "4")], ids=str)
def test_the_ai_sdk_forces_no_call_under_a_new_claudes_own_name(gateway, ask):
    """That is why docs/clients.md advises an alias."""
    with pytest.raises(AssertionError, match="ToolChoiceViolation"):
        ask("call", "open", "[stand-in: ignore 1]", model=MODEL)
    assert statuses(gateway) == [200]
