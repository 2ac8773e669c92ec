import { setMaxListeners } from 'node:events';
import { delimiter, dirname, join, resolve } from 'node:path';
import { type Logger, pino } from 'pino';
import { defaultHelmLimits } from '../../../helm/program/limits.ts';
import { InvalidInput, messageOf } from '../../../model/reporting/errors.ts';
import { duration, parseDuration } from '../../../model/values/duration.ts';
import { type ReplicaRole, type ServeRequest, serve } from '../../../operations/run/serve.ts';
import type { Runtime } from '../../../operations/runtime/runtime.ts';
import { AgentGateway } from '../../../server/agents/gateway.ts';
import { serveApi } from '../../../server/api/api.ts';
import { LiveState } from '../../../server/api/live-state.ts';
import { inOwnProcess } from '../../../server/api/request-process.ts';
import { serveDashboard } from '../../../server/dashboard.ts';
import { writeFirstToken } from '../../../server/identity/generated.ts';
import { serveMetrics } from '../../../server/metrics.ts';
import { HubReplica } from '../../../server/replicas/hub-replica.ts';
import { PeerListener } from '../../../server/replicas/peer-listener.ts';
import { type Address, buildServer } from '../../../server/server.ts';
import { ApiCertificate } from '../../../server/tls/api-certificate.ts';
import { type CertificateSource, keepCertificateCurrent } from '../../../server/tls/refresh.ts';
import { WebhookCertificate } from '../../../server/tls/webhook-certificate.ts';
import { startWebhook, type Webhook } from '../../../server/webhook.ts';
import { KubernetesStore } from '../../../store/kubernetes/store.ts';
import { packageVersion } from '../../../system/process/package.ts';
import { type Handler, hubOf, stateDirectoryOf } from '../../invocation.ts';
import { withRuntime } from '../../runtime.ts';
import { type PeerFlags, peerSettingsOf } from './peers.ts';
import { type ApiFlags, certificateFilesOf, checkTransport, hostsOf, oidcOf } from './settings.ts';

interface Options extends ApiFlags, PeerFlags {
  readonly hub?: string;
  readonly listen: Address;
  readonly webhookListen?: Address;
  readonly parallel: number;
  readonly planMemory?: number;
  readonly leaseDuration: string;
  readonly logLevel: string;
}

export const serveHandler: Handler<Options> = async (invocation) => {
  const { io, options } = invocation;
  const leaseMs = duration.safeParse(options.leaseDuration).success ? parseDuration(options.leaseDuration) : 0;
  if (leaseMs < 3000 || leaseMs > 3_600_000) throw new InvalidInput('--lease-duration must be from 3s to 1h');
  if (options.webhookListen && !hubOf(invocation)) throw new InvalidInput('--webhook-listen needs --hub');
  if (options.tlsSelfSigned && !hubOf(invocation)) throw new InvalidInput('--tls-self-signed needs --hub');
  // These flags are checked first, so that a mistake in them creates no state.
  await Promise.all([hostsOf(options), oidcOf(options)?.readClientSecret?.(), certificateFilesOf(options)?.refresh()]);
  checkTransport(options, options.listen);
  const hub = hubOf(invocation);
  const log = pino(
    {
      level: options.logLevel,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    io.stderr,
  );
  await withRuntime(invocation, { creates: true, leaseMs }, async (runtime) => {
    const path = join(resolve(stateDirectoryOf(invocation)), 'operator.token');
    const tokenFile = !hub && !options.oidcIssuer && (await writeFirstToken(runtime, path)) ? path : undefined;
    await serveWith(
      runtime,
      { ...options, hub },
      log,
      () => tokenFile && log.info({ tokenFile }, "wrote an operator's token"),
    );
  });
  log.info('stopped');
};

/** Serves and drives until the runtime's signal aborts. */
export async function serveWith(
  given: Runtime,
  options: Options,
  log: Logger,
  onListening?: (url: string) => void,
): Promise<void> {
  const peers = new PeerListener(peerSettingsOf(given, options), given.store.secrets);
  const agents = new AgentGateway({ ...given, peers, log });
  const tunnels = { ...given.tunnels, held: (cluster: string) => agents.held(cluster) };
  const runtime = { ...given, tunnels, helmLimits: defaultHelmLimits() };
  let role: ReplicaRole | undefined;
  let hasStarted = false;
  const currentState = () => ({ role: role ?? 'standby', ready: hasStarted && !runtime.signal.aborted });
  const certificate = certificateOf(runtime, options);
  const server = buildServer(log, currentState, await certificate?.refresh());
  let webhook: Webhook | undefined;
  const closing = new AbortController();
  const signal = AbortSignal.any([runtime.signal, closing.signal]);
  // Every request in flight listens to this signal.
  setMaxListeners(0, signal);
  try {
    const { scratch, kubeconfigPaths } = runtime;
    const location = { state: dirname(scratch), hub: options.hub, kubeconfig: kubeconfigPaths.join(delimiter) };
    const runCostly = inOwnProcess(location, options.planMemory);
    const onError = (subject: string, error: unknown): void => log.warn({ subject }, messageOf(error));
    const state = new LiveState({ ...runtime, signal });
    const membership = runtime.store.membership?.({ signal, onError: (error) => onError('replicas', error) });
    const onJoined = (lease: string): void => log.info({ lease }, 'joined the replicas');
    const replica =
      membership &&
      new HubReplica(runtime, { parallel: options.parallel, onError, onJoined, membership, server, peers, state });
    // A replica of a hub loads the fleet only when it has to answer by itself.
    if (!replica) await state.get();
    const api = { hosts: hostsOf(options), oidc: oidcOf(options), runCostly, state };
    serveApi(server, { ...runtime, signal }, { ...api, forward: replica?.forward.bind(replica) });
    serveMetrics(server, async () => {
      const [fleet, isLeader] = [await (replica ?? state).metrics(), role === 'leader'];
      return { ...fleet, isLeader, owned: replica?.clustersOwned ?? (isLeader ? fleet.clusters : 0) };
    });
    serveDashboard(server);
    agents.serve(server.server);
    await peers.listen();
    const url = await server.listen(options.listen);
    if (certificate) void keepCertificateCurrent(server, certificate, { clock: runtime.clock, signal });
    webhook = await webhookOf(runtime, options.webhookListen, log);
    hasStarted = true;
    log.info({ url, webhook: webhook?.url, version: packageVersion }, 'listening');
    onListening?.(url);
    const request: ServeRequest = {
      parallel: options.parallel,
      onRole(next) {
        if (next !== role)
          log.info({ role: next }, next === 'leader' ? 'running the controller' : 'waiting to become the leader');
        role = next;
      },
      onEvent: ({ time: _, action, ...event }) =>
        log[/Failed|Halted|Stalled|Unhealthy|Unreachable/.test(action) ? 'warn' : 'info'](event, action),
      onError,
    };
    await (replica ? replica.serve(request) : serve(runtime, request));
  } finally {
    closing.abort();
    agents.close();
    peers.close();
    await Promise.all([server.close(), webhook?.close()]);
  }
}

function certificateOf({ store, clock }: Runtime, flags: ApiFlags): CertificateSource | undefined {
  return flags.tlsSelfSigned && store instanceof KubernetesStore
    ? new ApiCertificate(store, hostsOf(flags), clock)
    : certificateFilesOf(flags);
}

async function webhookOf(runtime: Runtime, address: Address | undefined, log: Logger): Promise<Webhook | undefined> {
  const { store, clock } = runtime;
  if (!address || !(store instanceof KubernetesStore)) return undefined;
  return startWebhook(runtime, { address, certificate: new WebhookCertificate(store, clock), log });
}
