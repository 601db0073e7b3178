import ipaddr from "ipaddr.js";

export interface AddressContext {
  /** Whether a rule names the host itself, and not through a wildcard. */
  exactHost: boolean;
  /** The ports on which Bulkhead listens. */
  ownPorts: readonly number[];
  /** The addresses of this machine's interfaces. */
  ownAddresses: readonly string[];
}

const NEVER = ["linkLocal", "unspecified", "multicast", "broadcast"];
// Cloud metadata services that lie outside the link-local ranges.
const METADATA = /^(fd00:ec2:.*|fd20:ce::254|100\.100\.100\.200|168\.63\.129\.16|192\.0\.0\.192)$/;

/** Says why the broker must not dial an address that an allowed name resolved to. */
export function addressProblem(address: string, port: number, context: AddressContext): string | undefined {
  const parsed = unwrap(address);
  const [range, text] = [parsed.range(), parsed.toString()];
  if (NEVER.includes(range) || METADATA.test(text))
    return "a link-local or metadata address, which no rule can open";
  const isOwn = range === "loopback" || context.ownAddresses.some((own) => unwrap(own).toString() === text);
  if (isOwn && context.ownPorts.includes(port)) return "one of Bulkhead's own ports, which no rule can open";
  if (context.exactHost || (isPublic(address) && !isOwn)) return undefined;
  return "a private address or this machine, which only a rule that names the host exactly can open";
}

function isPublic(address: string): boolean {
  const parsed = unwrap(address);
  // A site's own NAT64 prefix may carry the IPv4 address at any offset. Outside 2000::/3 nothing is global.
  if (/^0*64:ff9b:0*1:/i.test(address)) return false;
  return parsed.range() === "unicast" && (parsed.kind() === "ipv4" || /^[23]\w{3}:/.test(parsed.toString()));
}

/** The IPv4 address that an IPv6 one leads to, for mapped, compatible, NAT64 and 6to4 forms. */
function unwrap(address: string): ipaddr.IPv4 | ipaddr.IPv6 {
  const parsed = ipaddr.process(address.replace(/%.*/, ""));
  if (parsed.kind() === "ipv4") return parsed;
  const bytes = parsed.toByteArray();
  const isCompatible = bytes.slice(0, 12).every((byte) => byte === 0) && bytes[12] !== 0;
  if (isCompatible || ["rfc6052", "rfc6145"].includes(parsed.range()))
    return ipaddr.fromByteArray(bytes.slice(12));
  return parsed.range() === "6to4" ? ipaddr.fromByteArray(bytes.slice(2, 6)) : parsed;
}
