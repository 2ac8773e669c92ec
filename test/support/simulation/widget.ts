// The widget is a kind of change that exists only in tests. It is registered like any other, and the engine cannot tell
// it apart.
import { setImmediate } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { wholeFleet } from '../../../src/engine/kind/whole-fleet.ts';
import { inputUsesOfLayer } from '../../../src/helm/release/spec/inputs.ts';
import { selector, selects } from '../../../src/model/expressions/selector.ts';
import { substitute } from '../../../src/model/expressions/substitution.ts';
import { Unreachable } from '../../../src/model/reporting/errors.ts';
import { because } from '../../../src/model/reporting/reason.ts';
import { changeColumns, changeSpec, changeStatus } from '../../../src/model/resources/change.ts';
import { referenceTo } from '../../../src/model/resources/resource.ts';

export const minutes = (count) => count * 60_000;

/** A simulated cluster becomes healthy after `startUpMs`, and is given `healthTimeoutMs` to do so. */
export const startUpMs = minutes(1);
export const healthTimeoutMs = minutes(5);
/** A version with "late" in it turns unhealthy this long after it was switched on. */
export const lateFailureMs = minutes(7) + 1;
export const phaseDelayMs = minutes(30);
const announceMs = minutes(10);

/** Holds a cluster's true state. Only the driver writes to it, and only tests judge by it. */
export class SimulatedCluster {
  reachable = true;
  /** One version runs, and another may be staged beside it. */
  version = undefined;
  staged = undefined;
  /** Holds, by name, the values of the Secrets and the label that the running version was rendered from. */
  config = undefined;
  stagedConfig = undefined;
  /** Is set between the two steps of a switch, where the cluster must not be left. */
  draining = false;
  since = 0;
  drifted = false;
  unproven = undefined;
  /**
   * Holds the watch's last report while the watch is silent. Only a fresh read finds that the cluster does not answer.
   */
  lastTold = undefined;
  /** These versions fail on this cluster alone. */
  rejects = new Set();
  sick = false;
  /** The cluster fails a precheck. */
  incompatible = false;
  /** The cluster is not ready for a phase that cannot be undone. */
  blocksFinalize = false;
  /** Every gate returns this result for the cluster. */
  gate = 'Passed';
  writes = [];
  listeners = new Map();

  constructor(identity) {
    this.identity = identity;
  }

  isHealthy(now) {
    const { version = '', config = {}, since } = this;
    const has = (flaw) => [version, ...Object.values(config)].some((text) => text.includes(flaw));
    if (this.sick || has('broken') || this.rejects.has(version)) return false;
    return now >= since + startUpMs && !(has('late') && now >= since + lateFailureMs);
  }

  change(fields) {
    Object.assign(this, fields);
    for (const wake of this.listeners.values()) wake();
  }
}

/** Turns the `policies` of a spec into those of a scope. Most are passed on as they are. */
function policiesOf({ noticeMinutes, withheld, ...others } = {}) {
  const schedule = { earliestStart: (given) => given + minutes(noticeMinutes), announceMs: announceMs };
  return {
    ...others,
    schedule: noticeMinutes && schedule,
    withheld: withheld && { why: because('Withheld', 'Its spec withholds it.'), deferred: withheld === 'Deferred' },
  };
}

/** With `regional`, west follows east, and each first stages the version everywhere and then switches to it. */
function layout(spec, context) {
  const scope = { ...wholeFleet(spec, context), onboards: true, ...policiesOf(spec.policies) };
  if (!spec.regional) return [scope];
  const phases = [
    { name: 'prepare', withoutSoak: true },
    { name: 'switch', delay: { businessDays: 0, ms: phaseDelayMs }, irreversible: spec.irreversible },
  ];
  return [
    { ...scope, phases, name: 'east', includes: ({ labels }) => labels.region === 'east' },
    { ...scope, phases, name: 'west', follows: ['east'] },
  ];
}

const payloadOf = ({ version, secrets, label, variable }) => ({ version, secrets, label, variable });

/** `secrets` are `{ name, selector, optional }`, and each is read at its key `value`. A name may have placeholders. */
const usesOf = ({ secrets = [], label, variable }) => [
  ...secrets.flatMap(({ selector, ...ref }) =>
    inputUsesOfLayer({ selector, valuesFrom: [{ secretRef: { ...ref, key: 'value' } }] }),
  ),
  ...(label ? [{ expressions: [`cluster.labels[?'${label}'].orValue('')`] }] : []),
  ...(variable ? [{ expressions: [`cluster.vars[?'${variable}'].orValue('')`] }] : []),
];

async function configFor({ content: { secrets = [], label, variable } = {}, cluster, secrets: reader }) {
  const entries = label ? [[label, cluster.labels[label] ?? '']] : [];
  if (variable) entries.push([variable, cluster.vars?.[variable] ?? '']);
  for (const source of secrets.filter(({ selector = {} }) => selects(selector, cluster))) {
    const name = substitute(source.name, cluster);
    const found = await reader.get(name, 'value');
    if (found || !source.optional) entries.push([name, found.data.value]);
  }
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function decide(request, seen, now) {
  if (request.precheck) {
    const why = because('Incompatible', 'The cluster says so.');
    return { safePoint: true, ...(seen.incompatible ? { outcome: 'stalled', why } : { outcome: 'done' }) };
  }
  const decision = request.spec.twoSteps ? decideInTwoSteps(request, seen, now) : decideStep(request, seen, now);
  if (decision.outcome !== 'done') return { ...decision, undoable: seen.staged !== undefined || undefined };
  const digest = request.content && !request.spec.regional ? JSON.stringify([seen.version, seen.config]) : undefined;
  return {
    ...decision,
    digest,
    finalizeBlocker: seen.blocksFinalize ? because('InUse', 'The cluster says so.') : undefined,
  };
}

/** The version is staged, which is a small disruption. Past the barrier, the switch to it is a larger one. */
function decideInTwoSteps(request, seen, now) {
  const staging = request.target.intent === 'Deliver' && decideStep({ ...request, phase: 'prepare' }, seen, now);
  if (staging?.outcome === 'act' && !seen.draining) return { ...staging, impact: 'ControlPlanePatch' };
  const hasCrossed = seen.draining || seen.version === request.content?.version;
  return { ...decideStep(request, seen, now), impact: 'NodeUpgrade', barrier: hasCrossed ? 'Crossed' : 'Reached' };
}

const driftOf = ({ drifted }) => drifted && { drifted, remark: because('Drifted', 'Someone edited it.') };

function decideStep({ target, phase, content, checkpoint = {}, finished }, seen, now) {
  const adopted = 'adopted' in checkpoint ? checkpoint.adopted : (seen.version ?? null);
  const version = target.intent === 'Withdraw' ? undefined : (content?.version ?? adopted ?? undefined);
  const common = { safePoint: !seen.draining, hasBaseline: adopted !== null, checkpoint: { adopted } };
  const creates = seen.version === undefined;
  const act = (action) => ({
    ...common,
    outcome: 'act',
    action,
    creates,
    why: because('Acting', JSON.stringify(action)),
  });
  if (seen.draining) return act({ draining: false, version, config: seen.wantedConfig });
  const has = (...found) => isDeepStrictEqual(found, [version, seen.wantedConfig]);
  if (phase === 'prepare')
    return has(seen.staged, seen.stagedConfig)
      ? { ...common, outcome: 'done' }
      : act({ staged: version, stagedConfig: seen.wantedConfig });
  if (!has(seen.version, seen.config)) return act({ draining: true });
  if (seen.healthy || version === undefined)
    return {
      ...common,
      outcome: 'done',
      ...driftOf(seen),
      unproven: seen.unproven,
    };
  const why = because('Unhealthy', `${version} is not healthy.`);
  if (finished) return { ...common, outcome: 'done', unhealthy: why };
  const deadline = seen.since + healthTimeoutMs;
  return now < deadline
    ? { ...common, outcome: 'wait', why: because(why.reason, why.message, deadline) }
    : { ...common, outcome: 'failed', why };
}

/** `hooks.observing` and `hooks.acting` let a test step in where a real driver would wait for the network. */
export function widgetKind({ clusters, clock, hooks }) {
  const reach = ({ name }) => {
    if (!clusters.get(name).reachable) throw new Unreachable(`${name} does not answer`);
    return clusters.get(name);
  };
  const driver = {
    decide,
    resolve: async (spec) => ({ content: payloadOf(spec), summary: spec.version }),
    preflight: async () => [],
    permissions: async () => [],
    compare: async (cases) => ({
      findings: [],
      differences: cases.map(({ cluster: { name } }) => ({
        clusters: [name],
        summary: '',
        creates: !clusters.get(name).version,
      })),
    }),
    async observe(request, wake) {
      // A real observation takes long enough for everything else in line to be handled first.
      for (let turn = 0; turn < 3; turn++) await setImmediate();
      await hooks.observing?.(request);
      const wantedConfig = await configFor(request);
      const { lastTold } = clusters.get(request.cluster.name);
      if (lastTold) return { ...lastTold, wantedConfig };
      const cluster = reach(request.cluster);
      cluster.listeners.set(request.id, wake);
      return { ...cluster, wantedConfig, healthy: cluster.isHealthy(clock.now()) };
    },
    async act(request, action) {
      const cluster = reach(request.cluster);
      await hooks.acting?.(request, () => {
        hooks.configuring?.(request, action.config ?? action.stagedConfig);
        cluster.writes.push({ ...action, at: clock.now() });
        cluster.change('version' in action ? { ...action, since: clock.now() } : action);
        for (const delay of 'version' in action ? [startUpMs, lateFailureMs] : [])
          clock.at(clock.now() + delay, () => cluster.change({}));
      });
    },
    forget: (id) => clusters.get(id.split('/').at(-1))?.listeners.delete(id),
  };
  return {
    prefix: 'widget',
    type: {
      kind: 'Widget',
      plural: 'widgets',
      shortNames: [],
      columns: changeColumns,
      author: 'user',
      spec: changeSpec.extend({
        version: z.string(),
        secrets: z
          .array(z.object({ name: z.string(), selector: selector.optional(), optional: z.boolean().optional() }))
          .optional(),
        label: z.string().optional(),
        variable: z.string().optional(),
        onSecretChange: z.enum(['Staged', 'Immediate']).optional(),
        regional: z.boolean().optional(),
        irreversible: z.boolean().optional(),
        twoSteps: z.boolean().optional(),
        policies: z.any().optional(),
        promotion: z.enum(['AnyRevision', 'ProvenArtifacts']).optional(),
      }),
      status: changeStatus,
      references: ({ sequence }) => referenceTo('Sequence', sequence, ['sequence']),
      claims: ({ version, promotion }) => (promotion ? [{ what: 'the widget', path: ['version'], version }] : []),
    },
    payload: payloadOf,
    inputs: { usesOf: async (content) => usesOf(content), onSecretChange: (spec) => spec.onSecretChange ?? 'Staged' },
    layout,
    promotion: ({ spec }) => spec.promotion,
    artifactsOf: ({ version }) => [{ kind: 'Widget', version }],
    loadDriver: async () => driver,
    probe: async (cluster) => reach(cluster).identity,
  };
}

/** Describes the widget to the referee. See Records. */
export const widgetSubject = ({ clusters, clock }, widget = 'w') => ({
  id: `widget/${widget}`,
  kind: 'Widget',
  name: widget,
  killSwitch: `widgets.sluice.dev/enable-${widget}`,
  scopeOf: ({ metadata: { labels } }, { regional }) =>
    regional ? (labels.region === 'east' ? 'east' : 'west') : 'all',
  follows: (scope) => (scope === 'west' ? 'east' : undefined),
  holdMs: () => phaseDelayMs,
  soaks: (pass) => pass !== 'prepare',
  versionOf: (name) => clusters.get(name).version,
  configOf: (name, pass) => clusters.get(name)[pass === 'prepare' ? 'stagedConfig' : 'config'],
  isHealthy(name, pass) {
    const real = clusters.get(name);
    const isWell = pass === 'prepare' || (real.isHealthy(clock.now()) && !real.drifted);
    return (isWell && real.reachable) || real.changedAt === clock.now();
  },
  isMidStep: (name) => clusters.get(name).draining,
  isSound(name, { spec: { summary } }, pass) {
    const real = clusters.get(name);
    const has =
      pass === 'prepare'
        ? real.staged === summary
        : real.version === summary && real.isHealthy(clock.now()) && !real.drifted;
    return (has && real.reachable) || real.changedAt === clock.now();
  },
});
