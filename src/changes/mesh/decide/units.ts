import type { Unit } from '../../../model/resources/delivery.ts';
import type { Run } from '../spec/types.ts';
import { workloadReferences } from './istio/references.ts';
import { isGoingBack, reversed, type Scene, type Step } from './step.ts';
import { progressOf } from './waves/progress.ts';

const mostParts = 100;
const mostWaves = 20;

function waveUnits(run: Run, scene: Scene, step: Step): Unit[] {
  const units = run.waves.map((wave, index): Unit => {
    const unit = { name: `${isGoingBack(scene.request) ? 'rollback ' : ''}wave ${index + 1}`, message: wave.title };
    if (index < run.waves.length - 1) return { ...unit, state: wave.settledAt ? 'Done' : 'Interrupted' };
    if (wave.settledAt) return { ...unit, state: step.do === 'wait' && step.soak === wave.at ? 'Soaking' : 'Done' };
    const parts = progressOf(wave, run, scene)
      .slice(0, mostParts)
      .map(({ workload: { kind, name, namespace }, lack, creationFailure }) => ({
        name: `${kind}/${name}`,
        group: namespace,
        state: creationFailure ? 'Failed' : lack ? 'Restarting' : 'Moved',
      }));
    return { ...unit, state: step.do === 'trouble' ? 'Stalled' : 'Moving', parts };
  });
  return units.slice(-mostWaves);
}

/** The new control plane's releases, the waves so far, and what is left for a person to restart. */
export function unitsOf(scene: Scene, step: Step, run: Run | undefined): Unit[] {
  const { request, route, releases } = scene;
  const isLeft = step.do === 'done' ? step.objection : step.why.reason === 'RevisionInUse';
  const away = isGoingBack(request) ? reversed(route) : route;
  const left = isLeft ? workloadReferences(scene, away).slice(0, mostParts) : [];
  return [
    ...(releases?.units ?? []),
    ...(run ? waveUnits(run, scene, step) : []),
    ...left.map(({ object, remedy }) => ({ name: object, state: 'AwaitingRestart', message: remedy })),
  ];
}
