import { randomUUID } from 'node:crypto';
import type { ServerHttp2Session, ServerHttp2Stream } from 'node:http2';
import type { KubeClient } from '../kube/client/client.ts';
import { type KubeObject, namespaces, pathOf } from '../model/kubernetes/objects.ts';
import { messageOf } from '../model/reporting/errors.ts';
import { readStream } from '../system/files/read-text.ts';
import { backoff, type Clock } from '../system/time/clock.ts';
import { withDeadline } from '../system/time/deadline.ts';
import { delay } from '../system/time/delay.ts';
import { ApiProxy } from './api-proxy.ts';
import { connectionOn } from './connection.ts';
import { dial } from './dial.ts';
import { readAuthorities, readToken } from './files.ts';
import { type AgentKey, AgentKeys } from './keys.ts';
import { calls, type Hello, hashOfToken, maxKeys, maxMessageBytes, prove, type Verdict } from './protocol.ts';
import { agentEndOf, type TunnelEnd } from './session.ts';

export interface AgentOptions {
  readonly server: URL;
  readonly tokenFile?: string;
  readonly caFile?: string;
  /** The client of the agent's own cluster. */
  readonly client: KubeClient;
  /** The namespace of the Secret with the agent's keys. */
  readonly namespace: string;
  readonly about: Pick<Hello, 'hostname' | 'version'>;
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
  readonly log: { info(message: string): void; warn(message: string): void };
}

/** What the agent offers to Sluice in one attempt. */
interface Offer {
  readonly keys: readonly AgentKey[];
  readonly token?: string;
}

const dialTimeoutMs = 15_000;
/** At shutdown, the requests under way get this long to finish. */
const drainMs = 15_000;
/** The agent stays ready through a gap of this length, as when a replica of Sluice restarts. */
const readinessGraceMs = 60_000;
/** A tunnel that has lasted this long resets the backoff. */
const stableMs = 10_000;

/** Keeps one tunnel open to Sluice. It retries for ever, and writes nothing to its cluster but its keys. */
export class Agent {
  readonly #options: AgentOptions;
  readonly #keys: AgentKeys;
  readonly #process = randomUUID();
  #acceptedAt: number | undefined;
  #readyUntil = 0;

  constructor(options: AgentOptions) {
    this.#options = options;
    this.#keys = new AgentKeys(options.client, options.namespace);
  }

  /** A pod that has never been accepted is not ready, so a rolling update cannot replace a working agent with it. */
  get isReady(): boolean {
    return this.#acceptedAt !== undefined || this.#options.clock.now() < this.#readyUntil;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { clock, log } = this.#options;
    for (let failures = 1; !signal.aborted; failures++) {
      await this.#connect(signal).catch((error) => signal.aborted || log.warn(messageOf(error)));
      if (this.#acceptedAt !== undefined) {
        if (clock.now() - this.#acceptedAt >= stableMs) failures = 1;
        this.#readyUntil = clock.now() + readinessGraceMs;
        this.#acceptedAt = undefined;
      }
      // The jitter keeps a fleet's agents from coming back in the same instant.
      await delay(clock, backoff(failures) * (0.5 + Math.random() / 2), signal);
    }
  }

  /** Holds a tunnel with the stored keys or, if Sluice knows none of them, with the token. Throws why it ended. */
  async #connect(signal: AbortSignal): Promise<never> {
    const { tokenFile } = this.#options;
    const keys = await this.#keys.list(signal);
    const unknown = keys.length > 0 ? await this.#holdTunnel({ keys }, signal) : 'the agent has not enrolled yet';
    if (!tokenFile) throw new Error(`${unknown}; give it a token with --token-file`);
    const { token, cluster } = await readToken(tokenFile).catch((error) => {
      throw new Error(`${unknown}, and ${messageOf(error)}`);
    });
    // Each token gets a key of its own, so that a key which was revoked is never enrolled again.
    const key = await this.#keys.ensure({ id: hashOfToken(token), cluster }, signal);
    throw new Error(await this.#holdTunnel({ keys: [key], token }, signal));
  }

  /** Opens a tunnel and serves it. Returns Sluice's refusal if a token could mend it, and throws for any other end. */
  async #holdTunnel(offer: Offer, signal: AbortSignal): Promise<string> {
    const { server, caFile, client, env, clock } = this.#options;
    const { metadata } = await client.call<KubeObject>('GET', pathOf(namespaces, { name: 'kube-system' }), { signal });
    const ca = caFile && (await readAuthorities(caFile));
    const socket = await withDeadline(dialTimeoutMs, signal, (bounded) => dial({ server, ca, env, signal: bounded }));
    const served = this.#serve(agentEndOf(socket, clock), { ...offer, identity: metadata.uid ?? '' }, signal);
    socket.resume();
    const { verdict, fault } = await served;
    if (!verdict || 'cluster' in verdict) throw new Error(`the tunnel was closed${fault ? `: ${fault.message}` : ''}`);
    const refusal = `Sluice refused the agent: ${verdict.refusal}`;
    if (verdict.needsToken) return refusal;
    throw new Error(refusal);
  }

  /** Answers Sluice until the tunnel has closed. */
  async #serve(end: TunnelEnd<ServerHttp2Session>, offer: Offer & { identity: string }, signal: AbortSignal) {
    const { client, about, clock, log, server } = this.#options;
    const { keys, token, identity } = offer;
    const outcome: { verdict?: Verdict } = {};
    const proxy = new ApiProxy(client.transport);
    const handle = async (path: string | undefined, input: unknown): Promise<object> => {
      if (path === '/identify') {
        const { challenge } = calls.identify.request.parse(input);
        const proofs = keys.slice(0, maxKeys).map((key) => prove(key, challenge));
        return { ...about, process: this.#process, identity, proofs, token } satisfies Hello;
      }
      if (path === '/verdict') {
        outcome.verdict = calls.verdict.request.parse(input);
        if ('refusal' in outcome.verdict) return {};
        this.#acceptedAt = clock.now();
        log.info(`connected to ${server.origin} as cluster ${outcome.verdict.cluster}`);
        return {};
      }
      if (path !== '/rotate' || !outcome.verdict || 'refusal' in outcome.verdict)
        throw new Error(`this agent does not know the call ${path}`);
      const { id, challenge, publicKey } = calls.rotate.request.parse(input);
      return prove(
        await this.#keys.ensure({ id, cluster: outcome.verdict.cluster, inUse: publicKey }, signal),
        challenge,
      );
    };
    end.session.on('stream', (stream, headers) => {
      stream.on('error', () => {});
      // Sluice may have given the stream up already, and answering it would throw.
      if (stream.closed || stream.destroyed) return;
      if (headers[':method'] !== 'CONNECT') return void answerCall(stream, (input) => handle(headers[':path'], input));
      stream.respond({ ':status': 200 });
      proxy.accept(connectionOn(stream));
    });
    const fault = await drainOnAbort(end, proxy, { clock, signal });
    return { ...outcome, fault };
  }
}

async function answerCall(stream: ServerHttp2Stream, handle: (input: unknown) => Promise<object>): Promise<void> {
  const [status, body] = await readStream(stream.iterator({ destroyOnReturn: false }), maxMessageBytes)
    .then((text) => handle(JSON.parse(text)))
    .then(
      (result) => [200, JSON.stringify(result)] as const,
      (error) => [500, messageOf(error)] as const,
    );
  if (stream.closed || stream.destroyed) return;
  stream.respond({ ':status': status });
  stream.end(body);
}

/**
 * Resolves as `end.closed` does. When `signal` aborts, Sluice is told to open no more connections here, and the
 * requests under way may finish.
 */
async function drainOnAbort(
  end: TunnelEnd<ServerHttp2Session>,
  proxy: ApiProxy,
  { clock, signal }: { clock: Clock; signal: AbortSignal },
): Promise<Error | undefined> {
  let cancelDeadline = (): void => {};
  const drain = (): void => {
    end.session.close();
    proxy.drain();
    cancelDeadline = clock.at(clock.now() + drainMs, end.close);
  };
  signal.addEventListener('abort', drain);
  const fault = await end.closed;
  signal.removeEventListener('abort', drain);
  cancelDeadline();
  return fault;
}
