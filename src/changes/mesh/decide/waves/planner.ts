// Who goes in the next wave.

import { counted } from '../../../../model/reporting/wording.ts';
import { toTimestamp } from '../../../../model/resources/resource.ts';
import { type Amount, resolveAmount } from '../../../../model/values/amount.ts';
import { type MeshMigrationSpec, meshDefaults, restartsOf } from '../../spec/schema.ts';
import type { Route, Run, Switch, Wave } from '../../spec/types.ts';
import { proxyRevisionOf } from '../istio/injection.ts';
import { isIstios, keyOfSwitch, Prospect, type Terrain } from '../istio/switches.ts';
import { isRunByIstiod, type Workload } from '../istio/workloads.ts';

/** What `kubectl rollout restart` sets. */
export const restartAnnotation = 'kubectl.kubernetes.io/restartedAt';

export const stampOf = ({ template }: Pick<Workload, 'template'>): string | undefined =>
  template.metadata?.annotations?.[restartAnnotation];

/** An injected gateway declares its proxy, which is all that it runs. */
const isGateway = ({ template }: Workload): boolean =>
  template.spec.containers.some(({ name }) => name === 'istio-proxy');

const isOfPods = ({ kind }: Switch): boolean => ['Deployment', 'StatefulSet', 'DaemonSet'].includes(kind);

type Lineup = Pick<Wave, 'of' | 'title'> & { switches: readonly Switch[]; restarts: readonly Workload[] };

/** What is left to do to take a cluster along a route, which for a rollback leads from the new revision to the old. */
export class Agenda {
  /** Those that Sluice may make. One of a workload that it may not restart is left to the user. */
  readonly switches: readonly Switch[];
  /** The workloads that a restart would move. */
  readonly movers: readonly Workload[];
  readonly #terrain: Terrain;
  readonly #route: Route;
  readonly #sizes: readonly Amount[];
  readonly #byKey: ReadonlyMap<string, Switch>;

  constructor(terrain: Terrain, route: Route, switches: readonly Switch[], spec: MeshMigrationSpec) {
    const mayRestart = (kind: string): boolean => restartsOf(spec).some((each) => each === kind);
    // A label that Sluice has switched is its own to put back, whatever `restart` says by then.
    this.switches = switches.filter(
      (each) => !isOfPods(each) || mayRestart(each.kind) || route.to === spec.from.revision,
    );
    this.#terrain = terrain;
    this.#route = route;
    this.#sizes = spec.waves?.sizes ?? meshDefaults.waveSizes;
    this.#byKey = new Map(this.switches.map((each) => [keyOfSwitch(each), each]));
    const prospect = new Prospect(terrain.mesh, this.switches);
    const wouldMove = (workload: Workload): boolean =>
      mayRestart(workload.kind) &&
      workload.pods.some((pod) => !pod.metadata.deletionTimestamp && proxyRevisionOf(pod) === route.from) &&
      !proxyRevisionOf(workload.template) &&
      prospect.revisionOfPods(workload) === route.to;
    this.movers = terrain.workloads
      .filter((each) => each.controller && (this.#byKey.has(each.object) || wouldMove(each)))
      .sort((a, b) => a.namespace.localeCompare(b.namespace) || a.object.localeCompare(b.object));
  }

  /** With `labelsFirst`, nothing is restarted before every namespace and tag is switched. */
  next(run: Run, now: number, { labelsFirst = false } = {}): Wave | undefined {
    const done = new Set(run.waves.slice(run.firstValid).map(({ at }) => at));
    const again = this.#terrain.workloads.filter(({ object }) => run.again?.includes(object));
    const movers = [...new Set([...again, ...this.movers])].filter((each) => !done.has(stampOf(each) ?? ''));
    const shared = this.switches.filter((each) => !isOfPods(each));
    const lineup =
      (labelsFirst ? labelsOf(shared) : undefined) ??
      this.#among(
        movers.filter((each) => !isGateway(each)),
        'Workloads',
        run,
      ) ??
      labelsOf(
        shared.filter((each) => !this.#isWave(each) && !movers.some((mover) => this.#leadsTo(mover) === each)),
      ) ??
      this.#among(movers, 'Gateways', run) ??
      labelsOf(shared.slice(0, 1));
    if (!lineup) return undefined;
    const last = Date.parse(run.waves.at(-1)?.at ?? '') || 0;
    return {
      ...lineup,
      at: toTimestamp(Math.max(now, last + 1)),
      switches: lineup.switches.map(keyOfSwitch),
      restarts: lineup.restarts.map(({ object }) => object),
      rolls: this.#rolledBy(lineup.switches),
    };
  }

  /** Those behind a switch that is a wave of its own go last, since that may roll gateways. */
  #among(movers: readonly Workload[], of: Wave['of'], { waves, firstValid, total }: Run): Lineup | undefined {
    const leads = new Map(movers.map((each) => [each, this.#leadsTo(each)]));
    const own = [...new Set(leads.values())].filter((each): each is Switch => !!each && this.#isWave(each));
    const free = movers.filter((each) => !own.some((lead) => lead === leads.get(each)));
    if (free.length === 0) return labelsOf(own.slice(0, 1));
    // After a fix the waves are small again, since nothing has shown yet that it works.
    const earlier = waves.slice(firstValid).filter((wave) => wave.of === of).length;
    const size = this.#sizes[Math.min(earlier, this.#sizes.length - 1)] ?? 1;
    const restarts = free.slice(0, Math.max(1, resolveAmount(size, Math.max(total, free.length), Math.ceil)));
    const switches = new Set(
      restarts.flatMap((each) => [leads.get(each) ?? [], this.#byKey.get(each.object) ?? []].flat()),
    );
    const title = counted(restarts.length, of === 'Gateways' ? 'gateway' : 'workload');
    return { of, title, switches: [...switches], restarts };
  }

  /** The switch of a namespace or a tag that has to come before a workload's restart. */
  #leadsTo({ namespace, template }: Workload): Switch | undefined {
    const { injection } = this.#terrain;
    const choice = injection.ofPod(namespace, template);
    const ofNamespace = choice?.by === 'Namespace' ? this.#byKey.get(`Namespace ${namespace}`) : undefined;
    return ofNamespace ?? this.#byKey.get(`Tag ${injection.tags.get(choice?.name ?? '')?.metadata.name}`);
  }

  #isWave(subject: Switch): boolean {
    return subject.kind === 'Tag' || subject.kind === 'Gateway' || this.#rolledBy([subject]).length > 0;
  }

  #rolledBy(switches: readonly Switch[]): string[] {
    const { mesh, injection, workloads } = this.#terrain;
    const isConcerned = (namespace: string | undefined): boolean =>
      switches.some((each) => each.kind === 'Tag' || (each.namespace ?? each.name) === namespace);
    const gateways = mesh.gateways.filter((each) => isIstios(each) && isConcerned(each.metadata.namespace));
    if (gateways.length === 0) return [];
    const prospect = new Prospect(mesh, switches);
    const moved = gateways.filter(
      (each) =>
        injection.ofGateway(each).revision !== this.#route.to && prospect.revisionOfGateway(each) === this.#route.to,
    );
    const isDeployedFor = ({ namespace, template }: Workload): boolean =>
      moved.some(
        ({ metadata }) =>
          metadata.namespace === namespace && metadata.name === template.metadata?.labels?.[gatewayNameLabel],
      );
    return workloads.filter((each) => isRunByIstiod(each) && isDeployedFor(each)).map(({ object }) => object);
  }
}

const gatewayNameLabel = 'gateway.networking.k8s.io/gateway-name';

function labelsOf(switches: readonly Switch[]): Lineup | undefined {
  const [first] = switches;
  if (!first) return undefined;
  const only = keyOfSwitch(first).replace('istio-revision-tag-', '');
  return {
    of: 'Labels',
    title: switches.length > 1 ? counted(switches.length, 'label') : only,
    switches,
    restarts: [],
  };
}
