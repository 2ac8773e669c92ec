import { type Logger, pino } from 'pino';
import { duration, parseDuration } from '../../model/duration.ts';
import { InvalidInput, messageOf } from '../../model/errors.ts';
import type { Runtime } from '../../operations/runtime.ts';
import { serve as keepDriving, type Role } from '../../operations/serve.ts';
import { WebhookCertificate } from '../../server/certificate.ts';
import { type Address, buildServer } from '../../server/server.ts';
import { startWebhook, type Webhook } from '../../server/webhook.ts';
import { KubernetesStore } from '../../store/kubernetes/store.ts';
import { packageVersion } from '../../system/package.ts';
import { type Handler, hubOf } from '../invocation.ts';
import { withRuntime } from '../runtime.ts';

interface Options {
  readonly listen: Address;
  readonly webhookListen?: Address;
  readonly parallel: number;
  readonly leaseDuration: string;
  readonly logLevel: string;
}

export const serve: Handler<Options> = async (invocation) => {
  const { io, options } = invocation;
  const leaseMs = duration.safeParse(options.leaseDuration).success ? parseDuration(options.leaseDuration) : 0;
  if (leaseMs < 3000 || leaseMs > 3_600_000) throw new InvalidInput('--lease-duration must be from 3s to 1h');
  if (options.webhookListen && !hubOf(invocation)) throw new InvalidInput('--webhook-listen needs --hub');
  const log = pino(
    {
      level: options.logLevel,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    io.stderr,
  );
  await withRuntime(invocation, { creates: true, leaseMs }, (runtime) => serveWith(runtime, options, log));
  log.info('stopped');
};

async function serveWith(runtime: Runtime, options: Options, log: Logger): Promise<void> {
  let role: Role | undefined;
  let hasStarted = false;
  const server = buildServer(log, () => ({ role: role ?? 'standby', ready: hasStarted && !runtime.signal.aborted }));
  let webhook: Webhook | undefined;
  try {
    const url = await server.listen(options.listen);
    webhook = await webhookOf(runtime, options.webhookListen, log);
    hasStarted = true;
    log.info({ url, webhook: webhook?.url, version: packageVersion }, 'listening');
    await keepDriving(runtime, {
      parallel: options.parallel,
      onRole(next) {
        if (next !== role) log.info({ role: next }, next === 'leader' ? 'driving' : 'standing by');
        role = next;
      },
      onEvent: ({ time: _, action, ...event }) =>
        log[/Failed|Halted|Stalled|Unhealthy|Unreachable/.test(action) ? 'warn' : 'info'](event, action),
      onError: (subject, error) => log.warn({ subject }, messageOf(error)),
    });
  } finally {
    await Promise.all([server.close(), webhook?.close()]);
  }
}

async function webhookOf(runtime: Runtime, address: Address | undefined, log: Logger): Promise<Webhook | undefined> {
  const { store, clock } = runtime;
  if (!address || !(store instanceof KubernetesStore)) return undefined;
  return startWebhook(runtime, { address, certificate: new WebhookCertificate(store, clock), log });
}
