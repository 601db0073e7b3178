import { flagOf } from "../argv.ts";
import type { Call, Handler } from "../call.ts";
import { type ClosedTurn, closeOmniTurn, type TurnClose } from "../close-turn.ts";
import { CommandFailure, failing } from "../failure.ts";
import { mediaOf } from "../files.ts";
import { fields, success } from "../output.ts";
import { notFound } from "../own-chat.ts";
import { required } from "../values.ts";

/** The message that `--reply [id]` names, if the flag is there. */
export async function replyTargetOf(call: Call): Promise<string | undefined> {
  return call.flags.has("reply") ? call.chat.target(flagOf(call, "reply")) : undefined;
}

export const say: Handler = async (call) => {
  const text = required(call.args[0], "The text is empty. Example: omni say 'On its way'");
  const content = { text, replyTo: await replyTargetOf(call) };
  return success("Message sent", await call.chat.send("text", content).catch(failing("Failed to send")));
};

export const react: Handler = async (call) => {
  const emoji = required(call.args[0], "The emoji is empty. Example: omni react 👍");
  const content = { emoji, messageId: await call.chat.target(flagOf(call, "message")) };
  return success(
    `Reacted ${emoji}`,
    await call.chat.send("reaction", content).catch(failing("Failed to react")),
  );
};

export const where: Handler = ({ context: { pin } }) =>
  fields({
    instance: pin.instance,
    chat: pin.chat,
    message: pin.message ?? "(not set)",
    source: "environment variables",
  });

export const done: Handler = async (call) => {
  const { action, message } = await sendLast(call);
  if (action !== "message") await call.context.onAnswered();
  const closed = await close(call, action);
  if (closed.alreadyClosed) return success(`${message} Turn already closed (idempotent).`);
  return success(message, { turnId: closed.turnId, duration: closed.duration });
};

async function sendLast(call: Call): Promise<{ action: TurnClose["action"]; message: string }> {
  const skipped = { action: "skip", message: "Turn closed (skip)" } as const;
  if (call.flags.has("skip")) return skipped;
  const emoji = flagOf(call, "react");
  if (emoji) {
    const messageId = await call.chat.target(flagOf(call, "message"));
    await call.chat.send("reaction", { emoji, messageId }).catch(failing("Failed to send reaction"));
    return { action: "react", message: `Reacted ${emoji} + turn closed` };
  }
  const path = flagOf(call, "media");
  if (path) {
    const content = { ...(await mediaOf(call.context, path)), caption: flagOf(call, "caption") };
    await call.chat.send("media", content).catch(failing("Failed to send media"));
    return { action: "message", message: "Media sent + turn closed" };
  }
  const text = call.args[0] || flagOf(call, "text");
  if (!text) return skipped;
  await call.chat.send("text", { text }).catch(failing("Failed to send message"));
  return { action: "message", message: "Message sent + turn closed" };
}

export const turnsClose: Handler = async (call) => {
  const [id = ""] = call.args;
  if (id !== call.context.pin.turnId) throw notFound("Turn", id);
  const closed = await close(call, "skip");
  if (closed.alreadyClosed) throw new CommandFailure("Turn not found or already closed");
  return success(`Turn ${id} closed`, { turnId: id, status: "done", closedAt: closed.closedAt });
};

async function close(call: Call, action: TurnClose["action"]): Promise<ClosedTurn> {
  const { api, pin, signal } = call.context;
  if (pin.turnId === undefined) return { alreadyClosed: true };
  const request = { turnId: pin.turnId, action, reason: flagOf(call, "reason"), signal };
  const closed = await closeOmniTurn(api, request).catch(failing("Failed to close turn"));
  await call.context.onClosed();
  return closed;
}
