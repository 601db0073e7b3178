import { expect, test } from "vitest";
import { render as apiReference } from "../../scripts/reference/api.js";
import { render as commandReference } from "../../scripts/reference/commands.js";
import { SERVED } from "../../src/app/api/openapi.ts";
import { allCommands } from "../../src/app/cli/program.ts";

test("the command reference has every command, with its subcommands and options", async () => {
  const text = await commandReference();
  expect(text.match(/(?<=^### bulkhead )[\w-]+$/gm)).toEqual((await allCommands()).map(([name]) => name));
  expect(text).toContain("### bulkhead turns cancel\n");
  expect(text).toContain("| `--scheme <scheme>` | the trigger's scheme (required) |");
});

test("the API reference has every route, with what it takes", async () => {
  const text = await apiReference();
  for (const { method, path } of Object.values(SERVED))
    expect(text).toContain(`| \`${method} /api/v1${path}\` |`);
  expect(text).toContain("`?days` (1 to 366; default `30`)");
  expect(text).toContain('`"digest"` (required)');
});
