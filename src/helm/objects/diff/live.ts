// Makes objects that were read from a cluster comparable with those that are declared.
import { isDefinitionKind } from '../../../kube/crds/definition.ts';
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import type { RenderedObject } from '../../manifest.ts';
import { lastAppliedAnnotation } from '../spec/marks.ts';
import type { ObjectPair } from './pair.ts';

/** The marks of Sluice and Helm say who owns an object, and kubectl's annotation repeats all of it, secrets included. */
const isBookkeeping = (key: string): boolean =>
  /^(sluice\.dev|meta\.helm\.sh)\//.test(key) ||
  key === lastAppliedAnnotation ||
  key === 'deployment.kubernetes.io/revision' ||
  key === 'deprecated.daemonset.template.generation';

function withoutBookkeeping(marks: Record<string, string> = {}): Record<string, string> | undefined {
  const entries = Object.entries(marks).filter(([key]) => !isBookkeeping(key));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Returns an object without its status, and without what the server and its writers note about it. */
export function asDeclared({ status: _, metadata, ...rest }: RenderedObject): RenderedObject {
  const { name, namespace } = metadata;
  const [labels, annotations] = [metadata.labels, metadata.annotations].map(withoutBookkeeping);
  return { ...rest, metadata: { name, namespace, ...(labels && { labels }), ...(annotations && { annotations }) } };
}

/** Returns the live values of the fields that are declared. */
export function within(declared: unknown, live: unknown): unknown {
  if (Array.isArray(declared) && Array.isArray(live)) return live.map((item, index) => within(declared[index], item));
  if (!isMapping(declared) || !isMapping(live)) return live;
  const keys = Object.keys(declared).filter((key) => live[key] !== undefined);
  return Object.fromEntries(keys.map((key) => [key, within(declared[key], live[key])]));
}

/**
 * Returns the two sides of a write over an object whose earlier declaration is unknown. If there is no dry run's
 * `result`, only the declared fields are compared, since the server's defaults would pass for removals.
 */
export function liveSidesOf(
  declared: RenderedObject,
  live: RenderedObject,
  result: RenderedObject | undefined,
): Pick<ObjectPair, 'before' | 'after' | 'dryRun'> {
  if (result) return { before: asDeclared(live), after: asDeclared(result), dryRun: { live, result } };
  const [before, after] = [asDeclared(live), asDeclared(declared)];
  const compared = within(after, before) as RenderedObject;
  if (!isDefinitionKind(declared)) return { before: compared, after };
  // The fields that a CRD loses are the point of comparing it.
  return {
    before: { ...compared, spec: { ...(compared.spec as Mapping), versions: Object(live.spec).versions } },
    after,
  };
}
