export interface SseEvent {
  name: string | undefined;
  /** Undefined for a comment, which is a keep-alive. */
  data: string | undefined;
}

/** Splits a stream into server-sent events, however it is chunked and whichever line ends it uses. */
export class SseReader {
  /** Set once an event has outgrown the limit; nothing is returned from then on. */
  overflowed = false;
  private readonly decoder = new TextDecoder();
  private line = "";
  private afterReturn = false;
  private size = 0;
  private name: string | undefined;
  private data: string[] = [];

  constructor(private readonly maxEventLength: number) {}

  push(chunk: Buffer): SseEvent[] {
    return this.read(this.decoder.decode(chunk, { stream: true }));
  }

  /** Some clients act on a last event that has no blank line after it, so it is read like any other. */
  end(): SseEvent[] {
    this.afterReturn = false;
    return this.read(`${this.decoder.decode()}\n\n`);
  }

  private read(text: string): SseEvent[] {
    if (text === "" || this.overflowed) return [];
    const pieces = (this.afterReturn && text.startsWith("\n") ? text.slice(1) : text).split(/\r\n|\r|\n/);
    this.afterReturn = text.endsWith("\r");
    const events: SseEvent[] = [];
    for (const [index, piece] of pieces.entries()) {
      this.size += piece.length;
      this.overflowed = this.size > this.maxEventLength;
      if (this.overflowed) break;
      this.line += piece;
      const event = index < pieces.length - 1 ? this.endLine() : undefined;
      if (event) events.push(event);
    }
    return events;
  }

  private endLine(): SseEvent | undefined {
    const { line, name, data } = this;
    this.line = "";
    if (line === "") {
      [this.size, this.name, this.data] = [0, undefined, []];
      return data.length === 0 ? undefined : { name, data: data.join("\n") };
    }
    if (line.startsWith(":")) {
      this.size -= line.length;
      return { name: undefined, data: undefined };
    }
    if (line.startsWith("data:")) data.push(line.slice(line[5] === " " ? 6 : 5));
    else if (line.startsWith("event:")) this.name = line.slice(6).trim();
    return undefined;
  }
}

export function formatEvent({ name, data }: SseEvent): string {
  if (data === undefined) return ":\n\n";
  return `${name ? `event: ${name}\n` : ""}data: ${data.replaceAll("\n", "\ndata: ")}\n\n`;
}
