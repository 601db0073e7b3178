const HEAD = /^\[\d\d:\d\d:\d\d\] (user|system|developer|assistant|agent|tool [^\n:]+):(?: |$)/;

export interface ExoMessage {
  role: string;
  text: string;
}

/** Further lines of a message have no mark, so its text can pose as a message. All of it is only a claim. */
export function parseMessages(output: string, prompt: string): ExoMessage[] {
  // The prompt is known, so at least its author cannot write the reply.
  const echo = /^\[\d\d:\d\d:\d\d\] user: /m.exec(output);
  const start = echo ? echo.index + echo[0].length : 0;
  const rest = echo && output.startsWith(prompt, start) ? output.slice(start + prompt.length) : output;
  const messages: ExoMessage[] = [];
  for (const line of rest.replace(/\n$/, "").split("\n")) {
    const [head, role] = HEAD.exec(line) ?? [];
    const last = messages.at(-1);
    if (head !== undefined && role !== undefined) messages.push({ role, text: line.slice(head.length) });
    else if (last) last.text += `\n${line}`;
  }
  return messages;
}

/** The model's last words. Exo calls it `assistant` or `agent`, by version. */
export function replyIn(messages: readonly ExoMessage[]): string | undefined {
  return messages
    .filter(({ role }) => role === "assistant" || role === "agent")
    .map(({ text }) => text.replace(/^\[reasoning\]\s*/, "").trimEnd())
    .findLast((text) => text !== "" && !/^\[tool_(call|result) /.test(text));
}
