import type { Selector } from '../../../model/expressions/selector.ts';
import { expressionsIn } from '../../../model/expressions/substitution.ts';
import { formatSecretKey, type InputUse } from '../../../model/resources/inputs.ts';
import type { Patch } from '../../spec/patch.ts';
import type { ValuesSource } from './chart.ts';
import type { ResolvedRelease } from './resolved.ts';

/** A release's own values, one of its overrides, or anything else with placeholders and Secrets. */
interface ValuesLayer {
  readonly selector?: Selector;
  readonly valuesFiles?: unknown;
  readonly values?: unknown;
  readonly patches?: readonly Patch[];
  readonly valuesFrom?: readonly ValuesSource[];
}

/** Returns the Secrets and the labels that a layer is rendered from. */
export function inputUsesOfLayer({
  selector,
  valuesFiles,
  values,
  valuesFrom = [],
  patches = [],
}: ValuesLayer): InputUse[] {
  const refs = valuesFrom.flatMap(({ secretRef }) => secretRef ?? []);
  const lists = {
    expressions: expressionsIn([valuesFiles, values, valuesFrom.map((source) => source.values), patches, refs]),
    secrets: refs.filter(({ optional }) => !optional).map(formatSecretKey),
    optionalSecrets: refs.filter(({ optional }) => optional).map(formatSecretKey),
  };
  const filled = Object.entries(lists).filter(([, list]) => list.length > 0);
  return selector || filled.length > 0 ? [{ selector, ...Object.fromEntries(filled) }] : [];
}

export const inputUsesOfReleases = (releases: readonly ResolvedRelease[]): InputUse[] =>
  releases
    .flatMap((release) => [
      release,
      ...(release.steps?.list ?? []).flatMap(({ delivered }) => delivered?.release ?? []),
    ])
    .flatMap((release): ValuesLayer[] => [release, ...release.overrides])
    .flatMap(inputUsesOfLayer);
