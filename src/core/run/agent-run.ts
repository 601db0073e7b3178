import { randomBytes } from "node:crypto";
import type { AgentResult, Launch } from "../../contracts/runtime.ts";
import { transcriptOps } from "../../engine/turns/transcripts-sql.ts";
import { clip } from "../../lib/text.ts";
import type { Meter } from "../../plugins/tools/model/meter.ts";
import { literalWords } from "../policy/commands/rule.ts";
import { briefing } from "../policy/describe.ts";
import { NO_RULES } from "../policy/policy.ts";
import { INSTRUCTIONS_FILE } from "../sandbox/layout.ts";
import type { Step } from "../sandbox/spec.ts";
import { ownersOfTurn } from "../secrets/owner.ts";
import type { Transcript } from "../types/turn.ts";
import { Cell, merged } from "./cell.ts";
import { runCheckout } from "./checkout.ts";
import { summarise } from "./claims.ts";
import type { TurnContext, TurnPart } from "./context.ts";
import { newDecoy } from "./environment.ts";
import { composePrompt } from "./prompt.ts";

const MAX_TRANSCRIPT_BYTES = 32 * 2 ** 20;
const STDERR_TAIL = 2000;

/** For a turn in the foreground. */
export interface Attachment {
  /** Read when the turn has no prompt. */
  stdin?: AsyncIterable<Buffer>;
  onOutput?(stream: "stdout" | "stderr", bytes: Buffer): void;
  onExit?(code: number): void;
}

export interface AgentRun extends AgentResult {
  transcript?: Transcript | null;
}

export interface AgentRunInput {
  parts: readonly TurnPart[];
  meter: Meter;
  attachment: Attachment;
  /** The turn's start, on its way to disk. The sandbox is set up meanwhile, and nothing runs before it. */
  stored: Promise<void>;
}

/** The sandboxed part of a turn: checkout, agent, transcript. */
export async function runAgent(
  context: TurnContext,
  { parts, meter, attachment, stored }: AgentRunInput,
): Promise<AgentRun> {
  const { host, trigger, turn, input, door } = context;
  const { agent } = trigger;
  const runtime = agent.driver;
  if (runtime.external) throw new Error("An external runtime's turn does not run in the sandbox.");
  const previous =
    runtime.cli && turn.conversation !== null
      ? await host.store.run(transcriptOps.transcriptOf, { turn: turn.id, runtime: agent.runtime })
      : undefined;

  const nonce = randomBytes(6).toString("hex");
  const prompt = composePrompt({
    ...input,
    template: trigger.prompt,
    scope: turn.scope,
    appendPayload: runtime.cli !== undefined,
    nonce,
  });
  const instructions = [
    agent.instructions?.text.trim(),
    briefing(door.policy),
    ...parts.map((part) => part.instructions),
  ]
    .filter(Boolean)
    .join("\n\n");
  const mcpServers = merged(parts.map((part) => part.mcpServers));
  const launch = runtime.launch({
    agent,
    tools: door.policy.tools,
    prompt,
    instructions,
    decoy: newDecoy(host, turn.id),
    previous: previous && {
      session: previous.session,
      transcript: Buffer.concat(previous.files.map(({ bytes }) => bytes)).toString(),
    },
    mcpServers,
  });
  door.recorder.add({ kind: "prompt", summary: prompt, data: { prompt, resumed: previous !== undefined } });

  const cell = await Cell.open({
    ...context,
    ...trigger,
    owners: ownersOfTurn(trigger),
    binFolders: agent.binFolders,
    model: agent.model && {
      key: agent.model.key === undefined ? undefined : host.vault.get(agent.model.key),
      meter,
    },
    parts: [...parts, { files: { ...launch.files, [INSTRUCTIONS_FILE]: instructions } }],
  });
  try {
    await stored;
    if (trigger.checkout) await runCheckout(cell, context, trigger.checkout);
    const env = { ...merged(parts.map((part) => part.env)), ...launch.env };
    if (
      launch.restore &&
      !(await restore(context, cell, { argv: launch.restore, env, folder: launch.folder }))
    )
      return {
        failure: "The transcript could not be loaded. The next turn starts afresh.",
        transcript: null,
      };
    const result = await runProgram(context, cell, { ...launch, env }, attachment);
    for (const part of parts) await part.afterExit?.(cell.sandbox);
    if (turn.conversation === null || !launch.transcript) return result;
    // A transcript that the CLI could not resume would fail every later turn too.
    if (result.session === undefined) return { ...result, transcript: null };
    if (result.failure !== undefined) return result;
    const files = await collectTranscript(context, cell, launch.transcript);
    return {
      ...result,
      transcript: files && { agent: agent.name, runtime: agent.runtime, session: result.session, files },
    };
  } finally {
    await cell.close();
  }
}

/** Under a policy of its own, since the turn's lets the CLI start only once. */
async function restore(
  { trigger, door }: TurnContext,
  cell: Cell,
  run: Pick<Launch, "argv" | "env" | "folder">,
): Promise<boolean> {
  const { program, path } = trigger.agent;
  const rule = {
    id: "restore",
    text: "loading the transcript",
    program,
    words: literalWords(run.argv.slice(1)),
  };
  const own = door.phase({ ...NO_RULES, builtIn: [rule] });
  const step = cell.run(own, { ...run, file: path, onOutput: () => undefined });
  step.end();
  return (await step.exit) === 0;
}

async function runProgram(
  { trigger, door, host }: TurnContext,
  cell: Cell,
  launch: Launch,
  attachment: Attachment,
): Promise<AgentResult> {
  const scrubber = host.vault.redactor.scrubber();
  let stderr = "";
  const step = cell.run(door, {
    file: trigger.agent.path,
    argv: launch.argv,
    env: launch.env,
    folder: launch.folder,
    onOutput(stream, bytes) {
      attachment.onOutput?.(stream, bytes);
      // Scrubbed first: cutting to a tail could leave the end of an exposed secret.
      if (stream === "stderr") stderr = (stderr + scrubber.push(bytes).toString()).slice(-STDERR_TAIL);
      else
        for (const event of launch.read(bytes))
          door.recorder.add({ kind: "claim", summary: summarise(event), data: event });
    },
  });
  if (launch.stdin === "" && attachment.stdin) void feed(step, attachment.stdin);
  else step.end(launch.stdin);

  const exitCode = await step.exit;
  attachment.onExit?.(exitCode);
  stderr = (stderr + scrubber.end().toString()).trim();
  door.recorder.add({
    kind: "exit",
    summary: `The agent exited with ${exitCode}`,
    data: { code: exitCode, stderr },
  });
  const result = launch.finish(exitCode);
  const lastWords =
    stderr === "" ? "" : ` Its last error: ${clip(stderr.slice(stderr.lastIndexOf("\n") + 1), 400)}`;
  return result.failure === undefined ? result : { ...result, failure: result.failure + lastWords };
}

async function feed(step: Step, stdin: AsyncIterable<Buffer>): Promise<void> {
  try {
    for await (const chunk of stdin) await step.write(chunk);
  } catch {
    // A stream that cannot be read has ended.
  }
  step.end();
}

async function collectTranscript(
  { host, trigger, door }: TurnContext,
  cell: Cell,
  where: NonNullable<Launch["transcript"]>,
): Promise<Transcript["files"] | null> {
  const found =
    where.folder === undefined
      ? new Map<string, Buffer>()
      : await cell.sandbox.collect(where.folder, MAX_TRANSCRIPT_BYTES);
  const saved = found && where.save(found);
  if (saved)
    return [
      { path: "messages", bytes: host.vault.redactor.ofTurn(trigger).scrubber().whole(Buffer.from(saved)) },
    ];
  door.recorder.add({
    kind: "note",
    summary: `The transcript ${found ? "is missing or too long to read" : "is over 32 MiB"}, so the next turn starts afresh.`,
  });
  return null;
}
