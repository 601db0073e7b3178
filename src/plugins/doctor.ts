import { messageOf } from "../lib/errors.ts";

export interface Check {
  name: string;
  status: "ok" | "warn" | "fail";
  /** What was seen and, unless it is ok, the fix. */
  detail: string;
}

/** Ok with what `probe` says, or a failure with what it throws. */
export async function attempt(name: string, probe: () => string | Promise<string>): Promise<Check> {
  try {
    return { name, status: "ok", detail: await probe() };
  } catch (error) {
    return { name, status: "fail", detail: messageOf(error) };
  }
}
