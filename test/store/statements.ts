// Reads every SQL statement out of the operations' source, so that none depends on a test that reaches it.
import { readdirSync, readFileSync } from "node:fs";
import ts from "typescript";
import { installPath } from "../../src/lib/install.ts";

const FOLDER = installPath("src/store/ops");
const STATEMENT = /^\s*(SELECT|INSERT|UPDATE|DELETE|WITH|REPLACE)\s/;

/** Stand-ins for the computed parts of statements, by the start of their source. */
const SAMPLES: Record<string, string[]> = {
  "audit.ts kinds": ["?, ?"],
  "chats.ts table": ["transcripts", "transcript_files"],
  "erase.ts LASTING_KINDS.map": ["'checkpoint'"],
  'answers.ts side("assigner")': ["(assigner = ? AND (chain = ? OR assigner_conversation = ?))"],
  'answers.ts side("assignee")': ["(assignee = ? AND (chain = ? OR assignee_conversation = ?))"],
  "failures.ts near.sql": ["(turns.agent IN (?) OR 1 = 0)"],
  "feed.ts near.sql": [
    "(chain = ? AND kind <> 'checkpoint' OR (turns.agent IN (?) OR turns.trigger IN (?)))",
  ],
  "feed.ts order": ["ASC", "DESC"],
  "feed.ts conditions.map": ["", "trigger IN (?) AND "],
  "owned.ts near.sql": ["(assigner IN (?) OR assignee IN (?))"],
  "timeline.ts near.sql": ["1 = 1", "(turns.agent IN (?) OR turns.trigger IN (?))"],
  "timeline.ts where": ["", "agent = ? AND status = ? AND "],
};

function nodesOf(node: ts.Node): ts.Node[] {
  const all = [node];
  node.forEachChild((child) => void all.push(...nodesOf(child)));
  return all;
}

const sources = [...readdirSync(FOLDER), "../chain.ts"].map((name) =>
  nodesOf(ts.createSourceFile(name, readFileSync(`${FOLDER}/${name}`, "utf8"), ts.ScriptTarget.Latest, true)),
);
const declarations = sources.flat().filter(ts.isVariableDeclaration);
const encloses = (outer: ts.Node, inner: ts.Node) => !!ts.findAncestor(inner, (one) => one === outer);

/** Every text that an expression can have. */
function textsOf(node: ts.Node): string[] {
  const place = `${node.getSourceFile().fileName} ${node.getText()}`;
  const sample = Object.keys(SAMPLES).find((start) => place.startsWith(start));
  if (sample) return SAMPLES[sample]!;
  if (ts.isStringLiteralLike(node) || ts.isNumericLiteral(node)) return [node.text];
  if (ts.isConditionalExpression(node)) return [...textsOf(node.whenTrue), ...textsOf(node.whenFalse)];
  if (ts.isTemplateExpression(node))
    return node.templateSpans.reduce(
      (starts, { expression, literal }) =>
        starts.flatMap((start) => textsOf(expression).map((text) => start + text + literal.text)),
      [node.head.text],
    );
  const named = declarations.filter(({ name }) => name.getText() === node.getText());
  const { initializer } = named.findLast((one) => encloses(one.parent.parent.parent, node)) ?? named[0] ?? {};
  if (initializer) return textsOf(initializer);
  throw new Error(`Add what this part of a statement can be to SAMPLES: ${place}`);
}

/** Text that only begins a statement counts where it is completed. */
function isOnlyAPart(node: ts.Node, nodes: ts.Node[]) {
  if (!ts.isVariableDeclaration(node.parent)) return false;
  const name = node.parent.name.getText();
  const block = node.parent.parent.parent.parent;
  const uses = nodes.filter((one) => ts.isIdentifier(one) && one.text === name && encloses(block, one));
  return uses.length > 1 && uses.every(({ parent }) => parent === node.parent || ts.isTemplateSpan(parent));
}

export function allStatements() {
  const statements = sources.flatMap((nodes) =>
    nodes.flatMap((node) => {
      if (!ts.isStringLiteralLike(node) && !ts.isTemplateExpression(node)) return [];
      const start = ts.isTemplateExpression(node) ? node.head.text : node.text;
      const goesOn = ts.isTemplateExpression(node) && /^`\$\{select\}/i.test(node.getText());
      if (!(STATEMENT.test(start) || goesOn) || isOnlyAPart(node, nodes)) return [];
      return textsOf(node).filter((text) => STATEMENT.test(text));
    }),
  );
  return [...new Set(statements)];
}
