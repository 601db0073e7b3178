import { hostClient } from "../../src/core/egress/client.ts";
import { Dialer } from "../../src/core/egress/dialer.ts";

/** The host's client, with no proxy and no authority of its own. */
export const http = hostClient(new Dialer({ noProxy: [], ownPorts: () => [] }));
