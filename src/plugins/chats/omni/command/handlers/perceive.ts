import { posix } from "node:path";
import { z } from "zod";
import { flagOf } from "../argv.ts";
import type { Handler } from "../call.ts";
import { failing } from "../failure.ts";
import { kilobytes, mimeTypeOf, readTurnFile } from "../files.ts";
import { plain, success } from "../output.ts";
import { choiceOf, integerOf, nameOf } from "../values.ts";
import { askProvider } from "./generate.ts";
import { replyTargetOf } from "./verbs.ts";

export const see: Handler = async (call) => {
  const [path = "", prompt] = call.args;
  const replyTo = await replyTargetOf(call);
  const body = {
    mediaBase64: (await readTurnFile(call.context, path)).toString("base64"),
    mimeType: mimeTypeOf(path) ?? "application/octet-stream",
    prompt,
    language: flagOf(call, "language"),
    maxTokens: integerOf(call, "max-tokens", 1, 8192),
  };
  const { provider, processingMs, text } = await askProvider(call, "vision", body, {
    text: z.string(),
  }).catch(failing("Vision description failed"));
  if (replyTo === undefined) return plain(text, { provider, processingMs, text });
  const sent = await call.chat.send("text", { text, replyTo }).catch(failing("Failed to send reply"));
  return success("Description sent as reply", { provider, processingMs, text, ...sent });
};

export const listen: Handler = async (call) => {
  const [path = ""] = call.args;
  const format = choiceOf(call, "format", ["text", "json"]);
  const replyTo = await replyTargetOf(call);
  const bytes = await readTurnFile(call.context, path);
  const mimeType = /^(audio\/.*|video\/(mp4|webm))$/
    .exec(mimeTypeOf(path) ?? "")?.[0]
    .replace("video", "audio");
  const body = {
    audioBase64: bytes.toString("base64"),
    mimeType: mimeType ?? "audio/ogg",
    language: flagOf(call, "language"),
    model: nameOf(call, "model"),
    timestamps: call.flags.has("timestamps"),
  };
  const { provider, processingMs, text, detectedLanguage, segments } = await askProvider(call, "stt", body, {
    text: z.string(),
    detectedLanguage: z.string().optional(),
    segments: z.array(z.unknown()).optional(),
  }).catch(failing("STT transcription failed"));
  const about = { provider, file: posix.basename(path), sizeKb: kilobytes(bytes.length), processingMs, text };
  if (replyTo !== undefined) {
    const sent = await call.chat
      .send("text", { text, replyTo })
      .catch(failing("Failed to send transcription reply"));
    return success("Transcription sent as reply", { ...about, ...sent });
  }
  // As in the real CLI, only `--format json` changes this, not `--json`.
  if (format !== "json") return plain(text);
  return success("Transcription complete", { ...about, mimeType: body.mimeType, detectedLanguage, segments });
};
