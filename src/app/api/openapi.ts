import { readFileSync } from "node:fs";
import { z } from "zod";
import { installPath } from "../../lib/install.ts";
import { API_BASE, route, type Route } from "./route.ts";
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
  openapi: route({
    method: "GET",
    path: "/openapi.json",
    summary: "This document",
    access: "viewer",
    answer: openObject<object>("OpenAPI 3.1."),
    handle: () => openApiDocument(),
  }),
};

function jsonSchema(schema: z.ZodType, io: "input" | "output" = "output"): z.core.JSONSchema.BaseSchema {
  return { ...z.toJSONSchema(schema, { io, unrepresentable: "any" }), $schema: undefined };
}

function parameters(place: "path" | "query", schema: z.ZodObject | undefined): object[] {
  const { properties = {}, required = [] } = schema ? jsonSchema(schema, "input") : {};
  return Object.entries(properties).map(([name, one]) => ({
    name,
    in: place,
    required: required.includes(name),
    schema: one,
  }));
}

function operation(
  operationId: string,
  { summary, access, params, query, body, answer, streams }: Route,
): object {
  const needs = typeof access === "string" ? access : "owner";
  const content = streams
    ? Object.fromEntries(
        streams.map((type) => [type, { schema: { type: "string" }, "x-item-schema": jsonSchema(answer) }]),
      )
    : { "application/json": { schema: jsonSchema(answer) } };
  return {
    operationId,
    summary,
    description: ACCESS[needs],
    "x-access": needs,
    parameters: [...parameters("path", params), ...parameters("query", query)],
    requestBody: body && { content: { "application/json": { schema: jsonSchema(body, "input") } } },
    responses: { 200: { description: summary, content }, default: { $ref: "#/components/responses/Error" } },
  };
}

export function openApiDocument(): object {
  const { version } = JSON.parse(readFileSync(installPath("package.json"), "utf8")) as { version: string };
  const paths: Record<string, Record<string, object>> = {};
  for (const [name, one] of Object.entries(SERVED))
    (paths[API_BASE + one.path] ??= {})[one.method.toLowerCase()] = operation(name, one);
  const content = { "application/json": { schema: jsonSchema(errorSchema) } };
  return {
    openapi: "3.1.0",
    info: { title: "Bulkhead", version },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: {
        token: { type: "http", scheme: "bearer", description: "From `bulkhead tokens create`." },
      },
      responses: { Error: { description: "The cause, and the fix.", content } },
    },
  };
}
