// Actions that several pages offer.
import { call } from "../lib/api.ts";
import { plural } from "../lib/format.ts";
import { go, turnPath } from "../lib/router.ts";
import { Act } from "./act.tsx";

export function Resume({ party }: { party: string }) {
  const resume = async (): Promise<string> => {
    const { queued } = await call("resume", { params: { party } });
    return `Resumed ${party}.${queued > 0 ? ` ${plural(queued, "waiting event")} will run.` : ""}`;
  };
  return (
    <Act kind="primary" run={resume}>
      Resume
    </Act>
  );
}

export function Retry({ id, label = "Retry" }: { id: string; label?: string }) {
  const retry = async (): Promise<string> => {
    go(turnPath((await call("retry", { params: { id } })).id));
    return "This is the new turn, for the same event.";
  };
  return <Act run={retry}>{label}</Act>;
}
