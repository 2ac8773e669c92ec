// What each pass, and a rollback, does on one cluster.

import { alwaysOpen } from '../../../calendar/calendar.ts';
import { acknowledged, because, type Reason } from '../../../model/reporting/reason.ts';
import { counted } from '../../../model/reporting/wording.ts';
import { splitBusinessDuration } from '../../../model/values/duration.ts';
import { releaseKey } from '../../addon/spec/claims.ts';
import { meshDefaults } from '../spec/schema.ts';
import { defaultName } from './istio/injection.ts';
import { allReferences, proxyReference, runsOn, stillInUse, workloadReferences } from './istio/references.ts';
import { switchesAway, switchesBack, switchesOfDefaults } from './istio/switches.ts';
import { injectionTrouble, installationOf, otherRoute, unfitness, wrongRelease } from './preconditions.ts';
import { releaseStep } from './release-step.ts';
import { reversed, type Scene, type Step } from './step.ts';
import { followCourse, recording, waveUnderWay } from './waves/advance.ts';

const definite = (why: Reason | undefined): Step | undefined => why && { do: 'trouble', is: 'Definite', why };

const noting = (step: Step, notes: Step['notes']): Step => ({ ...step, notes: { ...notes, ...step.notes } });

export function vet(scene: Scene): Step {
  const warnings = acknowledged(scene.findings(), scene.request.spec).filter(
    ({ severity }) => severity === 'Warning',
  ).length;
  const remark =
    warnings > 0
      ? because('Compatible', `It has ${counted(warnings, 'warning')}, which sluice plan lists.`)
      : undefined;
  return unfitness(scene) ?? { do: 'done', remark };
}

export function prepare(scene: Scene): Step {
  const { request, checkpoint } = scene;
  const unfit = checkpoint.route || request.finished ? definite(otherRoute(scene)) : unfitness(scene);
  return unfit ?? waveUnderWay(scene) ?? releaseStep(scene) ?? injectionTrouble(scene) ?? { do: 'done' };
}

export function migrate(scene: Scene): Step {
  const { route, checkpoint, now } = scene;
  const { step, notes } = followCourse(scene, route, switchesAway(scene, route));
  const hold = definite(otherRoute(scene)) ?? releaseStep(scene);
  if (hold) return hold;
  if (step) return noting(step, notes);
  const objection = stillInUse(route.from, workloadReferences(scene, route));
  return { do: 'done', objection, notes: { ...notes, movedAt: checkpoint.movedAt ?? now } };
}

export function finalize(scene: Scene): Step {
  const { route, checkpoint } = scene;
  const moving = migrate(scene);
  if (moving.do !== 'done') return moving;
  const finishes = checkpoint.finalizing !== undefined;
  const hold = definite(moving.objection) ?? (checkpoint.route && !finishes ? ownSoak(scene) : undefined);
  if (hold) return hold;
  const step = repoint(scene) ?? removeOld(scene);
  if (step) return injectionTrouble(scene) ?? { ...step, finishes };
  const left = `Revision ${route.from} is no longer used, and is yours to remove, since from.release is not set.`;
  return { do: 'done', remark: installationOf(scene.mesh, route.from) && because('LeftInPlace', left) };
}

/** A cluster that comes after its fleet has been finalized has had no part in the fleet's soak. */
function ownSoak({ request, checkpoint: { movedAt = 0 }, now }: Scene): Step | undefined {
  const { businessDays, ms } = splitBusinessDuration(request.spec.finalizeAfter ?? meshDefaults.finalizeAfter);
  const [soak, until] = [`finalize ${movedAt}`, alwaysOpen.addBusinessDays(movedAt, businessDays) + ms];
  if (request.onTrial || until <= now || request.completed === soak) return undefined;
  const message = `It came after its fleet, and soaks by itself. To end that early: sluice complete ${request.change} --cluster ${request.cluster.name}`;
  return { do: 'wait', why: because('Soaking', message, until), soak };
}

/** An install without a revision is the default itself, so a default tag has to be made in its place. */
function repoint(scene: Scene): Step | undefined {
  const { route, injection, checkpoint } = scene;
  const switches = switchesOfDefaults(scene, route);
  const createsTag = route.from === defaultName && injection.injectors.has(defaultName);
  if (switches.length === 0 && !createsTag) return undefined;
  return {
    do: 'act',
    action: { verb: 'defaults', route, switches, createsTag },
    why: because('Finalizing', `Pointing the default tag and validator to revision ${route.to}.`),
    disruption: 'Workloads',
    notes: { finalizing: 'Defaults', switches: recording(checkpoint.switches ?? [], switches) },
  };
}

function removeOld({ request: { content }, mesh, route, checkpoint, hasOldRelease }: Scene): Step | undefined {
  const release = content?.oldRelease;
  const isOld = installationOf(mesh, route.from) !== undefined || checkpoint.finalizing === 'Removal';
  if (!release || !hasOldRelease || !isOld) return undefined;
  return (
    definite(wrongRelease(mesh, content)) ?? {
      do: 'act',
      action: { verb: 'uninstall', route, release },
      why: because('Finalizing', `Uninstalling release ${releaseKey(release)}.`),
      disruption: 'Workloads',
      notes: { finalizing: 'Removal' },
    }
  );
}

export function rollBack(scene: Scene): Step {
  const { checkpoint, injection } = scene;
  const back = reversed(scene.route);
  const { step, notes } = followCourse(scene, back, switchesBack(scene, checkpoint.switches ?? []));
  if (step) return noting(step, notes);
  // What asks for the new revision by itself may keep it, unless that is about to be removed.
  const strays = scene.workloads
    .filter((each) => runsOn(each, back.from) && injection.ofPod(each.namespace, each.template)?.revision !== back.from)
    .map((each) => proxyReference(each, undefined, back));
  const helm = releaseStep(scene);
  const removes = helm?.do === 'act' && helm.action.verb === 'helm' && helm.action.action.verb === 'uninstall';
  const inUse = definite(stillInUse(back.from, removes ? allReferences(scene, back) : strays));
  return noting(inUse ?? helm ?? { do: 'done' }, notes);
}
