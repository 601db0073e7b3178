import { constants } from "node:fs";
import { open, readlink, realpath } from "node:fs/promises";
import { isAbsolute } from "node:path";
import { codeOf } from "../../../lib/errors.ts";
import { isWithin } from "../../../lib/paths.ts";
import { fail, ok, type Result } from "../../../lib/result.ts";

export const MAX_ATTACHMENTS = 10;
/** All of one message's together. */
export const MAX_ATTACHMENT_BYTES = 32 * 2 ** 20;

/** Where the turn finds it. Of the name, which the sender may have chosen, only the extension is kept. */
export function attachmentPath(hostPath: string, index: number): string {
  return `/run/bulkhead/attachments/${index + 1}${/\.[a-z\d]{1,8}$/i.exec(hostPath)?.[0] ?? ""}`;
}

/** A reason reads on from "it". */
export async function readAttachment(
  folder: string | undefined,
  path: string,
  room: number,
): Promise<Result<Buffer>> {
  if (folder === undefined) return fail("needs omni.media to name Omni's media folder");
  const outside = fail("is not a file in the media folder");
  try {
    const real = isAbsolute(path) ? await realpath(path) : "";
    if (!isWithin(real, folder)) return outside;
    const file = await open(real, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      // What was opened is checked again: a folder on the way may have become a link meanwhile.
      const stats = await file.stat();
      if (!stats.isFile() || !isWithin(await readlink(`/proc/self/fd/${file.fd}`), folder)) return outside;
      if (stats.size > room) return fail("takes the message's attachments over 32 MiB");
      const { buffer, bytesRead } = await file.read(Buffer.alloc(stats.size), 0, stats.size, 0);
      return ok(buffer.subarray(0, bytesRead));
    } finally {
      await file.close();
    }
  } catch (error) {
    return fail(`cannot be read (${codeOf(error)})`);
  }
}
