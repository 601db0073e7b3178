// Real Chromium, logged in to a served project.
import axe from "axe-core";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

export const SCREENS = { desktop: { width: 1280, height: 800 }, phone: { width: 375, height: 740 } };

/** Call it at the top of a test file. A page that logs an error, or asks another origin for anything, fails its test. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = process.env.TEST_CHROMIUM;
    if (!executablePath) throw new Error("Set TEST_CHROMIUM to a Chromium program.");
    browser = await chromium.launch({ executablePath });
  });
  afterAll(() => browser?.close());

  return async ({ url, link }, person: string, screen: keyof typeof SCREENS = "desktop", next = "/") => {
    const context = await browser.newContext({ viewport: SCREENS[screen], reducedMotion: "reduce" });
    const errors: string[] = [];
    const page = await context.newPage();
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("request", (request) => request.url().startsWith(`${url}/`) || errors.push(request.url()));
    onTestFinished(async () => {
      const seen = [...errors];
      await context.close();
      expect(seen).toEqual([]);
    });
    await page.goto(url + next);
    await page.goto(`${page.url()}#${await link(person)}`);
    await page.getByRole("button", { name: "Log in" }).click();
    await page.getByRole("navigation").waitFor();
    return page;
  };
}

/** Waits until the page's main part shows each text. */
export async function sees(page: Page, ...texts: (string | RegExp)[]) {
  for (const hasText of texts)
    await page
      .locator("main", { hasText })
      .waitFor()
      .catch(async () => expect.fail(`${hasText} is not in: ${await page.locator("main").textContent()}`));
}

export async function loaded(page: Page) {
  await page.locator("h1").waitFor();
  await page.locator(".loading, .banner .icon-spin").first().waitFor({ state: "detached" });
}

/** No serious violation for axe in light or dark, and nothing wider than the screen. */
export async function isUsable(page: Page) {
  await loaded(page);
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  for (const [colorScheme, runOnly] of [["dark", "color-contrast"], ["light"]] as const) {
    await page.emulateMedia({ colorScheme });
    await page.evaluate("document.getAnimations().forEach((fade) => fade.finish())");
    const options = JSON.stringify({ resultTypes: ["violations"], runOnly });
    const violations = await page.evaluate<axe.Result[]>(`axe.run(${options}).then((all) => all.violations)`);
    const serious = violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html).join(" ")}`);
    expect(serious, `${page.url()} in ${colorScheme}`).toEqual([]);
  }
  await fitsScreen(page);
}

export async function fitsScreen(page: Page) {
  expect(
    await page.evaluate("document.documentElement.scrollWidth - innerWidth"),
    page.url(),
  ).toBeLessThanOrEqual(0);
}

export const openSection = (page: Page, name: string) =>
  page.getByRole("navigation").getByRole("link", { name }).click();

/** As the back button does, with no page load, so that axe is read only once. */
export const visit = (page: Page, path: string) =>
  page.evaluate(`history.pushState(null, "", ${JSON.stringify(path)});
    dispatchEvent(new PopStateEvent("popstate"));
    new Promise((done) => requestAnimationFrame(() => setTimeout(done)))`);
