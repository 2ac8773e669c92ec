import pLimit from 'p-limit';
import { z } from 'zod';
import { Draft } from '../engine/draft.ts';
import type { World } from '../engine/world.ts';
import type { KubeObject } from '../kube/objects.ts';
import type { Inputs } from '../load/files.ts';
import {
  type AccountSettings,
  accountSettings,
  type Cluster,
  type ClusterSpec,
  clusterType,
  deregisterAnnotation,
  fleetNameOf,
  memberOf,
} from '../model/cluster.ts';
import type { Connection } from '../model/connection.ts';
import { ResourceSet } from '../model/consistency.ts';
import { sameJson } from '../model/digest.ts';
import { InvalidInput, messageOf, Refused } from '../model/errors.ts';
import { check } from '../model/explain.ts';
import { fleetType } from '../model/fleet.ts';
import { type Finding, finding } from '../model/reason.ts';
import { type Labels, labels, newResource, type Resource, resourceName, timestamp } from '../model/resource.ts';
import { formatPath } from '../model/wording.ts';
import { accountObjects } from '../onboarding/account.ts';
import { defaultRef, type Registration, readCredential } from '../onboarding/credential.ts';
import { Onboarder, type Onboarding } from '../onboarding/onboarder.ts';
import { retryOnConflict } from '../store/retry.ts';
import { applyTo } from './hypothesis.ts';
import { contentsOf } from './permissions.ts';
import { journalOf, type Runtime, readWorld, requireCluster } from './runtime.ts';
import { Staging } from './staging.ts';
import { loadAndValidate, newInconsistencies, readExisting } from './validate.ts';

export interface RegisterRequest {
  /** Default the context's. With neither, every cluster that has an account. */
  readonly name?: string;
  /** Default the one that the cluster was registered with, or its bootstrap secret. */
  readonly context?: string;
  readonly labels?: Labels;
  readonly fleet?: string;
  readonly maintenancePolicy?: string;
  readonly settings: AccountSettings;
  /** Files that are not applied yet, whose needs the role is to cover too. */
  readonly inputs?: Inputs;
  readonly reason?: string;
}

const registered = z.object({
  name: z.string(),
  result: z.enum(['registered', 'rebuilt', 'updated', 'unchanged', 'failed']),
  account: z.string().optional(),
  expires: timestamp.optional(),
});
type Registered = z.infer<typeof registered>;

export const registerReport = z.object({ clusters: z.array(registered), findings: z.array(finding) });
export type RegisterReport = z.infer<typeof registerReport>;

/** Gives Sluice an account in each cluster, stores its credential, and only then the Cluster. It can be repeated. */
export function register(runtime: Runtime, request: RegisterRequest): Promise<RegisterReport> {
  return withCandidates(runtime, request, async (candidates, onboarder) => {
    const findings: Finding[] = [];
    const one = async (candidate: Candidate): Promise<Registered> => {
      const onboarding = await candidate.onboarding();
      refuseUntouchable(onboarding.world, candidate.resource);
      const proposal = await onboarder.propose(onboarding);
      const outcome = await onboarder.onboard(onboarding, proposal);
      findings.push(...proposal.findings, ...candidate.findings);
      return record(runtime, candidate.resource, outcome, request.reason);
    };
    const clusters = await pLimit(8).map(candidates, (candidate) =>
      one(candidate).catch((error): Registered => {
        if (nameOf(request) !== undefined || runtime.signal.aborted) throw error;
        const { name } = candidate.resource.metadata;
        findings.push({ severity: 'Blocker', code: 'OnboardingFailed', cluster: name, message: messageOf(error) });
        return { name, result: 'failed' };
      }),
    );
    return { clusters, findings };
  });
}

export interface RbacReport {
  readonly clusters: { name: string; objects: KubeObject[] }[];
  readonly findings: Finding[];
}

/** What `register` would create. It reads from the clusters, and writes nowhere. */
export function previewRbac(runtime: Runtime, request: RegisterRequest): Promise<RbacReport> {
  return withCandidates(runtime, request, async (candidates, onboarder) => {
    const proposals = await pLimit(8).map(candidates, async (each) => onboarder.propose(await each.onboarding()));
    return {
      clusters: proposals.map(({ terms, rules }) => ({
        name: terms.cluster,
        objects: accountObjects(terms.account, rules),
      })),
      findings: proposals.flatMap(({ findings }) => findings),
    };
  });
}

interface Candidate {
  /** The Cluster as it is to be stored. */
  readonly resource: Resource<ClusterSpec>;
  readonly findings: Finding[];
  onboarding(): Promise<Onboarding>;
}

const nameOf = ({ name, context }: RegisterRequest): string | undefined => name ?? context;

const requestFields = accountSettings.extend({
  name: resourceName.optional(),
  labels: labels.optional(),
  fleet: resourceName.optional(),
  maintenancePolicy: resourceName.optional(),
});

function checkRequest(request: RegisterRequest): void {
  const { labels, fleet, maintenancePolicy, settings } = request;
  const { mistakes } = check(requestFields, { name: nameOf(request), labels, fleet, maintenancePolicy, ...settings });
  if (!mistakes) return;
  const hint = "; the context's does not, so give one: sluice cluster register NAME --context …";
  throw new InvalidInput(
    mistakes.map(({ path, message }) => ({
      field: formatPath(path),
      message: path[0] === 'name' && request.name === undefined ? message + hint : message,
    })),
  );
}

async function withCandidates<Result>(
  runtime: Runtime,
  request: RegisterRequest,
  use: (candidates: Candidate[], onboarder: Onboarder) => Promise<Result>,
): Promise<Result> {
  checkRequest(request);
  const { store, kinds, clock, signal } = runtime;
  const stored = await readWorld(runtime);
  const name = nameOf(request);
  if (name !== undefined && request.context === undefined) requireCluster(stored, name);
  const resources =
    name === undefined ? await withAccounts(runtime, stored) : [await described(runtime, name, request)];
  const validated = request.inputs && (await loadAndValidate(runtime, request.inputs));
  const { content, secrets } = new Staging(store, validated?.loaded ?? { content: new Map(), secrets: [] });
  const draft = new Draft(kinds, stored.resources());
  if (validated) applyTo(draft, validated, clock.now());
  const { world } = draft;
  const onboarder = new Onboarder({ ...runtime, content, secrets, vault: store.secrets });
  const contents = contentsOf({ content, kinds, driverFor: onboarder.driverFor, signal });
  const candidates = resources.map((resource): Candidate => {
    const { name } = resource.metadata;
    const declared = validated?.loaded.resources.find(
      (each) => each.type === clusterType && each.resource.metadata.name === name,
    );
    const coming = (declared?.resource as Resource<ClusterSpec> | undefined) ?? resource;
    const onboarding = async (): Promise<Onboarding> => ({
      cluster: memberOf(coming, world.get(fleetType, fleetNameOf(coming))),
      ref: resource.spec.connection.secretRef ?? defaultRef(name),
      admin: request.context ? { context: request.context } : await adminOf(runtime, stored.get(clusterType, name)),
      settings: resource.spec.bootstrap ?? request.settings,
      world,
      contents,
      signal,
    });
    return { resource, onboarding, findings: switchFindings(stored.get(clusterType, name), resource) };
  });
  return use(candidates, onboarder).finally(() => onboarder.close());
}

function switchFindings(before: Cluster | undefined, { metadata, spec }: Resource<ClusterSpec>): Finding[] {
  if (!before || sameJson(before.spec.connection, spec.connection)) return [];
  const message = `If a file declares it, set its spec.connection to ${JSON.stringify(spec.connection)}, or the next apply brings the old one back.`;
  return [{ severity: 'Info', code: 'ConnectionReplaced', cluster: metadata.name, message }];
}

async function withAccounts({ store }: Runtime, world: World): Promise<Cluster[]> {
  const clusters = world.clusters.names().flatMap((name) => world.get(clusterType, name) ?? []);
  const held = await pLimit(16).map(clusters, ({ spec }) => readCredential(store.secrets, spec.connection));
  return clusters.filter((_, index) => held[index]);
}

/** The Cluster that a request describes, over what is stored under that name. Throws if it could not be applied. */
async function described(runtime: Runtime, name: string, request: RegisterRequest): Promise<Resource<ClusterSpec>> {
  const { store } = runtime;
  const before = await store.get(clusterType, name);
  if (before?.spec.bootstrap && !sameJson(request.settings, {}))
    throw new Refused(`the account of ${name} is set in its spec.bootstrap; change it there`);
  const present = before?.spec.connection;
  const isOwn = present?.secretRef && (before?.spec.bootstrap || (await readCredential(store.secrets, present)));
  const secretRef = (isOwn && present.secretRef) || defaultRef(name);
  const resource = newResource(
    clusterType,
    {
      ...before?.metadata,
      name,
      labels: request.labels ? { ...before?.metadata.labels, ...request.labels } : before?.metadata.labels,
    },
    {
      ...before?.spec,
      fleet: request.fleet ?? before?.spec.fleet,
      maintenancePolicy: request.maintenancePolicy ?? before?.spec.maintenancePolicy,
      connection: { secretRef },
    },
  );
  const existing = await readExisting(runtime);
  const after = new ResourceSet(
    [...existing.resources, resource],
    new Map([...existing.secretKeys, [secretRef.name, [secretRef.key]]]),
  );
  const problems = newInconsistencies(runtime, existing, after).map(
    ({ resource: { kind, metadata }, path, message }) => ({
      object: `${kind}/${metadata.name}`,
      field: formatPath(path),
      message,
    }),
  );
  if (problems.length > 0) throw new InvalidInput(problems);
  return resource;
}

async function adminOf({ store }: Runtime, cluster: Cluster | undefined): Promise<Connection> {
  const { connection = {}, bootstrap } = cluster?.spec ?? {};
  if (bootstrap && (await store.secrets.get(bootstrap.secretRef.name))) return { secretRef: bootstrap.secretRef };
  const held = await readCredential(store.secrets, connection);
  return held || bootstrap ? { context: held?.registration.context ?? cluster?.metadata.name } : connection;
}

function refuseUntouchable(world: World, { metadata: { name, annotations } }: Resource<ClusterSpec>): void {
  if (annotations?.[deregisterAnnotation] === 'true')
    throw new Refused(`${name} is being deregistered; finish that first: sluice cluster deregister ${name}`);
  refusePaused(world, name);
}

export function refusePaused(world: World, name: string): void {
  if (world.clusters.get(name)?.member.paused)
    throw new Refused(`${name} is paused, so nothing is written to it; first: sluice cluster resume ${name}`);
  const pause = world.pauseAll();
  if (pause) throw new Refused(pause.message);
}

/** The identity is stored at once, so that the next registration can tell a duplicate before anything has driven. */
async function record(
  runtime: Runtime,
  { metadata: { name, labels }, spec }: Resource<ClusterSpec>,
  { registration: { identity, account, expires }, changed }: { registration: Registration; changed: boolean },
  reason: string | undefined,
): Promise<Registered> {
  const { store } = runtime;
  const before = await store.get(clusterType, name);
  const isEdited = !sameJson([before?.metadata.labels, before?.spec], [labels, spec]);
  const isRebuilt = (before?.status?.identity ?? identity) !== identity;
  await retryOnConflict(async () => {
    let cluster = await store.get(clusterType, name);
    if (!cluster) cluster = await store.create(clusterType, newResource(clusterType, { name, labels }, spec));
    else if (isEdited) cluster = await store.update({ ...cluster, metadata: { ...cluster.metadata, labels }, spec });
    if (cluster.status?.identity !== identity)
      await store.updateStatus(cluster, { ...cluster.status, identity, onboarded: undefined, unreachable: undefined });
  });
  const result = before ? (isRebuilt ? 'rebuilt' : changed || isEdited ? 'updated' : 'unchanged') : 'registered';
  const action = {
    registered: 'ClusterRegistered',
    rebuilt: 'ClusterRebuilt',
    updated: 'AccountUpdated',
    unchanged: undefined,
  }[result];
  if (action) await journalOf(runtime).note({ action, object: `cluster/${name}`, reason });
  return { name, result, account, expires };
}
