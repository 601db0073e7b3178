import { z } from "zod";
import type { ConfigFacet, TriggerContext } from "../../../config/facet.ts";
import { block, filledText } from "../../../config/schema/fields.ts";
import { MAX_OPEN_TURNS } from "./source.ts";
import type { Timetable } from "./timetable.ts";

declare module "../../../config/schema/trigger.ts" {
  interface TriggerInput {
    schedule?: z.output<typeof schema>;
  }
}

declare module "../../../core/types/trigger.ts" {
  interface Trigger {
    schedule?: Timetable;
  }
}

const cron = filledText.describe('Minute, hour, day, month and weekday, such as "0 3 * * *".');
const timezone = filledText.optional().describe("Such as Europe/Berlin. Default: UTC.");
const schema = z.union([cron, block({ cron, timezone })]);

export const scheduleConfig: ConfigFacet = {
  source: {
    key: "schedule",
    schema: schema.describe("Start a turn each time that this cron text is due."),
    compile: async (context) => ({ schedule: await compileSchedule(context) }),
    describe: ({ schedule }) => ({
      starts: `on the schedule "${schedule?.cron}" (${schedule?.timezone})`,
      notes: schedule && [
        `${schedule.words} It is next due at ${localTime(schedule.after(Date.now()), schedule.timezone)}.`,
        `A due time is skipped while ${MAX_OPEN_TURNS} of its turns are open.`,
      ],
    }),
  },
};

async function compileSchedule({ at, input, problems }: TriggerContext): Promise<Timetable | undefined> {
  const given = input.schedule;
  if (given === undefined) return undefined;
  const { checkZone, readTimetable } = await import("./timetable.ts");
  const isShort = typeof given === "string";
  const { cron, timezone = "UTC" } = isShort ? { cron: given } : given;
  const fault = checkZone(timezone);
  if (fault !== undefined) problems.error([...at, "schedule", "timezone"], fault);
  const read = readTimetable(cron, fault === undefined ? timezone : "UTC");
  if (read.ok) return read.value;
  problems.error([...at, "schedule", ...(isShort ? [] : ["cron"])], read.reason);
  return undefined;
}

/** Such as 2027-03-28 03:00:00 Europe/Berlin. */
function localTime(ms: number, timeZone: string): string {
  return `${new Date(ms).toLocaleString("sv-SE", { timeZone })} ${timeZone}`;
}
