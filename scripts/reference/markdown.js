/** With a capital and a full stop. */
export const sentence = (text) =>
  text.replace(/^./, (first) => first.toUpperCase()).replace(/(?<=[^.])$/, ".");

export const page = (blocks) => `${blocks.filter(Boolean).join("\n\n")}\n`;
