import Anthropic from "@anthropic-ai/sdk";
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { jsonSchemaOutputFormat } from "@anthropic-ai/sdk/helpers/json-schema";
import { zodOutputFormat } from "@anthropic-ai/sdk/helpers/zod";
import { isZod4, jsonSchema } from "./schemas.js";

const connect = (url) => new Anthropic({ baseURL: url, apiKey: "key" });
const request = (model, prompt) => ({ model, max_tokens: 1024, messages: [{ role: "user", content: prompt }] });

// The SDK's zod helpers refuse a schema of zod 3.
export async function call({ url, model, prompt, schema }) {
  const book = isZod4(schema)
    ? betaZodTool({ name: "book", inputSchema: schema })
    : { name: "book", input_schema: jsonSchema(schema) };
  const reply = await connect(url).beta.messages.create({
    ...request(model, prompt),
    tools: [book],
    tool_choice: { type: "tool", name: "book" },
  });
  return { value: schema.parse(reply.content[0].input) };
}

export async function stream({ url, model, prompt, schema }) {
  const format = isZod4(schema) ? zodOutputFormat(schema) : jsonSchemaOutputFormat(jsonSchema(schema));
  let pieces = 0;
  const reply = await connect(url)
    .messages.stream({ ...request(model, prompt), output_config: { format } })
    .on("text", () => pieces++)
    .finalMessage();
  return { value: schema.parse(reply.parsed_output), pieces };
}

export function apiError(error) {
  if (error instanceof Anthropic.APIError) return { status: error.status, message: error.message };
}
