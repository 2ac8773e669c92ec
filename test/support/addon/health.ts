import { judgeObject } from '../../../src/kube/health/decide/judge.ts';

export const when = (type, status, more = {}) => ({ conditions: [{ type, status, ...more }] });

/** Judges the health of an object at generation 2. `type` is written like `apps/v1 Deployment`. */
export function judgeSample(type, { status, spec = {}, metadata = {}, served = {}, ...criteria }) {
  const [apiVersion, kind] = type.split(' ');
  return judgeObject(
    { apiVersion, kind },
    { hasStatus: true, printedConditions: [], ...served },
    { metadata: { name: 'it', generation: 2, ...metadata }, spec, status },
    { settled: false, rules: [], cluster: { name: 'dev-1', labels: {} }, ...criteria },
  );
}
