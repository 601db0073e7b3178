import { createInterface } from "node:readline";
import { errors } from "../../common/cli/terminal.ts";

export function canAsk(): boolean {
  return process.stdin.isTTY && errors.isTerminal;
}

/** Anything but a yes is a no. */
export async function saysYes(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.on("close", () => resolve("")).question(`${question} [y/N] `, resolve);
  });
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
