"""The mock writes valid values for realistic strict schemas, through what `make run` starts."""

import datetime
import decimal
import enum
import ipaddress
import json
import uuid
from typing import Annotated, Literal

import anthropic
import jsonschema
import openai
import pydantic
import pytest
from pydantic import BaseModel, Field
from support import CHAT, MESSAGES, MODEL, PATHS

from tools.mock.values import example

QUESTION = [{"role": "user", "content": "Fill it in."}]
both_upstreams = pytest.mark.parametrize(
    ("running", "model"),
    [("", MODEL), ("upstream: {api: chat}", "local-model")],
    ids=["Messages upstream", "Chat upstream"],
    indirect=["running"],
    scope="module",
)

# jsonschema checks these formats only with further packages, and passes any string without them.
FORMATS = jsonschema.FormatChecker()
for name, kind in {
    "date-time": pydantic.AwareDatetime,
    "time": datetime.time,
    "duration": datetime.timedelta,
    "uri": pydantic.AnyUrl,
}.items():
    FORMATS.checks(name, pydantic.ValidationError)(
        lambda value, kind=kind: not isinstance(value, str) or pydantic.TypeAdapter(kind).validate_python(value)
    )


class Formats(BaseModel):
    day: datetime.date
    moment: pydantic.AwareDatetime
    clock: datetime.time
    span: datetime.timedelta
    email: str = Field(min_length=25, json_schema_extra={"format": "email"})
    site: pydantic.HttpUrl
    id: uuid.UUID
    random_id: pydantic.UUID4
    old_address: ipaddress.IPv4Address
    new_address: ipaddress.IPv6Address


class Strings(BaseModel):
    sku: str = Field(pattern=r"^[A-Z]{3}-\d{4}$", description="As on the label (see: the catalogue)")
    slug: str = Field(pattern=r"^[a-z]+(-[a-z]+){2,4}$", min_length=20, max_length=24)
    phone: str | None = Field(pattern=r"^\+?[1-9]\d{7,14}$")
    name: str = Field(pattern=r"^\p{Lu}[\p{L} ]+$")
    country: str = Field(min_length=2, max_length=2)
    summary: str = Field(min_length=120)


class Numbers(BaseModel):
    age: int = Field(ge=18, le=120)
    debt: int = Field(lt=-5)
    dozens: int = Field(gt=24, multiple_of=12)
    share: float = Field(gt=0, lt=1)
    quarters: float = Field(gt=2, lt=3, multiple_of=0.25)
    price: decimal.Decimal = Field(ge=10, max_digits=6, decimal_places=2)
    year: int | None = Field(ge=1900)


class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"


class Seat(BaseModel, frozen=True):
    row: int = Field(ge=10, le=11)
    is_window: bool


class Lists(BaseModel):
    scores: list[Annotated[int, Field(ge=5)]] = Field(min_length=3)
    tags: set[str] = Field(min_length=3)
    days: set[datetime.date] = Field(min_length=2)
    colours: set[Colour] = Field(min_length=2)
    seats: set[Seat] = Field(min_length=4)


class Tuples(BaseModel):
    stop: tuple[datetime.date, Annotated[float, Field(ge=50)], bool]


class Card(BaseModel):
    kind: Literal["card"]
    last_digits: str = Field(pattern=r"^\d{4}$")


class Cash(BaseModel):
    kind: Literal["cash"]


class Unions(BaseModel):
    payment: Card | Cash = Field(discriminator="kind")
    refund: Card | None


class Sum(BaseModel):
    terms: list["Sum | Seat"] = Field(min_length=2)
    next: "Sum | None"


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def text(**rules):
    return {"type": "string", **rules}


# What zod or an OpenAPI document has, and pydantic does not write.
OTHER_SCHEMAS = {
    "format and pattern": closed(
        email=text(format="email", pattern=r"^(?!\.)(?!.*\.\.)([\w'+\-\.]*)[\w+-]@([A-Za-z0-9][\w\-]*\.)+[a-z]{2,}$"),
        work_email=text(format="email", pattern=r"@example\.org$"),
        repository=text(format="uri", pattern=r"^https:\/\/example\.org\/.*"),
    ),
    "lookahead and groups": closed(
        password=text(pattern=r"^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[!@#$%]).{12,}$"),
        twice=text(pattern=r"^(?<half>[^a-z\s]{2})-(?:left|right)$"),
    ),
    "allOf": closed(
        count={"allOf": [{"type": "integer", "minimum": 7}, {"multipleOf": 5}]},
        both={"allOf": [{"type": "object", "properties": {key: text(minLength=6)}, "required": [key]} for key in "ab"]},
    ),
    "draft 7": closed(
        pair={"type": "array", "items": [text(format="uuid"), {"type": "integer", "minimum": 3}], "minItems": 2},
        maybe={"type": ["integer", "null"], "exclusiveMinimum": 9},
    )
    | {"$schema": "http://json-schema.org/draft-07/schema#"},
    "a map": closed(
        stock={
            "type": "object",
            "propertyNames": {"pattern": "^[A-Z]{2}$"},
            "additionalProperties": {"type": "integer", "minimum": 4},
            "minProperties": 2,
        }
    ),
    "recursion to the top": closed(day=text(format="date"), earlier={"anyOf": [{"$ref": "#"}, {"type": "null"}]}),
}
MODELS = [Formats, Strings, Numbers, Lists, Tuples, Unions, Sum]


def assert_valid(value, schema):
    # Python's `re`, with which jsonschema checks patterns, has another syntax for these.
    written = json.dumps(schema).replace("(?<half>", "(").replace(r"\\p{Lu}[\\p{L} ]", "[A-Z][A-Za-z ]")
    jsonschema.validate(value, json.loads(written), format_checker=FORMATS)


def anthropic_sdk(envoy):
    return anthropic.Anthropic(base_url=envoy.url, api_key="key", max_retries=0)


def openai_sdk(envoy):
    return openai.OpenAI(base_url=f"{envoy.url}/v1", api_key="key", max_retries=0)


def parsed_answer(envoy, path, model, shape):
    """The answer's text, and what the SDK made of it."""
    if path == MESSAGES:
        reply = anthropic_sdk(envoy).messages.parse(model=model, max_tokens=999, messages=QUESTION, output_format=shape)
        return reply.content[-1].text, reply.parsed_output
    if path == CHAT:
        reply = openai_sdk(envoy).chat.completions.parse(model=model, messages=QUESTION, response_format=shape)
        return reply.choices[0].message.content, reply.choices[0].message.parsed
    reply = openai_sdk(envoy).responses.parse(model=model, input=QUESTION, text_format=shape)
    return reply.output_text, reply.output_parsed


def forced_call(envoy, model, tool):
    chat = openai_sdk(envoy).chat.completions
    reply = chat.parse(model=model, messages=QUESTION, tools=[tool], tool_choice="required")
    return reply.choices[0].message.tool_calls[0].function


def strict_tool(schema):
    return {"type": "function", "function": {"name": "record", "strict": True, "parameters": schema}}


@both_upstreams
class TestThroughEnvoy:
    @pytest.mark.parametrize("shape", MODELS)
    @pytest.mark.parametrize("path", PATHS)
    def test_an_answer_fits_its_pydantic_model(self, running, model, path, shape):
        if (model, path, shape) == (MODEL, MESSAGES, Sum):
            # toolgate passes such a request on as it is, and the mock refuses it as Anthropic does.
            with pytest.raises(anthropic.BadRequestError, match="recursion is not supported"):
                parsed_answer(running, path, model, shape)
            return
        answer, parsed = parsed_answer(running, path, model, shape)
        assert isinstance(parsed, shape)
        assert_valid(json.loads(answer), shape.model_json_schema())

    @pytest.mark.parametrize("shape", MODELS)
    def test_a_call_fits_its_pydantic_model(self, running, model, shape):
        call = forced_call(running, model, openai.pydantic_function_tool(shape))
        assert isinstance(call.parsed_arguments, shape)
        assert_valid(json.loads(call.arguments), shape.model_json_schema())

    @pytest.mark.parametrize("shape", MODELS)
    def test_a_messages_clients_call_fits_its_pydantic_model(self, running, model, shape):
        # Both APIs want a type at the top, where pydantic has only a `$ref` for a recursive model.
        tool = {"name": "record", "strict": True, "input_schema": {"type": "object", **shape.model_json_schema()}}
        reply = anthropic_sdk(running).messages.create(
            model=model, max_tokens=999, messages=QUESTION, tools=[tool], tool_choice={"type": "any"}
        )
        assert_valid(reply.content[-1].input, tool["input_schema"])

    @pytest.mark.parametrize("name", OTHER_SCHEMAS)
    def test_an_answer_and_a_call_fit_a_schema_from_elsewhere(self, running, model, name):
        schema = OTHER_SCHEMAS[name]
        output = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
        reply = openai_sdk(running).chat.completions.create(model=model, messages=QUESTION, response_format=output)
        assert_valid(json.loads(reply.choices[0].message.content), schema)
        assert_valid(forced_call(running, model, strict_tool(schema)).parsed_arguments, schema)

    def test_a_call_fits_a_union_at_the_top(self, running, model):
        schema = {"type": "object", "oneOf": [closed(day=text(format="date")), closed(id=text(format="uuid"))]}
        # A Chat client's tool would reach a Chat upstream as it is, and OpenAI refuses a union at the top.
        tool = {"type": "function", "name": "record", "strict": True, "parameters": schema}
        reply = openai_sdk(running).responses.create(model=model, input=QUESTION, tools=[tool], tool_choice="required")
        assert_valid(json.loads(reply.output[-1].arguments), schema)

    def test_the_same_schema_gets_the_same_value(self, running, model):
        assert parsed_answer(running, CHAT, model, Strings) == parsed_answer(running, CHAT, model, Strings)

    def test_a_schema_that_nothing_fits_is_a_broken_promise(self, running, model):
        with pytest.raises(openai.UnprocessableEntityError):
            forced_call(running, model, strict_tool(closed(count={"type": "integer", "minimum": 2, "maximum": 1})))


def test_a_union_of_many_recursive_branches_gives_a_small_tree():
    operand = {"anyOf": [*({"$ref": f"#/$defs/operator{number}"} for number in range(8)), {"type": "integer"}]}
    operators = {f"operator{number}": closed(left=operand, right=operand) for number in range(8)}
    assert example({"$ref": "#/$defs/operator0", "$defs": operators}) == {"left": 1, "right": 1}


@pytest.mark.parametrize("prose", ["Its size (minimum: a handful)", "Its size (unit: cm)", "(default: 5)", "{a: b}"])
def test_prose_in_brackets_is_no_rule(prose):
    assert example({"type": "integer", "description": prose}) == 1
