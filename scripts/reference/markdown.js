export const code = (text) => `\`${text}\``;

/** With a capital and a full stop. */
export const sentence = (text) =>
  text.replace(/^./, (first) => first.toUpperCase()).replace(/(?<=[^.])$/, ".");

/** Empty when there are no rows. */
export function table(header, rows) {
  const line = (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return rows.length === 0 ? "" : [header, header.map(() => "---"), ...rows].map(line).join("\n");
}

export const page = (blocks) => `${blocks.filter(Boolean).join("\n\n")}\n`;
