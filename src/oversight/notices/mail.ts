import type { Socket } from "node:net";
import { unescape } from "node:querystring";
import { rootCertificates } from "node:tls";
import { createTransport } from "nodemailer";
import type { Dialer } from "../../core/egress/dialer.ts";
import { originOf } from "../../core/policy/network/target.ts";
import { codeOf, messageOf } from "../../lib/errors.ts";
import { isLoopback } from "../../lib/loopback.ts";
import { fail, type Failure } from "../../lib/result.ts";
import { clip, inertLine } from "../../lib/text.ts";

export type Mail = Record<"id" | "from" | "to" | "subject" | "text", string>;

/** Off loopback, nothing is said in the clear: a server that offers no STARTTLS gets neither login nor mail. */
export async function sendMail(
  dialer: Dialer,
  { url, ca }: { url: URL; ca: string | undefined },
  { id, ...mail }: Mail,
  signal: AbortSignal,
): Promise<Failure | undefined> {
  const secure = url.protocol === "smtps:";
  const [host, port] = [originOf(url).host.toLowerCase(), Number(url.port || (secure ? 465 : 587))];
  const [user, pass] = [unescape(url.username), unescape(url.password)];
  let connection: Socket | undefined;
  const hangUp = (): void => void connection?.destroy();
  signal.addEventListener("abort", hangUp);
  try {
    // A bare connection, so that the address guard and the upstream proxy apply.
    connection = await dialer.dial({ scheme: "http", host, port }, true, signal);
    const transport = createTransport({
      host,
      port,
      secure,
      connection,
      requireTLS: !isLoopback(host),
      ignoreTLS: isLoopback(host),
      ...(user && { auth: { user, pass } }),
      ...(ca !== undefined && { tls: { ca: [...rootCertificates, ca] } }),
    });
    // One id for every try, so that mail programs show a repeat once.
    const messageId = `<${id}@${mail.from.split("@")[1]}>`;
    await transport.sendMail({ ...mail, messageId, headers: { "Auto-Submitted": "auto-generated" } });
    return undefined;
  } catch (error) {
    const cause = signal.aborted ? "it did not answer in time" : messageOf(error) || (codeOf(error) ?? "");
    const said = inertLine(clip(pass ? cause.replaceAll(pass, "[redacted]") : cause, 200));
    const reason = `The mail server ${url.host} did not take the mail: ${said}`;
    const isFinal = error instanceof Error && "responseCode" in error && Number(error.responseCode) >= 500;
    if (isFinal || codeOf(error) === "address_not_allowed") return fail(reason);
    throw new Error(reason);
  } finally {
    signal.removeEventListener("abort", hangUp);
    hangUp();
  }
}
