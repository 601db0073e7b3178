import { expect, test } from "vitest";
import { readTimetable } from "../../../../src/plugins/sources/schedule/timetable.ts";
import { project } from "../../../support/project.ts";

const yaml = (lines: string) => `version: 1
agents:
  shell: { runtime: command, command: [bash] }
triggers:
  job:
    agent: shell
    ${lines}
`;
const zoned = (zone: string) => `schedule:\n      cron: "0 3 * * *"\n      timezone: ${zone}`;

test.each([
  ['schedule: "0 3 * *"', 7, "has 4 fields, not five. Write minute, hour"],
  ["schedule: daily", 7, "has 1 field, not five"],
  ['schedule: "61 3 * * *"', 7, "minute: 61"],
  ['schedule: "0 3 * * * /bin/job"', 7, "cannot be read"],
  ['schedule: "@reboot"', 7, "cannot be read"],
  ['schedule: "0 0 30 2 *"', 7, "is never due"],
  ['schedule: "0 3 * * ? *"', 7, "has a ?"],
  ['schedule: "2030-01-01T03:00:00"', 7, "not five"],
  ['schedule: "0 3:30 * * *"', 7, "has a colon"],
  ['schedule: "CRON_TZ=Asia/Tokyo 0 3 * * *"', 7, "names a time zone. Put it apart"],
  ["schedule:\n      timezone: UTC\n      cron: 0 25 * * *", 9, "hour: 25"],
  [zoned("Berlin"), 9, "Did you mean Europe/Berlin?"],
  [zoned("America/New York"), 9, "Did you mean America/New_York?"],
  [zoned("Europe/Atlantis"), 9, "an area and a city"],
  [zoned("BST"), 9, "an area and a city"],
  [zoned("+01:00"), 9, "an area and a city"],
  ['schedule: { cron: "0 3 * * *", time_zone: UTC }', 7, "timezone"],
  [
    'webhook: { scheme: github, secret: { env: HOOK_SECRET } }\n    schedule: "@daily"',
    expect.any(Number),
    "one source",
  ],
])("%j is refused at its line", async (lines, line, words) => {
  await expect(project(yaml(lines)).load()).rejects.toMatchObject({
    problems: [{ line, message: expect.stringContaining(words) }],
  });
});

test("check says how the text was read, and when it is next due in its zone", async () => {
  const { code, stdout } = await project(yaml(zoned("Asia/Tokyo"))).cli(["check"]);
  const [, next] = /At 03:00\. It is next due at (\d{4}-\d\d-\d\d 03:00:00) Asia\/Tokyo\./.exec(stdout)!;
  expect([code, stdout]).toEqual([0, expect.stringContaining('on the schedule "0 3 * * *" (Asia/Tokyo)')]);
  expect(Math.abs(Date.parse(`${next}+09:00`) - Date.now() - 12 * 3_600_000)).toBeLessThan(12.1 * 3_600_000);
});

test.each([
  ["30 2,14 * * *", "Europe/Berlin", "2027-03-27T23:00Z", ["28T01:00", "28T12:30"]],
  ["30 2,14 * * *", "Europe/Berlin", "2027-10-30T23:00Z", ["31T00:30", "31T13:30"]],
  ["30 * * * *", "Europe/Berlin", "2027-10-31T00:00Z", ["31T00:30", "31T01:30", "31T02:30"]],
  ["30 1 * * *", "America/New_York", "2027-11-07T00:00Z", ["07T05:30", "08T06:30"]],
  ["0 0 * * *", "America/Santiago", "2027-09-04T12:00Z", ["05T04:00", "06T03:00"]],
  ["15 2 * * *", "Australia/Lord_Howe", "2027-10-02T00:00Z", ["02T15:30", "03T15:15"]],
])("%s in %s, from %s, is due at %j, looking forward or back", (cron, zone, start, times) => {
  const timetable = readTimetable(cron, zone).value;
  let last = Date.parse(start);
  for (const time of times) {
    const due = timetable.after(last);
    expect(new Date(due).toISOString().slice(8, 16)).toBe(time);
    expect([timetable.upTo(due), timetable.upTo(due + 999)]).toEqual([due, due]);
    expect(timetable.upTo(due - 1)).toBeLessThanOrEqual(last);
    last = due;
  }
});
