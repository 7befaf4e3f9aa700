import OpenAI from "openai";
import { zodFunction, zodResponseFormat, zodResponsesFunction, zodTextFormat } from "openai/helpers/zod";
import { jsonSchema } from "./schemas.js";

const connect = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: "key" });

// The SDK's zod helpers are for strict schemas only.
export async function call({ api, url, model, prompt, schema, strict }) {
  const book = strict ? { name: "book", parameters: schema } : { name: "book", parameters: jsonSchema(schema), strict };
  if (api === "chat") {
    const reply = await connect(url).chat.completions[strict ? "parse" : "create"]({
      model,
      messages: [{ role: "user", content: prompt }],
      tools: [strict ? zodFunction(book) : { type: "function", function: book }],
      tool_choice: { type: "function", function: { name: "book" } },
    });
    const made = reply.choices[0].message.tool_calls[0].function;
    return { value: strict ? made.parsed_arguments : schema.parse(JSON.parse(made.arguments)) };
  }
  const reply = await connect(url).responses.parse({
    model,
    input: prompt,
    tools: [strict ? zodResponsesFunction(book) : { type: "function", ...book }],
    tool_choice: { type: "function", name: "book" },
  });
  const made = reply.output.at(-1);
  return { value: strict ? made.parsed_arguments : schema.parse(JSON.parse(made.arguments)) };
}

/** The SDK leaves a failed response to its caller. */
class FailedResponse extends Error {}

export async function stream({ api, url, model, prompt, schema, strict }) {
  const loose = { name: "booking", schema: jsonSchema(schema), strict };
  let pieces = 0;
  if (api === "chat") {
    const format = strict ? zodResponseFormat(schema, "booking") : { type: "json_schema", json_schema: loose };
    const { parsed, content } = await connect(url)
      .chat.completions.stream({ model, messages: [{ role: "user", content: prompt }], response_format: format })
      .on("content.delta", () => pieces++)
      .finalMessage();
    return { value: strict ? parsed : schema.parse(JSON.parse(content)), pieces };
  }
  const format = strict ? zodTextFormat(schema, "booking") : { type: "json_schema", ...loose };
  const reply = await connect(url)
    .responses.stream({ model, input: prompt, text: { format } })
    .on("response.output_text.delta", () => pieces++)
    .finalResponse();
  if (reply.error) throw new FailedResponse(reply.error.message);
  return { value: strict ? reply.output_parsed : schema.parse(JSON.parse(reply.output_text)), pieces };
}

export function apiError(error) {
  if (error instanceof OpenAI.APIError) return { status: error.status, message: `${error.code}: ${error.message}` };
  if (error instanceof FailedResponse) return { message: error.message };
}
