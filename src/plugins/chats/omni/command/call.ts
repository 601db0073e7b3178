import type { Invocation } from "./argv.ts";
import type { OmniContext } from "./context.ts";
import type { Output } from "./output.ts";
import type { OwnChat } from "./own-chat.ts";

/** What a command's code gets. */
export interface Call extends Invocation {
  context: OmniContext;
  chat: OwnChat;
}

export type Handler = (call: Call) => Output | Promise<Output>;
