"""What the mock answers. It is no model: it follows toolgate's instruction, and the user's directions."""

import json
import re
from typing import Any

from tools.mock import rules, search
from tools.mock.directions import Directions
from tools.mock.signatures import Prefix
from tools.mock.values import example
from tools.mock.wire import Json, blocks, call, message, text, turns

NOTICE = "This is toolgate's mock upstream, not a model."
THOUGHT = "The mock thinks."
INSTRUCTION = re.compile(r"(?:the tool|one of the tools) `([\w-]+)`|one of the available tools")
# Words of which each of toolgate's corrections has one.
CORRECTION = re.compile("requires|not accepted|is_error")


def reply(body: Json, prefix: Prefix) -> Json:
    content: list[Json] = []

    def write(*written: Json) -> None:
        content.extend(written)
        prefix.add("assistant", *written)

    def think() -> None:
        if rules.is_thinking(body):
            shows = body.get("thinking", {}).get("display") == "summarized" or rules.version(body) < (4, 7)
            write(prefix.sign(THOUGHT if shows else ""))

    directions, search_id = Directions.of(body), search.check(body)
    finished: Json = {"model": f"mock for {body['model']}"}
    if not search_id:
        think()
        if not (search.is_offered(body) and (query := directions.query())):
            return message([*content, decide(body, directions, attempt(body, directions))], **finished)
        write(search.start(query))
        if directions.pauses():
            return message(content, **finished, stop_reason="pause_turn")
    write(search.result(search_id or content[-1]["id"]))
    think()
    return message([*content, *search.answer()], **finished)


def attempt(body: Json, directions: Directions) -> int:
    """Which of toolgate's attempts this is. A re-ask quotes a failed reply, and the third rules out calls."""
    history, (_, wrong) = turns(body), directions.wrong_answer()
    if len(history) < 2 or not CORRECTION.search(str(history[-1][1])):
        return 1
    quoted = history[-2][1][-1]
    is_wrong = wrong is not None and (quoted.get("text") == json.dumps(wrong) or quoted.get("input") == wrong)
    is_slip = (quoted.get("name"), quoted.get("input")) == directions.slip()
    if not (is_wrong or is_slip or quoted.get("text") == NOTICE):
        return 1
    return 3 if body.get("tool_choice", {}).get("type") == "none" else 2


def decide(body: Json, directions: Directions, number: int) -> Json:
    """The text or the call with which it answers the attempt of this number."""
    wrong_attempts, wrong = directions.wrong_answer()
    if number <= directions.ignored_attempts():
        return text(NOTICE)
    block = right_answer(body, directions, is_reask=number > 1)
    is_call = block["type"] == "tool_use"
    if is_call and number == 1 and (slip := directions.slip()) and not count_results(turns(body)):
        return call(*slip)
    if (value := wrong if number <= wrong_attempts else directions.right_answer()) is not None:
        return call(block["name"], value) if is_call else text(json.dumps(value))
    return block


def count_results(history: list[tuple[str, list[Json]]]) -> int:
    return sum(block["type"] == "tool_result" for _, turn in history for block in turn)


def right_answer(body: Json, directions: Directions, is_reask: bool) -> Json:
    history, directed = turns(body), directions.calls()
    may_call = body.get("tool_choice", {}).get("type") != "none"
    tools = {
        tool["name"]: tool["input_schema"] for tool in body.get("tools", []) if may_call and "input_schema" in tool
    }
    # A re-ask's own results answer calls that never ran.
    results = count_results(history[:-1] if is_reask else history)
    if results < len(directed) and directed[results][0] in tools:
        return call(*directed[results])

    latest = [*blocks(body.get("system"))[-1:], history[-1][1][-1]]
    instruction = INSTRUCTION.search("\n".join(block.get("text", "") for block in latest))
    if tools and (instruction or not (results or directed)):
        # With a free choice it goes for the first tool, and after a result for the last, which tends to be the answer.
        name = (instruction and instruction[1]) or list(tools)[-1 if results else 0]
        return call(name, example(tools[name]))
    if (schema := answer_schema(body)) is not None:
        return text(json.dumps(example(schema)))
    return text(NOTICE)


def answer_schema(body: Json) -> Any:
    """That of the output format, or else one that toolgate put in the prompt."""
    if output_format := body.get("output_config", {}).get("format") or body.get("output_format"):
        return output_format["schema"]
    prompt = [*blocks(body.get("system")), *(block for _, turn in turns(body) for block in turn)]
    for block in prompt:
        if written := block.get("text", "").partition("It must match this JSON Schema: ")[2]:
            return json.JSONDecoder().raw_decode(written)[0]
    return None
