import { because } from '../../../model/reporting/reason.ts';
import { isOlder } from '../../../model/values/version.ts';
import { callProvider, explainProblem, type UpgradeContext, type UpgradeStep, wasAccepted } from './step.ts';

/** Undefined once the control plane has `version`, by the provider's word and by its own. */
export function controlPlaneStep(
  version: string,
  scene: Pick<UpgradeContext, 'checkpoint' | 'inventory' | 'now'>,
  answersWith: string | undefined,
): UpgradeStep | undefined {
  const { controlPlane } = scene.inventory;
  const why = because('UpgradingControlPlane', `Upgrading the control plane to ${version}.`);
  const call = { verb: 'upgradeControlPlane', version } as const;
  if (controlPlane.state === 'Changing') return { do: 'wait', why };
  if (controlPlane.problem && wasAccepted(scene, call))
    return {
      do: 'fail',
      why: explainProblem(`The upgrade of the control plane to ${version} failed`, controlPlane.problem),
    };
  if (controlPlane.problem || isOlder(controlPlane.version, version)) return callProvider(scene, call, why);
  return answersWith === undefined || isOlder(answersWith, version)
    ? { do: 'wait', why, wakeAt: scene.now + 2000 }
    : undefined;
}
