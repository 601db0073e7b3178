/** Whether a host's name or address, with or without an IPv6 address's brackets, never leaves this machine. */
export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

/** Whether a credential that is sent to this URL is hidden from the network. */
export function isPrivateChannel({ protocol, hostname }: URL): boolean {
  return protocol === "https:" || (protocol === "http:" && isLoopback(hostname));
}
