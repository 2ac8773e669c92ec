import type { ConnectionSources, Connections } from '../kube/connections.ts';
import { messageOf } from '../model/reporting/errors.ts';
import type { Member } from '../model/resources/cluster.ts';
import type { GateOutcome } from '../model/resources/gate.ts';
import { type Endpoint, type Gate, gateDefaults } from '../model/resources/gate.ts';
import { parseDuration } from '../model/values/duration.ts';
import { withDeadline } from '../system/deadline.ts';
import { anonymous, type Credentials, credentialsFrom, redact } from './credentials.ts';
import { fillText, fillUrl } from './escaping.ts';
import { judgeResponse } from './http.ts';
import { checkJob, jobOf } from './job.ts';
import { checkObjects, type InCluster } from './objects.ts';
import { inconclusive } from './outcome.ts';
import { judgeSeries, queryUrl } from './prometheus.ts';
import { Web, type WebResponse } from './web.ts';

export interface GateSources extends Pick<ConnectionSources, 'secrets' | 'env'> {
  readonly connections: Pick<Connections, 'of'>;
}

export interface Run {
  /** The same for every call about one check of one gate on one cluster, across restarts. */
  readonly id: string;
  readonly signal: AbortSignal;
}

const longestMessage = 500;

/** Checks a gate once. When to check, and what a run of outcomes means, is for the engine. */
export class GateChecker {
  readonly #sources: GateSources;
  readonly #web: Web;

  constructor(sources: GateSources) {
    this.#sources = sources;
    this.#web = new Web(sources.env);
  }

  /** Throws only if `run.signal` aborts. Whatever else goes wrong is inconclusive. */
  async check(gate: Gate, cluster: Member, run: Run): Promise<GateOutcome> {
    let credentials = anonymous;
    let outcome: GateOutcome;
    try {
      credentials = await this.#credentialsOf(gate.prometheus ?? gate.http);
      outcome = await withDeadline(deadlineOf(gate), run.signal, (signal) =>
        this.#examine(gate, cluster, { id: run.id, signal }, credentials),
      );
    } catch (error) {
      run.signal.throwIfAborted();
      outcome = inconclusive(messageOf(error));
    }
    const message = redact(outcome.message, credentials);
    return { ...outcome, message: message.length > longestMessage ? `${message.slice(0, longestMessage)}…` : message };
  }

  /** Leaves the connections to clusters open, since they are shared. */
  close(): Promise<void> {
    return this.#web.close();
  }

  async #examine(gate: Gate, cluster: Member, { id, signal }: Run, credentials: Credentials): Promise<GateOutcome> {
    const { prometheus, http, job, cel, condition = gateDefaults.httpCondition } = gate;
    const get = (url: URL, { headers = {} }: Endpoint): Promise<WebResponse> => {
      const filled = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), fillText(value, cluster)]);
      return this.#web.get({ url, headers: Object.fromEntries(filled), credentials, timeoutMs: deadlineOf(gate) });
    };
    const inCluster = async (): Promise<InCluster> => {
      return { cluster, kube: await this.#sources.connections.of(cluster), signal };
    };
    if (prometheus) return judgeSeries(await get(queryUrl(prometheus, cluster), prometheus), condition, cluster);
    if (http) return judgeResponse(await get(new URL(fillUrl(http.url, cluster)), http), condition, cluster);
    if (cel) return checkObjects(cel, condition, await inCluster());
    if (!job) return inconclusive('the gate has none of prometheus, http, job and cel');
    if (cluster.observeOnly || cluster.paused) return inconclusive('no Job runs in a paused or only observed cluster');
    return checkJob(jobOf(gate, job, cluster, id), await inCluster());
  }

  async #credentialsOf(endpoint: Endpoint | undefined): Promise<Credentials> {
    const name = endpoint?.credentials?.secretRef.name;
    if (name === undefined) return anonymous;
    const secret = await this.#sources.secrets.get(name);
    if (!secret) throw new Error(`there is no Secret ${name}`);
    return credentialsFrom(secret);
  }
}

/** A Job's own timeout is kept by its cluster, and spans many calls. */
const deadlineOf = ({ job, timeout = gateDefaults.timeout }: Gate): number =>
  parseDuration(job ? gateDefaults.timeout : timeout);
