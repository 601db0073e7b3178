export const code = (text) => `\`${text}\``;

/** A Markdown table. The first row is its head. */
export function table([head, ...rows]) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [head, head.map(() => "-"), ...rows].map(line).join("\n");
}
