import type { Transcript } from "../../core/types/turn.ts";
import { type Db, operations, reading } from "../../store/db.ts";
import { mapFiles, marked } from "../marked-store.ts";
import { toTurn, turnRow } from "./rows.ts";
import { transcriptKey } from "./transcript-key.ts";

type Conversation = { trigger: string; conversation: string | null };

export async function saveTranscript(
  db: Db,
  { trigger, conversation }: Conversation,
  transcript: Transcript | null,
): Promise<void> {
  if (conversation === null) return;
  await db.run("DELETE FROM transcripts WHERE trigger = ? AND conversation = ?", trigger, conversation);
  await db.run("DELETE FROM transcript_files WHERE trigger = ? AND conversation = ?", trigger, conversation);
  if (!transcript) return;
  const { agent, runtime, session, files } = transcript;
  await db.run(
    "INSERT INTO transcripts VALUES (?, ?, ?, ?, ?, ?)",
    trigger,
    conversation,
    agent,
    runtime,
    session,
    db.now,
  );
  for (const { path, bytes } of files) {
    await db.run("INSERT INTO transcript_files VALUES (?, ?, ?, ?)", trigger, conversation, path, bytes);
  }
}

async function readTranscript(
  db: Db,
  { trigger, conversation, agent, runtime }: Conversation & Pick<Transcript, "agent" | "runtime">,
): Promise<Transcript | undefined> {
  const sql =
    "SELECT session FROM transcripts WHERE trigger = ? AND conversation = ? AND agent = ? AND runtime = ?";
  const row = await db.get<{ session: string }>(sql, trigger, conversation, agent, runtime);
  if (!row) return undefined;
  const filesSql = "SELECT path, bytes FROM transcript_files WHERE trigger = ? AND conversation = ?";
  return { agent, runtime, session: row.session, files: await db.all(filesSql, trigger, conversation) };
}

export const transcriptOps = operations("transcript", {
  transcript: reading(readTranscript),

  /** The one that a turn resumes. */
  transcriptOf: marked(
    reading(async (db, { turn: id, runtime }: { turn: string; runtime: string }) => {
      const turn = toTurn(await turnRow(db, id));
      return readTranscript(db, { ...turn, conversation: transcriptKey(turn), runtime });
    }),
    {
      open: (marks, transcript) => transcript && mapFiles(transcript, (bytes) => marks.openBytes(bytes)),
    },
  ),
});
