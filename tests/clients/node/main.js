// For each line of input, asks for a booking through one SDK, and prints what came of it. Both are JSON.
import { createInterface } from "node:readline";
import { booking } from "./schemas.js";

for await (const line of createInterface({ input: process.stdin })) {
  const { sdk: name, zod, task, shape, ...question } = JSON.parse(line);
  const sdk = await import(`./${name}.js`);
  const outcome = await sdk[task]({ ...question, schema: booking(zod, shape), strict: shape === "closed" }).catch(
    (error) => (sdk.apiError(error) ? { error: sdk.apiError(error) } : { unexpected: error.stack }),
  );
  console.log(JSON.stringify(outcome));
}
