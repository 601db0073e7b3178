import { page, sentence } from "./markdown.js";
import { importSource } from "./source.js";
import { code, table } from "./table.js";

export async function render() {
  const { paths } = await (await importSource("app/api/openapi.ts")).openApiDocument();
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      line: `${method.toUpperCase()} ${path}`,
    })),
  );
  const callers = [...new Set(routes.map(({ description }) => description))];
  return page([
    "# API routes",
    'The routes, by who may call them. `?name` goes in the query, and `"name"` in a JSON body. `GET /api/v1/openapi.json` gives the shape of every answer. [The guide](../guides/api.md) covers tokens, paging and errors.',
    ...callers.flatMap((who) => {
      const own = routes.filter(({ description }) => description === who);
      const [title, ...notes] = who.split(/(?<=\.) /);
      return [
        `## ${title.replace(/\.$/, "")}`,
        ...notes,
        table([["Route", "What it does", "Takes"], ...own.map(row)]),
      ];
    }),
  ]);
}

function row({ line, summary, parameters = [], requestBody }) {
  const body = requestBody?.content["application/json"].schema;
  const inputs = [
    ...parameters
      .filter((one) => one.in === "query")
      .map(({ name, schema, required }) => input(`?${name}`, schema, required)),
    ...Object.entries(body?.properties ?? {}).map(([name, schema]) =>
      input(`"${name}"`, schema, body.required?.includes(name)),
    ),
  ];
  return [code(line), sentence(summary), inputs.join("<br>")];
}

function input(name, schema, required) {
  const facts = [
    required && "required",
    schema.enum?.map(code).join(" or "),
    schema.maximum && `${schema.minimum} to ${schema.maximum}`,
    schema.default !== undefined && `default ${code(schema.default)}`,
  ].filter(Boolean);
  return (
    code(name) +
    (facts.length > 0 ? ` (${facts.join("; ")})` : "") +
    (schema.description ? `: ${schema.description}` : "")
  );
}
