// The settings that a HelmRelease and a Kustomization have in common: timeouts, drift and health.
import { type DriftExclusion, driftExclusion } from '../../helm/objects/spec/drift-exclusion.ts';
import { groupKindOf, type HealthRule, healthRule } from '../../model/resources/health-rule.ts';
import { formatDuration, parseGoDuration } from '../../model/values/duration.ts';
import type { FieldLocation } from '../report.ts';
import { valueAt } from './build/origins.ts';
import type { WithSpec } from './objects.ts';
import type { HealthCheckExpression, IgnoreRule } from './schema/common.ts';

/** Returns the longest of Flux's timeouts, unless that is Sluice's default. */
export function longestTimeout(timeouts: readonly (string | undefined)[]): string | undefined {
  const longest = Math.max(...timeouts.map((each) => parseGoDuration(each ?? '') ?? 0));
  return longest > 0 && formatDuration(longest) !== '5m' ? formatDuration(longest) : undefined;
}

/** Returns undefined if it refuses a rule, since Sluice would otherwise overwrite what that protects. */
export function driftExclusionsOf(rules: readonly IgnoreRule[] = [], at: FieldLocation): DriftExclusion[] | undefined {
  const exclusions = rules.flatMap(({ paths, target }, position) => {
    // Sluice's patterns have no alternatives, so each alternative of a kind or a name gets a rule of its own.
    const choicesOf = (pattern?: string) => pattern?.replace(/^\(([^()]*)\)$/, '$1').split('|') ?? [undefined];
    const targets = choicesOf(target?.kind).flatMap((kind) =>
      choicesOf(target?.name).map((name) => target && { ...target, kind, name }),
    );
    return targets.map((each) => at.at(position).read(driftExclusion, { paths, target: each }));
  });
  return exclusions.every((each) => each !== undefined) ? exclusions : undefined;
}

/** Flux gives an expression each field of the object as a variable, and Sluice gives it `object`. */
const overObject = (expression: string): string =>
  expression
    .trim()
    .replaceAll(
      /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?<![\w.?])(apiVersion|kind|metadata|spec|status|data)\b/g,
      (whole, field) => (field ? `object.${field}` : whole),
    );

export function healthRulesOf({ spec, at }: WithSpec<{ healthCheckExprs?: HealthCheckExpression[] }>): HealthRule[] {
  return (spec.healthCheckExprs ?? []).flatMap(({ apiVersion, kind, current, inProgress, failed }, position) => {
    const unlessInProgress = (expression: string): string =>
      overObject(inProgress ? `!(${inProgress.trim()}) && (${expression.trim()})` : expression);
    const group = apiVersion.includes('/') ? apiVersion.split('/')[0] : '';
    const rule = {
      group,
      kind,
      healthy: unlessInProgress(current),
      ...(failed && { failed: unlessInProgress(failed) }),
    };
    const { data } = healthRule.safeParse(rule);
    if (!data)
      at.at('healthCheckExprs', position).warn(
        'FluxBehaviourDiffers',
        "Left out, since Sluice cannot evaluate it. Sluice's built-in check applies, unless you write a rule under health.",
      );
    return data ?? [];
  });
}

/** Keeps the last rule for each kind. */
export const distinctRules = (rules: readonly HealthRule[]): HealthRule[] => [
  ...new Map(rules.map((rule) => [groupKindOf(rule), rule])).values(),
];

/** Fields that are left out, each with the reason. A path is written with dots. */
export type LeftOutFields = readonly (readonly [paths: string, because: string])[];

/** Reports those of the fields that are set. `unneeded` ones change nothing, and `different` ones change behaviour. */
export function reportLeftOut(
  { spec, at }: WithSpec<unknown>,
  unneeded: LeftOutFields,
  different: LeftOutFields,
): void {
  const setAmong = (fields: LeftOutFields) =>
    fields.flatMap(([paths, because]) =>
      paths
        .split(' ')
        .flatMap((path) => (valueAt(spec, path.split('.')) ? { field: at.at(...path.split('.')), because } : [])),
    );
  for (const { field, because } of setAmong(unneeded)) field.note('OptionNotNeeded', `Left out. ${because}`);
  for (const { field, because } of setAmong(different)) field.warn('FluxBehaviourDiffers', because);
  if (valueAt(spec, ['serviceAccountName']))
    at.at('serviceAccountName').warn('TenantNotKept', "Sluice delivers with the cluster's own credential.");
  if (valueAt(spec, ['kubeConfig']))
    at.at('kubeConfig').note(
      'OptionNotNeeded',
      'Its cluster is an environment of its own. Register that cluster with Sluice.',
    );
  if (valueAt(spec, ['suspend']))
    at.at('suspend').warn(
      'FluxBehaviourDiffers',
      'Flux has this suspended, so the cluster may be behind the files. The Addon is not paused; read its plan first.',
    );
}
