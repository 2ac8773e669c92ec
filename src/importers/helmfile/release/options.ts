import type { HelmOptions } from '../../../helm/spec/options.ts';
import { helmOptions } from '../../../helm/spec/options.ts';
import { formatDuration } from '../../../model/values/duration.ts';
import { differingOptions, type Options, unneededOptions, unsupportedOptions } from '../schema.ts';
import { type DeclaredRelease, locationOfOption, optionOf } from './declared.ts';

/** Flags of helm that ask for what Sluice does anyway. */
const unneededFlag = /^--(wait|wait-for-jobs|atomic|cleanup-on-fail|install|reset-values|hide-notes|debug)$/;

/** helmfile gives every release these labels. */
const builtInLabels = ['name', 'namespace', 'chart'];

/** Reports each option that has no counterpart in Sluice. */
export function reportOptions(declared: DeclaredRelease): void {
  const given = (table: Record<string, string>) =>
    Object.entries(table).flatMap(([key, text]) => {
      const name = key as keyof Options;
      return optionOf(declared, name) ? [{ at: locationOfOption(declared, name), text }] : [];
    });
  for (const { at, text } of given(unneededOptions)) at.note('OptionNotNeeded', `Left out. ${text}`);
  for (const { at, text } of given(differingOptions)) at.warn('ReleaseOptionDiffers', `Left out. ${text}`);
  for (const { at, text } of given(unsupportedOptions)) at.refuse(`is not supported; ${text}`);
  for (const name of ['args', 'syncArgs'] as const) {
    for (const [index, flag] of (optionOf(declared, name) ?? []).entries()) {
      const at = locationOfOption(declared, name).at(index);
      if (unneededFlag.test(flag)) at.note('OptionNotNeeded', 'Left out. Sluice needs no such flag.');
      else at.refuse("is not supported, since Sluice passes no flags on to helm; use helmfile's own field for it");
    }
  }
  const hasLabels = Object.keys(declared.release.labels ?? {}).some((key) => !builtInLabels.includes(key));
  if (hasLabels && !optionOf(declared, 'syncReleaseLabels'))
    declared.location.at('labels').note('OptionNotNeeded', "Left out. Only helmfile's own selectors use them.");
}

/** Returns the labels that helmfile puts on the release's record. helm keeps `name` for itself. */
function recordLabelsOf(declared: DeclaredRelease): HelmOptions['labels'] {
  if (!optionOf(declared, 'syncReleaseLabels')) return undefined;
  const { name: _, ...labels } = declared.release.labels ?? {};
  return labels;
}

export function helmOptionsOf(declared: DeclaredRelease): HelmOptions | undefined {
  const option = <Name extends keyof Options>(name: Name) => optionOf(declared, name);
  const cascade = locationOfOption(declared, 'cascade').read(helmOptions.shape.deletionPropagation, option('cascade'));
  const options = {
    createNamespace: option('createNamespace') === false ? false : undefined,
    skipCRDs: option('skipCRDs') || undefined,
    skipSchemaValidation: option('skipSchemaValidation') || undefined,
    disableOpenAPIValidation: option('disableOpenAPIValidation') || undefined,
    force: option('force') || undefined,
    serverSideApply: { true: true, false: false }[option('serverSide') ?? ''],
    labels: recordLabelsOf(declared),
    description: declared.release.description,
    maxHistory: option('historyMax') === 10 ? undefined : option('historyMax'),
    deletionPropagation: cascade === 'background' ? undefined : cascade,
  };
  return Object.values(options).some((value) => value !== undefined) ? options : undefined;
}

export function timeoutOf(declared: DeclaredRelease): string | undefined {
  const seconds = optionOf(declared, 'timeout');
  return seconds ? formatDuration(seconds * 1000) : undefined;
}
