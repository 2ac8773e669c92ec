// Chooses the switches and the workloads of the next wave.

import { counted } from '../../../../model/reporting/wording.ts';
import { toTimestamp } from '../../../../model/resources/resource.ts';
import { type Amount, resolveAmount } from '../../../../model/values/amount.ts';
import { type MeshMigrationSpec, meshDefaults, restartsOf } from '../../spec/schema.ts';
import type { LabelSwitch, MigrationRoute, Wave, WaveRun } from '../../spec/types.ts';
import { proxyRevisionOf } from '../istio/injection.ts';
import { isIstioGateway, type MeshState, ProjectedInjection, switchKeyOf } from '../istio/switches.ts';
import { isRunByIstiod, type MeshWorkload } from '../istio/workloads.ts';

/** The annotation that `kubectl rollout restart` sets. */
export const restartAnnotation = 'kubectl.kubernetes.io/restartedAt';

export const restartedAtOf = ({ template }: Pick<MeshWorkload, 'template'>): string | undefined =>
  template.metadata?.annotations?.[restartAnnotation];

/** An injected gateway declares its proxy, which is all that it runs. */
const isGateway = ({ template }: MeshWorkload): boolean =>
  template.spec.containers.some(({ name }) => name === 'istio-proxy');

const isOfPods = ({ kind }: LabelSwitch): boolean => ['Deployment', 'StatefulSet', 'DaemonSet'].includes(kind);

type WaveMembers = Pick<Wave, 'of' | 'title'> & { switches: readonly LabelSwitch[]; restarts: readonly MeshWorkload[] };

/**
 * Plans the waves that take a cluster along a route. The route of a rollback leads from the new revision to the old.
 */
export class WavePlanner {
  /** The switches that Sluice may make. That of a workload which it may not restart is left to the user. */
  readonly switches: readonly LabelSwitch[];
  /** The workloads that a restart would move. */
  readonly toRestart: readonly MeshWorkload[];
  readonly #state: MeshState;
  readonly #route: MigrationRoute;
  readonly #sizes: readonly Amount[];
  readonly #byKey: ReadonlyMap<string, LabelSwitch>;

  constructor(state: MeshState, route: MigrationRoute, switches: readonly LabelSwitch[], spec: MeshMigrationSpec) {
    const mayRestart = (kind: string): boolean => restartsOf(spec).some((each) => each === kind);
    // A label that Sluice has switched is its own to put back, whatever `restart` says by then.
    this.switches = switches.filter(
      (each) => !isOfPods(each) || mayRestart(each.kind) || route.to === spec.from.revision,
    );
    this.#state = state;
    this.#route = route;
    this.#sizes = spec.waves?.sizes ?? meshDefaults.waveSizes;
    this.#byKey = new Map(this.switches.map((each) => [switchKeyOf(each), each]));
    const projected = new ProjectedInjection(state.mesh, this.switches);
    const wouldMove = (workload: MeshWorkload): boolean =>
      mayRestart(workload.kind) &&
      workload.pods.some((pod) => !pod.metadata.deletionTimestamp && proxyRevisionOf(pod) === route.from) &&
      !proxyRevisionOf(workload.template) &&
      projected.revisionOfPods(workload) === route.to;
    this.toRestart = state.workloads
      .filter((each) => each.controller && (this.#byKey.has(each.object) || wouldMove(each)))
      .sort((a, b) => a.namespace.localeCompare(b.namespace) || a.object.localeCompare(b.object));
  }

  /**
   * Returns the next wave, or undefined if none is left. With `labelsFirst`, nothing is restarted before every
   * namespace and tag is switched.
   */
  next(run: WaveRun, now: number, { labelsFirst = false } = {}): Wave | undefined {
    const done = new Set(run.waves.slice(run.firstValid).map(({ at }) => at));
    const again = this.#state.workloads.filter(({ object }) => run.again?.includes(object));
    const toRestart = [...new Set([...again, ...this.toRestart])].filter(
      (each) => !done.has(restartedAtOf(each) ?? ''),
    );
    const shared = this.switches.filter((each) => !isOfPods(each));
    const members =
      (labelsFirst ? labelsOf(shared) : undefined) ??
      this.#among(
        toRestart.filter((each) => !isGateway(each)),
        'Workloads',
        run,
      ) ??
      labelsOf(
        shared.filter(
          (each) => !this.#isWave(each) && !toRestart.some((workload) => this.#prerequisiteOf(workload) === each),
        ),
      ) ??
      this.#among(toRestart, 'Gateways', run) ??
      labelsOf(shared.slice(0, 1));
    if (!members) return undefined;
    const last = Date.parse(run.waves.at(-1)?.at ?? '') || 0;
    return {
      ...members,
      at: toTimestamp(Math.max(now, last + 1)),
      switches: members.switches.map(switchKeyOf),
      restarts: members.restarts.map(({ object }) => object),
      rolls: this.#rolledBy(members.switches),
    };
  }

  /** Estimates how many waves a migration that has yet to begin will take. */
  count(): number {
    const wavesOf = (workloads: readonly MeshWorkload[]): number => {
      let waves = 0;
      for (let left = workloads.length; left > 0; waves++) left -= this.#sizeOf(waves, this.toRestart.length);
      return waves;
    };
    const shared = this.switches.filter((each) => !isOfPods(each));
    const prerequisites = new Set(this.toRestart.map((each) => this.#prerequisiteOf(each)));
    const hasIdleLabels = shared.some((each) => !this.#isWave(each) && !prerequisites.has(each));
    return (
      wavesOf(this.toRestart.filter((each) => !isGateway(each))) +
      wavesOf(this.toRestart.filter(isGateway)) +
      shared.filter((each) => this.#isWave(each)).length +
      (hasIdleLabels ? 1 : 0)
    );
  }

  #sizeOf(earlierWaves: number, total: number): number {
    const size = this.#sizes[Math.min(earlierWaves, this.#sizes.length - 1)] ?? 1;
    return Math.max(1, resolveAmount(size, total, Math.ceil));
  }

  /**
   * Picks a wave from these workloads. Those that depend on a switch which is a wave of its own go last, since that
   * switch may roll gateways.
   */
  #among(
    toRestart: readonly MeshWorkload[],
    of: Wave['of'],
    { waves, firstValid, total }: WaveRun,
  ): WaveMembers | undefined {
    const prerequisites = new Map(toRestart.map((each) => [each, this.#prerequisiteOf(each)]));
    const own = [...new Set(prerequisites.values())].filter(
      (each): each is LabelSwitch => !!each && this.#isWave(each),
    );
    const free = toRestart.filter((each) => !own.some((prerequisite) => prerequisite === prerequisites.get(each)));
    if (free.length === 0) return labelsOf(own.slice(0, 1));
    // After a fix the waves are small again, since nothing has shown yet that it works.
    const earlier = waves.slice(firstValid).filter((wave) => wave.of === of).length;
    const restarts = free.slice(0, this.#sizeOf(earlier, Math.max(total, free.length)));
    const switches = new Set(
      restarts.flatMap((each) => [prerequisites.get(each) ?? [], this.#byKey.get(each.object) ?? []].flat()),
    );
    const title = counted(restarts.length, of === 'Gateways' ? 'gateway' : 'workload');
    return { of, title, switches: [...switches], restarts };
  }

  /** Returns the switch of a namespace or a tag that has to come before a workload's restart. */
  #prerequisiteOf({ namespace, template }: MeshWorkload): LabelSwitch | undefined {
    const { injection } = this.#state;
    const choice = injection.ofPod(namespace, template);
    const ofNamespace = choice?.by === 'Namespace' ? this.#byKey.get(`Namespace ${namespace}`) : undefined;
    return ofNamespace ?? this.#byKey.get(`Tag ${injection.tags.get(choice?.name ?? '')?.metadata.name}`);
  }

  #isWave(labelSwitch: LabelSwitch): boolean {
    return labelSwitch.kind === 'Tag' || labelSwitch.kind === 'Gateway' || this.#rolledBy([labelSwitch]).length > 0;
  }

  #rolledBy(switches: readonly LabelSwitch[]): string[] {
    const { mesh, injection, workloads } = this.#state;
    const isConcerned = (namespace: string | undefined): boolean =>
      switches.some((each) => each.kind === 'Tag' || (each.namespace ?? each.name) === namespace);
    const gateways = mesh.gateways.filter((each) => isIstioGateway(each) && isConcerned(each.metadata.namespace));
    if (gateways.length === 0) return [];
    const projected = new ProjectedInjection(mesh, switches);
    const moved = gateways.filter(
      (each) =>
        injection.ofGateway(each).revision !== this.#route.to && projected.revisionOfGateway(each) === this.#route.to,
    );
    const isDeployedFor = ({ namespace, template }: MeshWorkload): boolean =>
      moved.some(
        ({ metadata }) =>
          metadata.namespace === namespace && metadata.name === template.metadata?.labels?.[gatewayNameLabel],
      );
    return workloads.filter((each) => isRunByIstiod(each) && isDeployedFor(each)).map(({ object }) => object);
  }
}

const gatewayNameLabel = 'gateway.networking.k8s.io/gateway-name';

function labelsOf(switches: readonly LabelSwitch[]): WaveMembers | undefined {
  const [first] = switches;
  if (!first) return undefined;
  const only = switchKeyOf(first).replace('istio-revision-tag-', '');
  return {
    of: 'Labels',
    title: switches.length > 1 ? counted(switches.length, 'label') : only,
    switches,
    restarts: [],
  };
}
