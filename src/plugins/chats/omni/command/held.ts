import { flagOf, sendKindOf } from "./argv.ts";
import type { Handler } from "./call.ts";
import { success } from "./output.ts";

const ANSWERS = ["say", "done", "send", "speak", "imagine", "film"];

/** Stands in for any `omni` command that was held. After one that answers the chat, no reply is owed. */
export const heldOmniCommand: Handler = async (call) => {
  const isGesture = call.name === "send" && ["presence", "reaction"].includes(sendKindOf(call) ?? "");
  const answers = ANSWERS.includes(call.name) && !isGesture && flagOf(call, "output") === undefined;
  if (answers) await call.context.onAnswered();
  return success(answers ? "Message sent" : "Done");
};
