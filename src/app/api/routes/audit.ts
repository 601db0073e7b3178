import { z } from "zod";
import { auditPage, exportAudit } from "../audit-search.ts";
import { EXPORTS } from "../audit-text.ts";
import { signedSchema } from "../checkpoints.ts";
import { cursorNumber, get, pageOf, paging, Streamed } from "../route.ts";
import { auditEntrySchema } from "../schemas.ts";

const search = z.string().max(300).optional().describe("Words that an entry must all hold.");

export const auditRoutes = {
  audit: get("/audit", {
    summary: "The record in sentences, newest first",
    access: "viewer",
    query: z.object({
      ...paging,
      search,
      routine: z
        .enum(["show", "hide"])
        .default("show")
        .describe("Shells, prompts, model calls, answers and copies."),
    }),
    answer: pageOf(auditEntrySchema),
    async handle({ host, query }) {
      const { items, next } = await auditPage(host.store, { ...query, cursor: cursorNumber(query.cursor) });
      return { items, next: next?.toString() ?? null };
    },
  }),

  verifyAudit: get("/audit/verify", {
    summary: "Check that no entry was changed, removed or moved. Not for owners",
    access: "viewer",
    query: z.object({
      checkpoints: z.enum(["kept"]).optional().describe("Also check against `audit.checkpoints.file`."),
    }),
    answer: z.object({
      ok: z.boolean(),
      chains: z.int(),
      entries: z.int(),
      removed: z.int(),
      problems: z.array(z.object({ chain: z.string(), problem: z.string() })),
      signed: signedSchema.optional(),
    }),
    handle: ({ host, signal, query }) => host.verify({ kept: query.checkpoints === "kept", signal }),
  }),

  exportAudit: get("/audit/export", {
    summary: "The record as a file, oldest first",
    access: "viewer",
    query: z.object({ format: z.enum(["jsonl", "csv"]).default("jsonl"), search }),
    answer: auditEntrySchema,
    streams: [EXPORTS.jsonl.type, EXPORTS.csv.type],
    handle: ({ host, query: { format, search } }) =>
      new Streamed(EXPORTS[format].type, exportAudit(host.store, format, search), `bulkhead-audit.${format}`),
  }),
};
