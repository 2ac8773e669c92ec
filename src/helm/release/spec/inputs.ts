import type { Selector } from '../../../model/expressions/selector.ts';
import { expressionsIn } from '../../../model/expressions/substitution.ts';
import { formatSecretKey, type InputUse } from '../../../model/resources/inputs.ts';
import type { Patch } from '../../spec/patch.ts';
import type { ValuesSource } from './chart.ts';
import type { ResolvedRelease } from './resolved.ts';

/** A release's own values, one of its overrides, or anything else with placeholders and Secrets. */
interface ValuesLayer {
  readonly selector?: Selector;
  readonly values?: unknown;
  readonly patches?: readonly Patch[];
  readonly valuesFrom?: readonly ValuesSource[];
}

/** Returns the Secrets and the labels that a layer is rendered from. */
export function inputUsesOfLayer({ selector, values, valuesFrom = [], patches = [] }: ValuesLayer): InputUse[] {
  const expressions = expressionsIn([values, valuesFrom.map((source) => source.values), patches]);
  const secrets = valuesFrom.flatMap(({ secretRef }) => (secretRef ? formatSecretKey(secretRef) : []));
  if (!selector && expressions.length + secrets.length === 0) return [];
  return [{ selector, ...(expressions.length > 0 && { expressions }), ...(secrets.length > 0 && { secrets }) }];
}

export const inputUsesOfReleases = (releases: readonly ResolvedRelease[]): InputUse[] =>
  releases.flatMap((release): ValuesLayer[] => [release, ...release.overrides]).flatMap(inputUsesOfLayer);
