const mebibyte = 1024 * 1024;

/** docs/reference/limits.md states each of these limits. */
export const limits = {
  bodyBytes: 64 * 1024,
  /** GitHub sends no larger payload. */
  webhookBytes: 25 * mebibyte,
  planBytes: 16 * mebibyte,
  planMs: 4 * 60_000,
  planMebibytes: 1024,
  plansAtOnce: 2,
  resumptionsAtOnce: 1,
  plansWaiting: 8,
  usualPage: 100,
  longestPage: 500,
  streamsPerCaller: 100,
} as const;

/** These are requests per minute. A request counts against its address before its credential is checked. */
export const defaultRates = { perAddress: 6000, perCaller: 3000, costlyPerCaller: 30 };
