import type { ConnectionSources, Connections } from '../kube/connections.ts';
import { messageOf } from '../model/reporting/errors.ts';
import type { FleetMember } from '../model/resources/cluster.ts';
import type { GateOutcome } from '../model/resources/gate.ts';
import { type Endpoint, type Gate, gateDefaults } from '../model/resources/gate.ts';
import { parseDuration } from '../model/values/duration.ts';
import { withDeadline } from '../system/time/deadline.ts';
import { anonymous, credentialsFrom, type GateCredentials, redact } from './credentials.ts';
import { fillText, fillUrl } from './escaping.ts';
import { judgeResponse } from './http.ts';
import { HttpClient, type HttpResponse } from './http-client.ts';
import { checkJob, jobOf } from './job.ts';
import { checkObjects, type GateCluster } from './objects.ts';
import { inconclusive } from './outcome.ts';
import { judgeSeries, queryUrl } from './prometheus.ts';
import { getFromService } from './service-proxy.ts';

export interface GateSources extends Pick<ConnectionSources, 'secrets' | 'env'> {
  readonly connections: Pick<Connections, 'of'>;
}

export interface GateRun {
  /** The id is the same for every call about one check of one gate on one cluster, even across restarts. */
  readonly id: string;
  readonly signal: AbortSignal;
}

const longestMessage = 500;

/** Checks a gate once. The engine decides when to check, and what a series of outcomes means. */
export class GateChecker {
  readonly #sources: GateSources;
  readonly #http: HttpClient;

  constructor(sources: GateSources) {
    this.#sources = sources;
    this.#http = new HttpClient(sources.env);
  }

  /** Throws only if `run.signal` aborts. Whatever else goes wrong is inconclusive. */
  async check(gate: Gate, cluster: FleetMember, run: GateRun): Promise<GateOutcome> {
    let credentials = anonymous;
    let outcome: GateOutcome;
    try {
      credentials = await this.#credentialsOf(gate.prometheus ?? gate.http);
      outcome = await withDeadline(deadlineOf(gate), run.signal, (signal) =>
        this.#checkSource(gate, cluster, { id: run.id, signal }, credentials),
      );
    } catch (error) {
      run.signal.throwIfAborted();
      outcome = inconclusive(messageOf(error));
    }
    const message = redact(outcome.message, credentials);
    return { ...outcome, message: message.length > longestMessage ? `${message.slice(0, longestMessage)}…` : message };
  }

  /** Closes the HTTP connections. Those to clusters are shared, and stay open. */
  close(): Promise<void> {
    return this.#http.close();
  }

  async #checkSource(
    gate: Gate,
    cluster: FleetMember,
    { id, signal }: GateRun,
    credentials: GateCredentials,
  ): Promise<GateOutcome> {
    const { prometheus, http, job, cel, condition = gateDefaults.httpCondition } = gate;
    const get = async (url: URL, endpoint: Endpoint): Promise<HttpResponse> => {
      const given = Object.entries(endpoint.headers ?? {});
      const headers = Object.fromEntries(given.map(([name, value]) => [name.toLowerCase(), fillText(value, cluster)]));
      if (endpoint.inCluster) return getFromService({ url, headers }, await inCluster());
      return this.#http.get({ url, headers, credentials, timeoutMs: deadlineOf(gate) });
    };
    const inCluster = async (): Promise<GateCluster> => {
      return { cluster, kube: await this.#sources.connections.of(cluster), signal };
    };
    if (prometheus) return judgeSeries(await get(queryUrl(prometheus, cluster), prometheus), condition, cluster);
    if (http) return judgeResponse(await get(new URL(fillUrl(http.url, cluster)), http), condition, cluster);
    if (cel) return checkObjects(cel, condition, await inCluster());
    if (!job) return inconclusive('the gate has none of prometheus, http, job and cel');
    if (cluster.observeOnly || cluster.paused)
      return inconclusive('no Job runs while the cluster is paused or in Observe mode');
    return checkJob(jobOf(gate, job, cluster, id), await inCluster());
  }

  async #credentialsOf(endpoint: Endpoint | undefined): Promise<GateCredentials> {
    const name = endpoint?.credentials?.secretRef.name;
    if (name === undefined) return anonymous;
    const secret = await this.#sources.secrets.get(name);
    if (!secret) throw new Error(`Secret ${name} does not exist`);
    return credentialsFrom(secret);
  }
}

/** Returns the time limit of one call. A Job's own timeout spans many calls, and is enforced by its cluster. */
const deadlineOf = ({ job, timeout = gateDefaults.timeout }: Gate): number =>
  parseDuration(job ? gateDefaults.timeout : timeout);
