import { z } from "zod";
import { block, filledText } from "./fields.ts";

export const confirmSchema = block({
  url: filledText.describe("Fetched by the host, with the checkout's secret as Bearer."),
  expect: z
    .record(z.string(), filledText)
    .describe("Paths in the JSON answer, and the values they must have."),
  base_from: filledText.optional().describe("The path in the answer that names the base branch."),
}).describe("Ask the forge first. The turn is refused unless it agrees.");
