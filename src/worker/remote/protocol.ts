// Connects a leader and a worker that are different processes.
import { once } from 'node:events';
import type { Duplex } from 'node:stream';
import type { ChangeId } from '../../model/resources/change.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { Greeting, Leader, RequestData, Worker, WorkerConnection } from '../contract.ts';
import { type ChannelTiming, openChannel } from './channel.ts';

/** Raise this when a replica of the release before could misread a call. Replicas that differ in it do not connect. */
const protocolVersion = 1;

interface RemoteWorker extends Worker {
  /** Throws if the worker cannot work with that version of the protocol. */
  greet(version: number): Promise<Greeting>;
  /** Each request names the specs of many changes, so a spec is sent once, and again when it is edited. */
  setSpec(call: { change: ChangeId; spec: unknown }): void;
}

const withSpecs = (
  request: RequestData,
  specOf: (each: { change: ChangeId; spec: unknown }) => unknown,
): RequestData => ({
  ...request,
  spec: specOf(request),
  claimants: request.claimants.map((each) => ({ ...each, spec: specOf(each) })),
});

/** Runs the leader's end of a stream. Resolves once the worker has introduced itself. */
export async function acceptWorker(stream: Duplex, leader: Leader, timing: ChannelTiming): Promise<WorkerConnection> {
  const { clock, durationMs } = timing;
  const { remote, closed, close } = openChannel<RemoteWorker>(stream, {
    local: leader,
    events: ['setSpec', 'discardAction', 'forget', 'evictContent'],
    clock,
    durationMs,
  });
  const greeting = await remote.greet(protocolVersion).catch((error) => {
    close();
    throw error;
  });
  const sent = new Map<ChangeId, unknown>();
  const withoutSpecs = (request: RequestData): RequestData =>
    withSpecs(request, ({ change, spec }) => {
      if (sent.get(change) !== spec && !sameJson(sent.get(change), spec)) void remote.setSpec({ change, spec });
      sent.set(change, spec);
      return undefined;
    });
  const { probe, renewCredential, requestToken, readVersion, reread, act, checkGate, project, release } = remote;
  const { discardAction, forget, evictContent } = remote;
  const worker: Worker = {
    ...{ probe, renewCredential, requestToken, readVersion, reread, act, checkGate, project, release },
    ...{ discardAction, forget, evictContent },
    decide: (request) => remote.decide(withoutSpecs(request)),
    storeLogs: (request, containers) => remote.storeLogs(withoutSpecs(request), containers),
  };
  return { ...greeting, worker, closed, close };
}

export interface LeaderLink extends ChannelTiming {
  connect(leader: Leader): WorkerConnection;
  /** This is called when the leader has greeted the worker. */
  onAccepted(): void;
  readonly signal: AbortSignal;
}

/** Runs the worker's end of a stream. Resolves when the stream has closed, which `signal` also causes. */
export async function workForLeader(stream: Duplex, link: LeaderLink): Promise<void> {
  const { clock, durationMs, signal } = link;
  const local = {};
  const channel = openChannel<Leader>(stream, { local, events: ['wake', 'reportWait'], clock, durationMs });
  const { worker, closed, close, ...greeting } = link.connect(channel.remote);
  const specs = new Map<ChangeId, unknown>();
  const whole = (request: RequestData): RequestData => withSpecs(request, ({ change }) => specs.get(change));
  const functions: RemoteWorker = {
    ...worker,
    async greet(version) {
      if (version !== protocolVersion)
        throw new Error(`replica ${greeting.name} runs a version of Sluice that cannot work with the leader's`);
      link.onAccepted();
      return greeting;
    },
    setSpec: ({ change, spec }) => void specs.set(change, spec),
    decide: (request) => worker.decide(whole(request)),
    storeLogs: (request, containers) => worker.storeLogs(whole(request), containers),
  };
  Object.assign(local, functions);
  const ended = AbortSignal.any([signal, closed, channel.closed]);
  const end = (): void => {
    close();
    channel.close();
  };
  ended.addEventListener('abort', end);
  if (ended.aborted) end();
  else await once(ended, 'abort');
}
