import fc from "fast-check";
import { expect, test } from "vitest";
import { REQUIRED, verdictOn, withField } from "../../../support/exo.ts";

const DANGERS = [
  ["tool_creation", "enabled"],
  ["typescript_tool_modules", "1\n  - /srv/tool.ts"],
  ["sandbox_mounts", "\n  /a -> /b (rw)"],
  ["sandbox_mounts", "\n  /a (ro) -> /b (ro)\n  /c -> /d -> /e (ro) (rw, internal)"],
  ["harness", "exo"],
  ["typescript_module", "/srv/harness.ts"],
  ["sandbox_provider", "local-process"],
  ["sandbox_provider", "local_process"],
];

/** What must hold around any `agent show` of a harmless agent. */
export function claimsAbout(shown: string) {
  test("a harmless agent is admitted", () => expect(verdictOn(shown)).toEqual({ kind: "admit" }));

  test.each(REQUIRED)("without %s it is refused, and the field is named", (field) => {
    const cut = shown.replace(new RegExp(`^${field}:.*\n(  .*\n)*`, "m"), "");
    const lineOnly = shown.replace(new RegExp(`^${field}:.*\n`, "m"), "");
    for (const text of [cut, lineOnly])
      expect(verdictOn(text)).toMatchObject({
        code: "agent_unreadable",
        reason: expect.stringContaining(`\`${field}\` is missing`),
      });
  });

  test("no forged, lost or cut line gets an agent with a capability admitted", () => {
    const lines = shown.trimEnd().split("\n");
    const forged = fc.oneof(
      fc.constantFrom(...lines, "new_field: 1", "new_list:", "  /x -> /y (ro)", ""),
      fc.string(),
    );
    const edit = fc.record({
      at: fc.nat(),
      kind: fc.constantFrom("insert", "insert", "drop", "cut"),
      forged,
    });
    fc.assert(
      fc.property(fc.constantFrom(...DANGERS), fc.array(edit, { maxLength: 4 }), ([key, value], edits) => {
        // The agent's own lines stay: only a lying Exo could take those out.
        const all = withField(shown, key, value)
          .trimEnd()
          .split("\n")
          .map((text) => ({ text, own: !lines.includes(text) }));
        for (const { at, kind, forged } of edits) {
          const index = at % all.length;
          if (kind === "insert") all.splice(index, 0, { text: forged, own: false });
          else if (!all[index].own)
            all.splice(
              index,
              1,
              ...(kind === "cut" ? [{ text: all[index].text.slice(0, at % 20), own: false }] : []),
            );
        }
        expect(verdictOn(all.map(({ text }) => text).join("\n")).kind).toBe("refuse");
      }),
      { seed: 5, numRuns: 3000 },
    );
  });
}
