import * as z4 from "zod";
import { zodToJsonSchema } from "zod-to-json-schema";
import { z as z3 } from "zod3";

/** A closed booking can be enforced upstream. An open one adds an optional key and a record, which rule that out. */
export function booking(zodVersion, shape) {
  const z = { 3: z3, 4: z4 }[zodVersion];
  const closed = z.object({
    code: z.string().regex(/^[A-Z]{2}-\d{4}$/),
    email: z === z3 ? z.string().email() : z.email(),
    room: z.enum(["single", "double"]),
    arrival: z === z3 ? z.string().date() : z.iso.date(),
    bookedAt: z === z3 ? z.string().datetime() : z.iso.datetime(),
    note: z.string().max(200).nullable(),
    nights: z.number().int().min(1).max(30),
  });
  const open = closed.extend({ coupon: z.string().optional(), extras: z.record(z.string(), z.number().int()) });
  return { closed, open }[shape];
}

export const isZod4 = (schema) => "_zod" in schema;

/** For a schema that an SDK's own helper refuses. */
export const jsonSchema = (schema) => (isZod4(schema) ? z4.toJSONSchema(schema) : zodToJsonSchema(schema));
