// These libraries take longer to load than `sluice status` takes to run, and it seldom needs them. Each is loaded on
// first use, by `require`, because its callers are synchronous.
import { createRequire } from 'node:module';

const load = createRequire(import.meta.url);

function onFirstUse<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= load(name) as Library);
}

export const cel = onFirstUse<typeof import('@marcbachmann/cel-js')>('@marcbachmann/cel-js');
export const re2 = onFirstUse<typeof import('re2js')>('re2js');
export const rrule = onFirstUse<typeof import('rrule-temporal')>('rrule-temporal');
export const semver = onFirstUse<typeof import('semver')>('semver');
export const temporal = onFirstUse<typeof import('temporal-polyfill')>('temporal-polyfill');
