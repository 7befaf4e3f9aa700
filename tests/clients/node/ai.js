import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { APICallError, generateText, Output, StreamProviderError, stepCountIs, streamText, tool } from "ai";

globalThis.AI_SDK_LOG_WARNINGS = false;

function settings({ api, url, model, prompt, strict }) {
  const provider = (api === "messages" ? createAnthropic : createOpenAI)({ baseURL: `${url}/v1`, apiKey: "key" });
  return {
    model: provider[api](model),
    prompt,
    providerOptions: {
      openai: { store: false, strictJsonSchema: strict },
      // Under a name that it does not know, it would ask for an object through a tool that is not strict.
      anthropic: { structuredOutputMode: "outputFormat" },
    },
    telemetry: { isEnabled: false },
  };
}

export async function call(question) {
  const { toolCalls } = await generateText({
    ...settings(question),
    tools: { book: tool({ inputSchema: question.schema, strict: question.strict }) },
    toolChoice: { type: "tool", toolName: "book" },
  });
  if (toolCalls[0].invalid) throw toolCalls[0].error;
  return { value: toolCalls[0].input };
}

export async function stream(question) {
  let failure;
  const result = streamText({
    ...settings(question),
    output: Output.object({ schema: question.schema }),
    onError: ({ error }) => {
      failure ??= error;
    },
  });
  const partials = await Array.fromAsync(result.partialOutputStream);
  if (failure) throw failure;
  return { value: await result.output, pieces: partials.length };
}

/** A streamed tool loop, in which the SDK runs the tool and sends its result. */
export async function loop(question) {
  const book = tool({ inputSchema: question.schema, execute: ({ code }) => `Booked ${code}.` });
  const result = streamText({ ...settings(question), tools: { book }, stopWhen: stepCountIs(3) });
  return { value: await result.text };
}

export function apiError(error) {
  if (APICallError.isInstance(error)) return { status: error.statusCode, message: error.responseBody };
  if (StreamProviderError.isInstance(error)) return { message: error.message };
}
