import { Cron } from "croner";
import { fail, ok, type Result } from "../../../lib/result.ts";
import { quote } from "../../../lib/text.ts";

/** When a cron text is due in one time zone. Times are milliseconds since 1970. */
export interface Timetable {
  cron: string;
  timezone: string;
  /** How the text was read, as a sentence. */
  words: string;
  /** The first due time after `ms`, or Infinity. */
  after(ms: number): number;
  /** The last due time up to and including `ms`, or -Infinity. */
  upTo(ms: number): number;
}

const FORM =
  'Write minute, hour, day, month and weekday, such as "0 3 * * mon-fri", or a word such as "@daily".';

/** `timezone` has passed `checkZone`. */
export function readTimetable(text: string, timezone: string): Result<Timetable> {
  const fields = text.trim().split(/\s+/);
  const cron = fields.join(" ");
  const refuse = (cause: string, fix = FORM): Result<Timetable> => fail(`${quote(cron)} ${cause}. ${fix}`);
  if (/^(CRON_)?TZ=/i.test(cron))
    return refuse("names a time zone", 'Put it apart: `{ cron: "0 3 * * *", timezone: Europe/Berlin }`.');
  // Quartz and AWS need a `?`. They count weekdays from 1, and AWS's sixth field is the year.
  if (cron.includes("?")) return refuse("has a ?, as in forms of cron whose fields mean other things");
  if (fields.length !== 5 && fields.length !== 6 && !/^@\w+$/.test(cron))
    return refuse(`has ${fields.length} ${fields.length === 1 ? "field" : "fields"}, not five`);
  // croner would take it for one date.
  if (cron.includes(":")) return refuse("has a colon");

  // Without a function to call it starts no timer. The rule is cron's own for a change of the clocks.
  const options = { timezone, mode: "5-or-6-parts", fixedTimeRule: "no-wildcard" } as const;
  const checked = Cron.validate(cron, options);
  if (!checked.valid) return refuse(`cannot be read (${checked.message.replace(/^CronPattern: |\.$/g, "")})`);
  const times = new Cron(cron, options);
  if (times.nextRun() === null) return refuse("is never due", "Name a day that its month has.");
  return ok({
    cron,
    timezone,
    words: times.describe() ?? "",
    after: (ms) => times.nextRun(new Date(ms))?.getTime() ?? Infinity,
    upTo: (ms) => times.previousRuns(1, new Date(ms - (ms % 1000) + 1000))[0]?.getTime() ?? -Infinity,
  });
}

/** Says why a name cannot serve as a time zone. A short one is never guessed at: Node takes BST for Dhaka. */
export function checkZone(name: string): string | undefined {
  if (/^(UTC|GMT)$|\//i.test(name) && isKnown(name)) return undefined;
  const city = `/${name.split("/").at(-1)?.trim().replaceAll(" ", "_")}`.toLowerCase();
  const meant = Intl.supportedValuesOf("timeZone").find((zone) => zone.toLowerCase().endsWith(city));
  const fix = meant ? `Did you mean ${meant}?` : "Write UTC, or an area and a city, such as Europe/Berlin.";
  return `${quote(name)} is not the full name of a time zone. ${fix}`;
}

function isKnown(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}
