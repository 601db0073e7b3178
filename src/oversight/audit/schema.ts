import { z } from "zod";
import { block, duration, filledText, secretSource, urlSource } from "../../config/schema/fields.ts";

const age = duration(1000, 36_500 * 86_400_000).optional();

export const retentionSchema = block({
  payloads: age.describe("How long after a turn's end its event and delivered file are kept."),
  transcripts: age.describe("How long an idle conversation keeps its transcript."),
  record: age.describe("How long all else is kept: replies, scopes, the bodies of entries."),
})
  .prefault({})
  .describe("How long content is kept. Default: for good.");

export const auditSchema = block({
  key: secretSource
    .optional()
    .describe("The Ed25519 key, in PEM form, that signs checkpoints. Default: audit.key in the data folder."),
  checkpoints: block({
    every: duration(1000).prefault("10m").describe("How often, while the record changes."),
    file: filledText.optional().describe("A file to append each checkpoint to."),
    post: urlSource.optional().describe("A URL to post each checkpoint to."),
  })
    .optional()
    .describe("Signed checkpoints that `serve` writes."),
})
  .prefault({})
  .describe("How the record is signed.");

export type Retention = z.output<typeof retentionSchema>;
