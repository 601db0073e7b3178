import type { Loaded } from "../config/load.ts";
import type { HostClient } from "../core/types/http.ts";
import { messageOf } from "../lib/errors.ts";

export interface Check {
  name: string;
  status: "ok" | "warn" | "fail";
  /** What was seen and, unless it is ok, the fix. */
  detail: string;
}

export type Doctor = (loaded: Loaded, http: HostClient) => Promise<Check[]>;

/** Ok with what `probe` says, or a failure with what it throws. */
export async function attempt(name: string, probe: () => string | Promise<string>): Promise<Check> {
  try {
    return { name, status: "ok", detail: await probe() };
  } catch (error) {
    return { name, status: "fail", detail: messageOf(error) };
  }
}
