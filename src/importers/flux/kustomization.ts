// The settings of a Kustomization that are about delivery, and not about what is built.
import { unlessEmpty } from '../../model/values/maps.ts';
import type { ConvertedAddon } from '../converted.ts';
import type { Kustomization } from './build/cluster.ts';
import { driftExclusionsOf, healthRulesOf, type LeftOutFields, longestTimeout, reportLeftOut } from './policies.ts';

const unneeded: LeftOutFields = [
  ['interval retryInterval', 'Sluice watches, and needs no interval.'],
  ['wait healthChecks', "Sluice always waits until all of an addon's objects are healthy."],
  ['decryption', 'Sluice decrypts with your own keys, or with those of a Source.'],
  ['validation', 'It changes nothing that is delivered.'],
];

const different: LeftOutFields = [['force', 'Sluice does not recreate an object to change an immutable field.']];

/** Returns the settings for the Kustomization's manifests, or undefined if it refuses those. */
export function settingsOf(kustomization: Kustomization): ConvertedAddon['spec'] | undefined {
  const { spec, at } = kustomization;
  reportLeftOut(kustomization, unneeded, different);
  if (!spec.prune)
    at.at('prune').warn(
      'FluxBehaviourDiffers',
      'The Addon has onWithdraw: Leave, but Sluice still deletes an object that it has created when you take that out of the Addon.',
    );
  const driftExclusions = driftExclusionsOf(spec.ignore, at.at('ignore'));
  return (
    driftExclusions && {
      timeout: longestTimeout([spec.timeout]),
      drift: 'Correct',
      driftExclusions: unlessEmpty(driftExclusions),
      health: unlessEmpty(healthRulesOf(kustomization)),
      onWithdraw: !spec.prune || spec.deletionPolicy === 'Orphan' ? 'Leave' : undefined,
    }
  );
}
