// How a HelmRelease is installed, upgraded, tested and removed.
import type { HelmOptions } from '../../../helm/spec/options.ts';
import type { WithSpec } from '../objects.ts';
import { type LeftOutFields, reportLeftOut } from '../policies.ts';
import type { HelmReleaseSpec } from '../schema/helm-release.ts';

type Release = WithSpec<HelmReleaseSpec>;

const unneeded: LeftOutFields = [
  ['interval chart.spec.interval', 'Sluice watches, and needs no interval.'],
  ['persistentClient chart.metadata rollback.recreate', 'It changes nothing that is delivered.'],
  [
    'install.remediation install.strategy upgrade.remediation upgrade.strategy upgrade.cleanupOnFail rollback.cleanupOnFail',
    'After a failure, Sluice halts the rollout and rolls the cluster back. See onFailure.',
  ],
  ['install.replace', 'Sluice installs over a release that was uninstalled.'],
  ['install.disableTakeOwnership upgrade.disableTakeOwnership', 'Sluice takes over no foreign objects by default.'],
  ['waitStrategy uninstall.disableWait uninstall.timeout', 'Sluice has its own way of waiting.'],
];

const different: LeftOutFields = [
  [
    'install.disableWait install.disableWaitForJobs upgrade.disableWait upgrade.disableWaitForJobs rollback.disableWait rollback.disableWaitForJobs',
    'Sluice always waits until a release is healthy. A rule under health can exempt a kind.',
  ],
  ['rollback.force rollback.serverSideApply', 'Sluice has no options for a rollback alone.'],
  ['upgrade.chartNameChangeStrategy', 'Sluice upgrades in place when the name of a chart changes.'],
];

function skipsCrds({ spec: { install, upgrade }, at }: Release): boolean {
  const onInstall = install?.crds ?? (install?.skipCRDs ? 'Skip' : 'Create');
  const onUpgrade = upgrade?.crds ?? 'Skip';
  if (onInstall === 'Skip' && onUpgrade === 'Skip') return true;
  if (onUpgrade !== 'CreateReplace')
    at.at('upgrade', 'crds').warn('DefinitionsUpgraded', 'Sluice upgrades crds/ unless skipCRDs is set.');
  else if (onInstall === 'Skip')
    at.at('install', 'crds').warn('FluxBehaviourDiffers', 'Sluice applies crds/ on an install too.');
  return false;
}

function runsTests({ spec: { test, install, upgrade }, at }: Release): boolean {
  if (!test?.enable) return false;
  const ignoresFailures = [install, upgrade].some(
    (each) => each?.remediation?.ignoreTestFailures ?? test.ignoreFailures,
  );
  if (!ignoresFailures && !test.filters?.length) return true;
  at.at('test').warn(
    'FluxBehaviourDiffers',
    'Left out, since Sluice would run every test and fail the cluster if one fails. Set options.test for that.',
  );
  return false;
}

/** Returns undefined if it refuses the release. */
function disablesHooks({ spec, at }: Release): boolean | undefined {
  const actions = (['install', 'upgrade', 'rollback', 'uninstall'] as const).filter((each) => spec[each]?.disableHooks);
  const [first] = actions;
  if (!first) return false;
  const field = at.at(first, 'disableHooks');
  if (!spec.install?.disableHooks || !spec.upgrade?.disableHooks)
    return field.refuse(
      'Sluice disables hooks for all actions or for none; set it for both install and upgrade, or remove it',
    );
  if (actions.length < 4)
    field.warn('FluxBehaviourDiffers', 'Sluice then runs no hooks on a rollback or an uninstall either.');
  return true;
}

/** Returns the options that differ from Sluice's defaults, or undefined if it refuses the release. */
export function optionsOf(release: Release): HelmOptions | undefined {
  const { install = {}, upgrade = {}, uninstall = {}, maxHistory } = release.spec;
  reportLeftOut(release, unneeded, different);
  if (upgrade.preserveValues)
    return release.at
      .at('upgrade', 'preserveValues')
      .refuse(
        'Sluice delivers only the values that the Addon has; write out what helm get values shows, and remove this',
      );
  const disableHooks = disablesHooks(release);
  if (disableHooks === undefined) return undefined;
  const flags = {
    skipCRDs: skipsCrds(release),
    skipSchemaValidation: install.disableSchemaValidation || upgrade.disableSchemaValidation,
    disableOpenAPIValidation: install.disableOpenAPIValidation || upgrade.disableOpenAPIValidation,
    disableHooks,
    test: runsTests(release),
    force: upgrade.force,
    keepHistory: uninstall.keepHistory,
  };
  const { deletionPropagation = 'background' } = uninstall;
  return {
    ...Object.fromEntries(Object.entries(flags).filter(([, isSet]) => isSet)),
    ...((install.serverSideApply === false || upgrade.serverSideApply === 'disabled') && { serverSideApply: false }),
    ...(maxHistory !== undefined && { maxHistory }),
    ...(deletionPropagation !== 'background' && { deletionPropagation }),
  };
}
