// Amends helm's writes to the objects of a release on their way through the relay.

import { ApiError, hasStatus } from '../../../../kube/client/client.ts';
import {
  apiStatusOf,
  failureReply,
  invalidFieldsIn,
  jsonOf,
  jsonReply,
  type Reply,
} from '../../../../kube/client/faults.ts';
import { type ApiRequest, withoutQuery } from '../../../../kube/client/repeated-writes.ts';
import type { KubeConnection, KubeSession } from '../../../../kube/connections.ts';
import { sameJson } from '../../../../model/values/digest.ts';
import type { Mapping } from '../../../../model/values/merge.ts';
import { parseManifest, type RenderedObject } from '../../../manifest.ts';
import { withAutoscaler } from '../../../objects/autoscalers.ts';
import { applyClientSide } from '../../../objects/client-side.ts';
import { exclusionsFor } from '../../../objects/decide/exclusions.ts';
import { embeddedApplierOf, withApplierRenamed } from '../../../objects/decide/field-managers.ts';
import { compareFields } from '../../../objects/decide/fields.ts';
import { objectNameOf } from '../../../objects/spec/manifest.ts';
import { objectClaim } from '../../../objects/spec/names.ts';
import type { RelayInterceptor, Upstream } from '../../../relay/relay.ts';
import { readRecord } from '../../../storage/records.ts';
import type { ObservedRelease } from '../../spec/observation.ts';
import type { ReleaseRequest } from '../../spec/request.ts';

const serverSideApply = 'application/apply-patch+yaml';

/** helm writes an object by server-side apply, by a strategic or JSON merge patch, or with `force` by replacing it. */
const writesObject = ({ method, headers }: ApiRequest): boolean =>
  method === 'PUT'
    ? headers['content-type'] === 'application/json'
    : method === 'PATCH' && headers['content-type'] !== 'application/json-patch+json';

/**
 * Returns whether the body has an integer that JSON.parse would round. In a CRD's schema such a number is a float
 * anyway.
 */
const hasHugeInteger = ({ path, body }: ApiRequest): boolean =>
  !path.includes('/customresourcedefinitions/') && /[^\\]":-?\d{16,}[,}]/.test(String(body));

const maxConflicts = 8;

/**
 * Before helm applies an object that Flux's helm has applied, this gives it Flux's fields. A field that the chart drops
 * would otherwise stay, as Flux's. Returns the object as it is then.
 */
async function inheritFields(
  request: ApiRequest,
  read: Reply | undefined,
  { send }: Upstream,
): Promise<Reply | undefined> {
  const isApply = request.headers['content-type'] === serverSideApply && !request.path.includes('dryRun=');
  const path = withoutQuery(request.path);
  let reply = read;
  for (let conflicts = 0; isApply && reply?.status === 200 && conflicts < maxConflicts; conflicts++) {
    const live = jsonOf<RenderedObject>(reply);
    const applier = live && embeddedApplierOf(live);
    if (!applier) break;
    const metadata = {
      resourceVersion: live.metadata.resourceVersion,
      managedFields: withApplierRenamed(live, applier, 'helm'),
    };
    const headers = { accept: 'application/json', 'content-type': 'application/merge-patch+json' };
    await send({ method: 'PATCH', path, headers, body: Buffer.from(JSON.stringify({ metadata })) });
    reply = await send({ method: 'GET', path, headers: { accept: 'application/json' } });
  }
  return reply;
}

/**
 * Keeps one run of helm from writing over the fields that a controller owns or `driftExclusions` lists, unless the
 * revision changes them. An object that server-side apply refuses is applied client side.
 */
export function helmWrites(request: ReleaseRequest, release: ObservedRelease, session: KubeSession): RelayInterceptor {
  const writes = new HelmWrites(request, release, session);
  return (request, upstream) => writes.pass(request, upstream);
}

class HelmWrites {
  readonly #request: ReleaseRequest;
  readonly #release: ObservedRelease;
  readonly #kube: KubeConnection;
  readonly #signal: AbortSignal;
  #previous: Promise<Map<string, RenderedObject>> | undefined;
  /** helm reads each object just before it updates it, so the relay need not read it again. */
  #lastRead: { path: string; reply: Reply } | undefined;

  constructor(request: ReleaseRequest, release: ObservedRelease, { kube, signal }: KubeSession) {
    this.#request = request;
    this.#release = release;
    this.#kube = kube;
    this.#signal = signal;
  }

  async pass(request: ApiRequest, upstream: Upstream): Promise<Reply> {
    const path = withoutQuery(request.path);
    if (request.method === 'GET') {
      const reply = await upstream.send(request);
      this.#lastRead = { path, reply };
      return reply;
    }
    if (!writesObject(request)) return upstream.send(request);
    let read = this.#lastRead?.path === path ? this.#lastRead.reply : undefined;
    read = await inheritFields(request, read, upstream);
    if (hasHugeInteger(request)) return upstream.send(request);
    for (let conflicts = 0; ; conflicts++) {
      const live = read?.status === 200 ? jsonOf<RenderedObject>(read) : undefined;
      const reply = await this.#write(request, { live, isLastTry: conflicts === maxConflicts }, upstream);
      if (reply.status !== 409 || !live || conflicts === maxConflicts) return reply;
      read = await upstream.send({ method: 'GET', path, headers: { accept: 'application/json' } });
    }
  }

  async #write(
    request: ApiRequest,
    { live, isLastTry }: { live: RenderedObject | undefined; isLastTry: boolean },
    { send, signal }: Upstream,
  ): Promise<Reply> {
    const sent: Mapping = JSON.parse(String(request.body));
    const previous = live && (await this.#previousOf(live));
    const replaces = request.method === 'PUT';
    const declared = live && previous ? await this.#withoutOthersFields(sent, { live, previous, replaces }) : sent;
    // Values that were copied from the object must not be written back over newer ones.
    const isAmended = live && (replaces || !sameJson(declared, sent));
    const resourceVersion = isLastTry && !replaces ? undefined : live?.metadata.resourceVersion;
    const amended = { ...declared, metadata: { ...Object(declared.metadata), resourceVersion } };
    const reply = await send(isAmended ? { ...request, body: Buffer.from(JSON.stringify(amended)) } : request);
    const isRefusedApply = reply.status >= 400 && request.headers['content-type'] === serverSideApply;
    return isRefusedApply ? this.#applyClientSide(request, reply, { declared, previous, signal }) : reply;
  }

  async #applyClientSide(
    request: ApiRequest,
    refused: Reply,
    { declared, previous, signal }: { declared: Mapping; previous: RenderedObject | undefined; signal: AbortSignal },
  ): Promise<Reply> {
    const query = new URLSearchParams(request.path.split('?')[1]);
    if (query.has('dryRun')) return refused;
    const status = apiStatusOf(refused);
    const refusal = new ApiError(refused.status, status.message ?? '', invalidFieldsIn(status));
    const manager = query.get('fieldManager') ?? 'helm';
    const path = withoutQuery(request.path);
    try {
      const apply = { path, declared, previous: previous && { ...previous }, manager, refusal };
      return jsonReply(200, await applyClientSide(apply, { kube: this.#kube, signal }));
    } catch (error) {
      if (error === refusal) return refused;
      // A conflict that keeps coming back is not the chart's fault, and ends this run of helm.
      if (!(error instanceof ApiError) || hasStatus(error, 409)) throw error;
      return failureReply(error.status, '', error.message);
    }
  }

  async #withoutOthersFields(
    sent: Mapping,
    { live, previous, replaces }: { live: RenderedObject; previous: RenderedObject; replaces: boolean },
  ): Promise<Mapping> {
    const isExcluded = exclusionsFor(
      this.#request.settings.driftExclusions ?? [],
      objectNameOf(live),
      previous.metadata.labels,
    );
    const session = { kube: this.#kube, signal: this.#signal };
    const scaled = await withAutoscaler(live, { declared: sent, writer: 'helm' }, session);
    return compareFields(sent, scaled, { manager: 'helm', isExcluded, replaces }, { ...previous }).toApply;
  }

  /** Returns the object as the deployed version declares it. Later versions that failed may not have been written. */
  async #previousOf(live: RenderedObject): Promise<RenderedObject | undefined> {
    const release = this.#release;
    const keyOf = ({ metadata, ...rest }: RenderedObject): string =>
      objectClaim(
        objectNameOf({ ...rest, metadata: { ...metadata, namespace: metadata.namespace || release.namespace } }),
      );
    const load = async (): Promise<Map<string, RenderedObject>> => {
      const version = release.history.findLast(({ status }) => status === 'deployed') ?? release.latest;
      const record = version && (await readRecord(this.#kube.client, release, version, this.#signal));
      return new Map(parseManifest(record?.manifest ?? '').map((object) => [keyOf(object), object]));
    };
    this.#previous ??= load();
    return (await this.#previous).get(keyOf(live));
  }
}
