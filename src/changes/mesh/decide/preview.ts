import { releaseKey } from '../../../helm/spec/release-name.ts';
import { counted } from '../../../model/reporting/wording.ts';
import { groupBy } from '../../../model/values/maps.ts';
import type { Mesh } from '../spec/objects.ts';
import { type MeshMigrationSpec, waveSoakOf } from '../spec/schema.ts';
import type { LabelValues, MeshContent } from '../spec/types.ts';
import { revisionLabel } from './istio/injection.ts';
import { meshStateOf, switchesAway, switchKeyOf } from './istio/switches.ts';
import { WavePlanner } from './waves/planner.ts';

const labelLines = (sign: string, values: LabelValues): string[] =>
  Object.entries(values).flatMap(([key, value]) => (value === null ? [] : `${sign}  ${key}: ${value}`));

/** Describes what a migration would do to a cluster as it is now. */
export function previewMigration(mesh: Mesh, spec: MeshMigrationSpec, content: MeshContent) {
  const state = meshStateOf(mesh);
  // The new revision may have yet to be installed, and until then nothing resolves to it.
  const old = state.injection.injectors.get(content.from);
  const standIn = old && { ...old, metadata: { name: content.to, labels: { [revisionLabel]: content.to } } };
  const prepared = { ...state, mesh: { ...mesh, injectors: [...mesh.injectors, ...(standIn ? [standIn] : [])] } };
  const planner = new WavePlanner(prepared, content, switchesAway(state, content), spec);
  const { switches, toRestart } = planner;
  const kinds = [
    ...groupBy(switches, ({ kind }) => (['Namespace', 'Tag', 'Gateway'].includes(kind) ? kind : 'pod label')),
  ];
  const steps = [
    ...kinds.map(([kind, alike]) => `switch ${counted(alike.length, kind.toLowerCase())}`),
    `restart ${counted(toRestart.length, 'workload')}`,
    ...(old && content.oldRelease ? [`finally uninstall ${releaseKey(content.oldRelease)}`] : []),
  ];
  const lines = [
    ...switches.flatMap((each) => [
      ` ${switchKeyOf(each)}`,
      ...labelLines('-', each.before),
      ...labelLines('+', each.after),
    ]),
    ...toRestart.map(({ object }) => ` ${object} is restarted`),
  ];
  return {
    summary: `From Istio revision ${content.from} to ${content.to}: ${steps.join(', ')}`,
    soaksMs: planner.count() * waveSoakOf(spec),
    diff: lines.map((line) => `${line}\n`).join('') || undefined,
  };
}
