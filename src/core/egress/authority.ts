import { createHash, generateKeyPairSync, type KeyObject, randomBytes, sign } from "node:crypto";
import { isIP } from "node:net";
import { createSecureContext, type SecureContext } from "node:tls";
import ipaddr from "ipaddr.js";
import { bits, integer, octets, oid, sequence, tagged, time, TRUE } from "./der.ts";

const DAY_MS = 86_400_000;
const MAX_CACHED = 512;
const ECDSA_WITH_SHA256 = sequence(oid("1.2.840.10045.4.3.2"));

/**
 * The certificate authority that turns trust, so that the broker can read their HTTPS requests.
 * Its key is made at start and lives in memory only. Nothing outside a turn trusts it.
 */
export class Authority {
  readonly #own = newKeys();
  readonly #leaf = newKeys();
  readonly #name = distinguishedName("Bulkhead broker");
  readonly #contexts = new Map<string, SecureContext>();
  /** PEM. */
  readonly certificate = this.#issue(this.#name, this.#own.publicKey, [
    extension("2.5.29.19", sequence(TRUE, integer(Buffer.from([0]))), true), // a CA, with none below it
    extension("2.5.29.15", bits(Buffer.from([0x06]), 1), true), // signs certificates and revocation lists
  ]);

  contextFor(host: string): SecureContext {
    const cached = this.#contexts.get(host);
    if (cached) return cached;
    if (this.#contexts.size >= MAX_CACHED) this.#contexts.clear();
    const context = createSecureContext(this.credentialsFor(host));
    this.#contexts.set(host, context);
    return context;
  }

  /** PEM. */
  credentialsFor(host: string): { cert: string; key: string } {
    const name = isIP(host)
      ? tagged(0x87, Buffer.from(ipaddr.parse(host).toByteArray()))
      : tagged(0x82, Buffer.from(host));
    const cert = this.#issue(distinguishedName(host.slice(0, 64)), this.#leaf.publicKey, [
      extension("2.5.29.17", sequence(name)),
      extension("2.5.29.15", bits(Buffer.from([0x80]), 7), true), // signs handshakes
      extension("2.5.29.37", sequence(oid("1.3.6.1.5.5.7.3.1"))), // as a server
    ]);
    return { cert, key: this.#leaf.privateKey.export({ type: "pkcs8", format: "pem" }).toString() };
  }

  #issue(subject: Buffer, publicKey: KeyObject, extensions: Buffer[]): string {
    // Python's strict mode wants both key identifiers.
    const identifiers = [
      extension("2.5.29.14", octets(keyId(publicKey))),
      extension("2.5.29.35", sequence(tagged(0x80, keyId(this.#own.publicKey)))),
    ];
    const body = sequence(
      tagged(0xa0, integer(Buffer.from([2]))),
      integer(Buffer.concat([Buffer.from([1]), randomBytes(15)])),
      ECDSA_WITH_SHA256,
      this.#name,
      sequence(time(new Date(Date.now() - 30 * DAY_MS)), time(new Date(Date.now() + 3650 * DAY_MS))),
      subject,
      publicKey.export({ type: "spki", format: "der" }),
      tagged(0xa3, sequence(...extensions, ...identifiers)),
    );
    const der = sequence(body, ECDSA_WITH_SHA256, bits(sign("sha256", body, this.#own.privateKey)));
    return `-----BEGIN CERTIFICATE-----\n${der.toString("base64").replace(/.{1,64}/g, "$&\n")}-----END CERTIFICATE-----\n`;
  }
}

function newKeys(): { publicKey: KeyObject; privateKey: KeyObject } {
  return generateKeyPairSync("ec", { namedCurve: "P-256" });
}

function distinguishedName(commonName: string): Buffer {
  return sequence(tagged(0x31, sequence(oid("2.5.4.3"), tagged(0x0c, Buffer.from(commonName)))));
}

function extension(id: string, value: Buffer, critical = false): Buffer {
  return sequence(oid(id), ...(critical ? [TRUE] : []), octets(value));
}

function keyId(key: KeyObject): Buffer {
  return createHash("sha256")
    .update(key.export({ type: "spki", format: "der" }))
    .digest()
    .subarray(0, 20);
}
