import { z } from "zod";
import { installedVersion } from "../../lib/install.ts";
import { API_BASE, get, type Route } from "./route.ts";
import { ROUTES } from "./routes/index.ts";
import { errorSchema, openObject } from "./schemas.ts";

const ACCESS = {
  viewer: "Anyone who is logged in. An owner gets only what is theirs.",
  admin: "Admins.",
  owner: "Admins, and the agent's owner.",
};

/** All that is served under /api/v1: the table, and the document that describes it. */
export const SERVED: Readonly<Record<string, Route>> = {
  ...ROUTES,
  openapi: get("/openapi.json", {
    summary: "This document",
    access: "viewer",
    answer: openObject<object>("OpenAPI 3.1."),
    handle: () => openApiDocument(),
  }),
};

/** For the two places in which the library reads no zod. */
function jsonSchema(schema: z.ZodType): object {
  return { ...z.toJSONSchema(schema, { unrepresentable: "any" }), $schema: undefined };
}

export async function openApiDocument(): Promise<object> {
  const { openAPIRegistry: registry, getOpenAPI31Document } = new (
    await import("@hono/zod-openapi")
  ).OpenAPIHono();
  const json = (schema: z.ZodType) => ({ content: { "application/json": { schema } } });
  registry.registerComponent("securitySchemes", "token", {
    type: "http",
    scheme: "bearer",
    description: "From `bulkhead tokens create`.",
  });
  const { ref: error } = registry.registerComponent("responses", "Error", {
    description: "The cause, and the fix.",
    content: { "application/json": { schema: jsonSchema(errorSchema) } },
  });
  for (const [
    operationId,
    { method, path, summary, access, params, query, body, answer, streams },
  ] of Object.entries(SERVED)) {
    const needs = typeof access === "string" ? access : "owner";
    const stream = {
      schema: z.string(),
      "x-item-schema": jsonSchema(answer),
    };
    const ok = streams
      ? { content: Object.fromEntries(streams.map((type) => [type, stream])) }
      : json(answer);
    registry.registerPath({
      method: method === "GET" ? "get" : "post",
      path: API_BASE + path,
      operationId,
      summary,
      description: ACCESS[needs],
      "x-access": needs,
      request: { params, query, body: body && json(body) },
      responses: { 200: { description: summary, ...ok }, default: error },
    });
  }
  return getOpenAPI31Document({
    openapi: "3.1.0",
    info: { title: "Bulkhead", version: installedVersion() },
    security: [{ token: [] }],
  });
}
