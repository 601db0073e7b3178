import { z } from "zod";
import { block, filledText, variableName } from "./fields.ts";

export const lookupSchema = block({
  request: filledText.describe("GET and a URL, which may use other {{scope}} values."),
  secret: variableName.optional().describe("One of the trigger's secrets."),
  as: z
    .string()
    .regex(/^(bearer|basic|token|header:[A-Za-z0-9-]+)$/i, "Use bearer, basic, token or header:NAME.")
    .optional()
    .describe("How the secret is sent: bearer (default), basic, token or header:NAME."),
  pick: filledText.describe("A dotted path into the JSON answer, such as customer.id."),
}).describe("In place of `from`: the host asks for the value before the turn.");
