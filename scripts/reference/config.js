// The config reference, from the JSON Schema that the build writes.
import { readFileSync } from "node:fs";
import { code, table } from "./table.js";

/** The blocks under these get a section each. Deeper ones are rows with dotted keys. */
const PARENTS = ["", "agents.NAME", "triggers.NAME", "triggers.NAME.allow"];
const FIRST = ["agents", "triggers"];
const SECRET = "env,file,command";

const choicesOf = (node) => (node.anyOf ?? node.oneOf)?.flatMap(choicesOf) ?? [node];
const isSecret = (node) => Object.keys(node.properties ?? {}).join() === SECRET;
const linkTo = (path) => `[${code(path)}](#${path.toLowerCase().replace(/[^\w-]/g, "")})`;

/** The block of keys that a value may be or hold, and what its path gains on the way. */
function blockIn(node, suffix = "") {
  for (const choice of choicesOf(node)) {
    if (isSecret(choice)) continue;
    const found = choice.properties
      ? { block: choice, suffix }
      : choice.items
        ? blockIn(choice.items, suffix)
        : choice.additionalProperties && blockIn(choice.additionalProperties, `${suffix}.NAME`);
    if (found) return found;
  }
}

function typeOf(node) {
  if (node["x-kind"]) return node["x-kind"];
  if (node.anyOf ?? node.oneOf)
    return [...new Set(choicesOf(node).map(typeOf))].sort((a, b) => a.length - b.length).join(" or ");
  if (node.enum ?? node.const) return [...new Set((node.enum ?? [node.const]).map(code))].join(", ");
  if (node.properties) return isSecret(node) ? "secret" : "block";
  if (node.items) return `list of ${typeOf(node.items)}`;
  if (node.additionalProperties) return `map of ${typeOf(node.additionalProperties)}`;
  return node.type === "boolean" ? "boolean" : node.type ? "text" : "any";
}

function defaultOf({ default: value }) {
  if (Array.isArray(value)) return value.length > 0 ? code(`[${value.join(", ")}]`) : "";
  return value === undefined || typeof value === "object" ? "" : code(value);
}

/** A description is plain text, in which stars and angle brackets mean themselves. */
const escaped = (text) => text.replace(/`[^`]*`|[*<]/g, (found) => (found.length > 1 ? found : `\\${found}`));

/** Every key of the file, in sections. A block that stands in several places is spelled out in the first. */
export function sections() {
  const schema = JSON.parse(readFileSync("bulkhead.schema.json", "utf8"));
  const all = [];
  const homes = new Map();

  function addSection(path, block, about) {
    const section = { path, about, keys: [] };
    all.push(section);
    addKeys(section, block, "");
  }

  function addKeys(section, block, prefix) {
    const entries = Object.entries(block.properties);
    const isFirst = ([name]) => section.path === "" && FIRST.includes(name);
    for (const [name, node] of [...entries.filter(isFirst), ...entries.filter((one) => !isFirst(one))]) {
      const path = [section.path, prefix + name].filter(Boolean).join(".");
      if (!node.description)
        throw new Error(`The config key ${path} has no description. Add .describe() to its schema.`);
      const key = { name: prefix + name, path, node, required: block.required?.includes(name) ?? false };
      section.keys.push(key);

      const inner = blockIn(node);
      if (!inner) continue;
      const shape = JSON.stringify(inner.block.properties);
      if (homes.has(shape)) key.see = homes.get(shape);
      else if (PARENTS.includes(section.path) && prefix === "") {
        key.see = `See ${linkTo(path + inner.suffix)}.`;
        homes.set(shape, `Its keys are those of ${linkTo(path + inner.suffix)}.`);
        addSection(path + inner.suffix, inner.block, node.description);
      } else {
        homes.set(shape, `Its keys are those of ${code(key.name)} under ${linkTo(section.path)}.`);
        addKeys(section, inner.block, `${key.name}${inner.suffix}.`);
      }
    }
  }

  addSection("", schema);
  return all;
}

export function render() {
  const rowOf = ({ name, node, required, see }) => [
    code(name),
    typeOf(node),
    required ? "required" : defaultOf(node),
    [escaped(node.description ?? ""), see ?? ""].join(" ").trim(),
  ];
  const parts = sections().map(({ path, about, keys }) =>
    [
      path === "" ? "## The file" : `${/^(agents|triggers)\.NAME\./.test(path) ? "###" : "##"} ${code(path)}`,
      escaped(about ?? ""),
      table([["Key", "Value", "Default", "Meaning"], ...keys.map(rowOf)]),
    ].join("\n\n"),
  );
  return `# Config

These are all the keys of \`bulkhead.yaml\`. \`bulkhead check\` reports every fault in it, with its line and its fix. A running host takes an edit at a [reload](../guides/operations.md#reload).

\`NAME\` stands for a name that you choose. A _secret_ is \`{ env: VARIABLE }\`, \`{ file: PATH }\` or \`{ command: [PROGRAM, ARGUMENT] }\`. [Triggers](triggers.md#writing-values) says how to write the other values, and [limits](limits.md#settings) gives their ranges. Where a rule may be text or a block, the text is the block's first key.

${parts.join("\n\n")}`;
}
