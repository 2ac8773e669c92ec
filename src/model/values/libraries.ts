// Libraries that take longer to load than `sluice status` takes to run, and that it seldom needs. Each is loaded
// when it is first asked for, by `require`, because what asks cannot wait for a promise.
import { createRequire } from 'node:module';

const load = createRequire(import.meta.url);

function onFirstUse<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= load(name) as Library);
}

export const cel = onFirstUse<typeof import('@marcbachmann/cel-js')>('@marcbachmann/cel-js');
export const re2 = onFirstUse<typeof import('re2js')>('re2js');
export const rrule = onFirstUse<typeof import('rrule-temporal')>('rrule-temporal');
export const temporal = onFirstUse<typeof import('temporal-polyfill')>('temporal-polyfill');
