import { BulkheadError } from "../../lib/errors.ts";
import type { Secret, SecretId } from "../types/secret.ts";
import type { Credentials } from "./credentials.ts";
import { signDecoy } from "./decoys.ts";
import type { HostRedactor } from "./host-redactor.ts";
import type { Owner } from "./owner.ts";
import { type Redact, Redactor } from "./redactor.ts";
import type { Vault } from "./vault.ts";

/** What a turn or an MCP server has of the vault. Asking for another's secret throws. */
export interface OwnSecrets {
  owners: readonly Owner[];
  redactor: HostRedactor;
  get(id: SecretId): string;
  /** The value to put in a request, which may have to be minted first. */
  credential(secret: Pick<Secret, "id" | "minter">): Promise<string>;
  /** A value that makes tools believe they are logged in, opens nothing, and names the turn that leaks it. */
  decoy(turn: string): string;
  /** Redacts for the record of a sandbox with these secrets: all of the host's, and the start of an exposed one. */
  forRecord(declared: ReadonlyMap<string, Secret>): Redact;
  /** Fewer of them, for a sandbox beside the agent's. */
  only(owners: readonly Owner[]): OwnSecrets;
}

export function ownSecrets(
  all: { vault: Vault; credentials: Credentials; decoyKey: string },
  owners: readonly Owner[],
): OwnSecrets {
  const { vault, credentials, decoyKey } = all;
  const own = (id: SecretId): SecretId => {
    if (owners.includes(vault.useOf(id).owner)) return id;
    throw new BulkheadError("secret_missing", `The secret at ${id} is not this turn's.`);
  };
  return {
    owners,
    redactor: vault.redactor,
    get: (id) => vault.get(own(id)),
    credential: async (secret) => credentials.value({ ...secret, id: own(secret.id) }),
    decoy: (turn) => signDecoy(decoyKey, turn),
    forRecord(declared) {
      const exposed = [...declared.values()].filter(({ expose }) => expose);
      if (exposed.length === 0) return (value) => vault.redactor.value(value);
      const held = new Redactor(
        exposed.map(({ id }) => vault.get(own(id))),
        true,
      );
      return (value) => held.value(vault.redactor.value(value));
    },
    only: (fewer) =>
      ownSecrets(
        all,
        fewer.filter((owner) => owners.includes(owner)),
      ),
  };
}
