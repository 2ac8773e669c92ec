import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { provideChromium } from './chromium.ts';

// Chromium is installed on import, because installing can take longer than a test may.
const launchOptions = await provideChromium(process.env);

/** These flags let no name resolve and allow only 127.0.0.1, so the browser can reach nothing beyond loopback. */
const args = [
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  '--no-proxy-server',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--disable-gpu',
];

let launched;
afterAll(async () => (await launched)?.close());

/**
 * Opens an address in a browser with empty storage, for one test. The test fails if a page throws, breaks its
 * Content-Security-Policy, or asks anything of an origin other than its own and those in `alsoReaches`.
 */
export async function visit(address, { alsoReaches = [], expectsViolations = false } = {}) {
  launched ??= chromium.launch({ ...launchOptions, args });
  const context = await (await launched).newContext({ viewport: { width: 1360, height: 850 } });
  context.setDefaultTimeout(120_000);
  const origins = [address, ...alsoReaches].map((each) => new URL(each).origin);
  const problems = [];
  context.on('weberror', (error) => problems.push(error.error().stack));
  context.on('request', (request) => origins.includes(new URL(request.url()).origin) || problems.push(request.url()));
  context.on('console', (line) => {
    if (!expectsViolations && /Content.Security.Policy|Trusted/i.test(line.text())) problems.push(line.text());
  });
  onTestFinished(async () => {
    await context.close();
    expect(problems).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(address);
  return page;
}

/** Waits until the text of the located elements matches `text`. */
export const expectText = (locator, text) =>
  expect.poll(async () => (await locator.allInnerTexts()).join('\n').replace(/\s+/g, ' ')).toMatch(text);

/** Returns what axe rates serious or critical on the loaded page, in light and in dark. */
export async function seriousFindings(page) {
  await page.locator('.loading, .placeholder-cell').first().waitFor({ state: 'detached' });
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  const findings = [];
  for (const colorScheme of ['dark', 'light']) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ['violations'] }));
    for (const { id, impact, nodes } of violations) {
      if (impact === 'serious' || impact === 'critical')
        findings.push(...nodes.map(({ html, failureSummary }) => `${colorScheme} ${id}: ${html} ${failureSummary}`));
    }
  }
  return findings;
}

/** Opens another path of the dashboard that the page shows. */
export const goTo = (page, path) => page.goto(new URL(path, page.url()).href);
