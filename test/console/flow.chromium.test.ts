import { expect, test } from "vitest";
import { grantOps } from "../../src/engine/grants/sql.ts";
import { turnOps } from "../../src/engine/turns/sql.ts";
import { findingOps } from "../../src/oversight/findings/sql.ts";
import { isUsable, openSection, sees, useBrowser } from "./browser.ts";
import { scene } from "./scene.ts";

const open = useBrowser();

test.each(["desktop", "phone"] as const)(
  "on a %s, a person logs in, watches a turn, approves its request, reviews a finding and resumes its agents",
  async (screen) => {
    const team = await scene();
    const page = await open(team, "root", screen);
    const button = (name: string) => page.getByRole("button", { name, exact: true });
    await sees(page, "Nothing needs you");
    await openSection(page, "Timeline");
    await sees(page, "No turns yet");
    await isUsable(page);

    const id = await team.send(
      "merge",
      17,
      "id -u",
      `curl -s $FORGE/pulls/17/merge --json '{"how":"squash"}'`,
    );
    await page.getByRole("link", { name: /Running.*Asks for a grant.*1 refused/ }).click();
    expect(page.url()).toBe(`${team.url}/turns/${id}`);
    await page.getByText("The rule that would allow it").click();
    await sees(page, "No rule allows it", "- id -u", "Exactly what it covers", '{"how":"squash"}');
    expect(team.forge.requests).toEqual([]);
    await button("Approve once").click({ trial: true });
    await isUsable(page);
    await button("Approve once").click();
    await sees(page, "Succeeded", "root approved", /Reply.*ok/s);
    expect(team.forge.requests.map(({ url, body }) => `${url} ${body}`)).toEqual([
      '/pulls/17/merge {"how":"squash"}',
    ]);

    await openSection(page, "Needs you");
    await team.run(
      "pr-review",
      18,
      "echo hi > /shares/notes/todo",
      "bulkhead message triage '$ cat /shares/notes/todo'",
    );
    await sees(page, "sorter saw what reviewer did", "reviewer is paused", "sorter is paused");
    const waiting = await team.send("pr-review", 19, "echo late");
    await sees(page, "1 event waiting");
    await isUsable(page);
    await page.getByRole("link", { name: "By a finding" }).first().click();
    await page.getByRole("heading", { name: "Finding", exact: true }).waitFor();
    await sees(page, "/shares/notes/todo");
    await page.getByLabel("A note for the audit").fill("Moved to a message.");
    await button("Close as dealt with").click();
    await sees(page, "Closed. Marked by root");
    for (const agent of ["reviewer", "sorter"]) {
      const card = page.getByRole("article").filter({ hasText: `${agent} is paused` });
      await card.getByRole("button", { name: "Resume" }).click();
      await card.waitFor({ state: "detached" });
    }
    await openSection(page, "Needs you");
    await sees(page, "Nothing needs you");
    await team.ended(waiting);
    expect(await team.host.store.run(turnOps.turn, waiting)).toMatchObject({
      status: "succeeded",
      reply: expect.stringContaining("late"),
    });
    expect(await team.host.store.run(findingOps.findings, { limit: 9, all: true })).toMatchObject([
      { status: "closed", decision: { by: "root", reason: "Moved to a message." } },
    ]);
  },
);

test("a request that has just moved takes no click, and a person can reject, cancel and retry", async () => {
  const team = await scene();
  const page = await open(team, "bo");
  const merge = (pr: number) => team.send("merge", pr, `curl -s -X POST $FORGE/pulls/${pr}/merge`);
  const first = await team.item("grant", await merge(1));
  const second = await team.item("grant", await merge(2));
  const card = page.getByRole("article").filter({ hasText: second.id });
  await card.getByRole("button", { name: "Approve once" }).click({ trial: true });
  // Clicks in the page itself, at the first frame in which the second card has taken the place of the first.
  const slipped = page.evaluate(`new Promise(function look(done) {
    const cards = document.querySelectorAll("article");
    if (cards.length > 1) return requestAnimationFrame(() => look(done));
    done(cards[0].querySelector("button.primary").click());
  })`);
  await team.host.store.run(grantOps.reject, { id: first.id, by: "root" });
  await slipped;
  await card.getByLabel("Why you reject it").fill("Not today.");
  await card.getByRole("button", { name: "Reject" }).click();
  await sees(page, "Nothing needs you");
  expect(await team.host.store.run(grantOps.grant, second.id)).toMatchObject({
    state: "rejected",
    reason: "Rejected by bo: Not today.",
  });

  await team.ended(second.turn);
  await page.goto(`${team.url}/turns/${second.turn}`);
  await page.getByRole("button", { name: "Run again" }).click();
  await sees(page, "Retry of", "Exactly what it covers");
  await page.getByRole("button", { name: "Cancel turn" }).click();
  await sees(page, "Cancelled by bo");
  expect(team.forge.requests).toEqual([]);
});
