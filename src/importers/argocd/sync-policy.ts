// Converts how an Application is synced, as opposed to what it renders.
import type { DriftExclusion } from '../../helm/objects/spec/drift-exclusion.ts';
import { unlessEmpty } from '../../model/values/maps.ts';
import type { ConvertedAddon } from '../converted.ts';
import type { Field } from './field.ts';
import type { Application, IgnoredDifference } from './schema.ts';

const jqStep = /\.([A-Za-z_]\w*)|\.?\[\s*"([^"\\]*)"\s*\]|\."([^"\\]*)"|\.?\[(\d*)\]|\?/gy;

/** Returns the JSON pointer for a jq expression that is only a path, such as `.webhooks[]?.clientConfig.caBundle`. */
function pointerOf(expression: string): string | undefined {
  const steps = [...expression.trim().matchAll(jqStep)];
  if (steps.length === 0 || steps.map(([text]) => text).join('') !== expression.trim()) return undefined;
  const keys = steps.flatMap(
    ([, word, bracketed, quoted, index]) => word ?? bracketed ?? quoted ?? (index === '' ? '*' : (index ?? [])),
  );
  return keys.map((key) => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

function exclusionOf(
  { jsonPointers = [], jqPathExpressions = [], managedFieldsManagers, ...names }: IgnoredDifference,
  field: Field,
) {
  const pointers = jqPathExpressions.map(pointerOf);
  const isComplete = !pointers.includes(undefined);
  if (!isComplete)
    field
      .at('jqPathExpressions')
      .warn(
        'SyncDiffers',
        'Only a plain path is converted, so the Addon reports drift and does not correct it. Add the rest to driftExclusions.',
      );
  if (managedFieldsManagers)
    field
      .at('managedFieldsManagers')
      .warn('SyncDiffers', 'Left out. Sluice keeps the fields that a controller owns, but not those set with kubectl.');
  const target = Object.entries(names).flatMap(([key, name]) =>
    name && name !== '*' ? [[key, name.replaceAll('*', '.*')]] : [],
  );
  const paths = [...jsonPointers, ...pointers.filter((each) => each !== undefined)];
  const exclusions: DriftExclusion[] =
    paths.length > 0 ? [{ paths, target: unlessEmpty(Object.fromEntries(target)) }] : [];
  return { exclusions, isComplete };
}

/** Sluice does these anyway, or has no need to. */
const needless =
  /^(CreateNamespace|ServerSideApply|ApplyOutOfSyncOnly|SkipDryRunOnMissingResource|PruneLast|RespectIgnoreDifferences|FailOnSharedResource|ClientSideApplyMigration|PrunePropagationPolicy|Validate)=|^(Replace|Force)=false$|^(Prune|Delete)=true$/;

function checkOptions(options: readonly string[], field: Field): void {
  for (const [index, option] of options.entries()) {
    if (needless.test(option))
      field.note(
        'OptionNotNeeded',
        'Most sync options have no use in Sluice, which creates namespaces and applies server side.',
      );
    else if (!/^(Prune|Delete)=(false|confirm)$/.test(option))
      field.at(index).warn('SyncDiffers', `${option} is left out.`);
  }
}

function checkSyncing({ metadata, spec }: Application, isRolling: boolean, field: Field): void {
  const { automated, syncOptions = [], retry } = spec.syncPolicy ?? {};
  const at = field.at('syncPolicy');
  const isAutomated = automated !== undefined && automated.enabled !== false;
  if (metadata.annotations?.['argocd.argoproj.io/skip-reconcile'] === 'true')
    field.warn('SyncDiffers', 'Argo CD does not reconcile this, and Sluice will. To hold it back, set mode: Observe.');
  if (!isAutomated && !isRolling)
    at.warn(
      'SyncDiffers',
      'Argo CD syncs this only when asked, and Sluice delivers each revision. To be asked, set approval on a stage.',
    );
  if (!automated?.prune || syncOptions.some((each) => /^Prune=(false|confirm)$/.test(each)))
    at.warn(
      'DeletionDiffers',
      'Argo CD does not prune this by itself. Sluice deletes an object that a revision drops, unless it holds data.',
    );
  checkOptions(syncOptions, at.at('syncOptions'));
  if (retry) at.at('retry').note('OptionNotNeeded', 'This has no use in Sluice.');
  for (const key of (['info', 'revisionHistoryLimit'] as const).filter((each) => each in spec))
    field.at(key).note('OptionNotNeeded', 'This has no use in Sluice.');
  if (spec.project && spec.project !== 'default')
    field
      .at('project')
      .note('RestrictionNotKept', "Sluice has no projects, and delivers with the cluster's own credential.");
}

/** `isRolling` says that a RollingSync starts the syncs. `field` is the Application's spec. */
export function convertSyncPolicy(
  application: Application,
  isRolling: boolean,
  field: Field,
): Pick<ConvertedAddon['spec'], 'drift' | 'driftExclusions' | 'onWithdraw'> {
  const { metadata, spec } = application;
  const { automated, syncOptions = [] } = spec.syncPolicy ?? {};
  checkSyncing(application, isRolling, field);
  const ignored = (spec.ignoreDifferences ?? []).map((each, index) => {
    const at = field.at('ignoreDifferences', index);
    return exclusionOf(at.evaluated(each), at);
  });
  const heals = automated?.selfHeal && automated.enabled !== false && ignored.every(({ isComplete }) => isComplete);
  // Without this finalizer, deleting an Application leaves its objects running.
  const cascades = metadata.finalizers?.some((each) => each.startsWith('resources-finalizer.argocd.argoproj.io'));
  return {
    drift: heals ? 'Correct' : undefined,
    driftExclusions: unlessEmpty(ignored.flatMap(({ exclusions }) => exclusions)),
    onWithdraw: cascades && !syncOptions.some((each) => /^Delete=(false|confirm)$/.test(each)) ? undefined : 'Leave',
  };
}
