import js from "@eslint/js";
import tseslint from "typescript-eslint";

const nodeGlobals = [
  "AbortSignal",
  "Buffer",
  "URL",
  "clearTimeout",
  "console",
  "fetch",
  "performance",
  "process",
  "setTimeout",
];

export default tseslint.config(
  { ignores: ["dist", ".cache", "test/fixtures"] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    languageOptions: { globals: Object.fromEntries(nodeGlobals.map((name) => [name, "readonly"])) },
    rules: {
      eqeqeq: "error",
      // Finding control characters in outside text is much of this project's work.
      "no-control-regex": "off",
    },
  },
  {
    files: ["console/**/*.{ts,tsx}"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  {
    files: ["src/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "@typescript-eslint/no-non-null-assertion": "error",
      "@typescript-eslint/switch-exhaustiveness-check": [
        "error",
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    files: ["src/**/*.ts"],
    ignores: ["src/store/kysely.ts"],
    rules: {
      "@typescript-eslint/no-restricted-imports": [
        "error",
        {
          paths: [
            { name: "kysely", allowTypeImports: true, message: "The main thread would load it. Use db.sql." },
          ],
        },
      ],
    },
  },
);
