import { once } from 'node:events';
import { createServer } from 'node:http';
import { hostname } from 'node:os';
import { Agent } from '../../../agent/agent.ts';
import { readAuthorities } from '../../../agent/files.ts';
import { ExecPlugins } from '../../../kube/auth/exec-plugin.ts';
import { type Access, Kubeconfig } from '../../../kube/auth/kubeconfig.ts';
import { kubeconfigPaths } from '../../../kube/auth/kubeconfig-paths.ts';
import { KubeClient } from '../../../kube/client/client.ts';
import { Transport } from '../../../kube/client/transport.ts';
import { toTimestamp } from '../../../model/resources/resource.ts';
import type { Address } from '../../../server/server.ts';
import { podAccess } from '../../../store/kubernetes/installation.ts';
import { packageVersion } from '../../../system/process/package.ts';
import { systemClock } from '../../../system/time/clock.ts';
import type { Handler, Invocation } from '../../invocation.ts';
import { type AgentFlags, namespaceOf, serverToDial } from './settings.ts';

interface Options extends AgentFlags {
  readonly context?: string;
  readonly listen?: Address;
}

async function accessOf({ options, io: { env } }: Invocation<Options>): Promise<Access> {
  const files = options.kubeconfig ?? env.KUBECONFIG;
  if (env.KUBERNETES_SERVICE_HOST && !options.context && !files) return podAccess(env);
  return (await Kubeconfig.load(kubeconfigPaths(files))).access(options.context);
}

export const agentRunHandler: Handler<Options> = async (invocation) => {
  const { io, options } = invocation;
  const { caFile, listen, tokenFile = io.env.SLUICE_TOKEN_FILE } = options;
  const [server, namespace] = [serverToDial(invocation), namespaceOf(options)];
  if (caFile !== undefined) await readAuthorities(caFile);
  const plugins = new ExecPlugins(io.env);
  const client = new KubeClient(new Transport(await accessOf(invocation), plugins));
  // These lines have the form of those of `sluice serve`.
  const logAt = (level: string) => (msg: string) =>
    void io.stderr.write(`${JSON.stringify({ level, time: toTimestamp(systemClock.now()), msg })}\n`);
  const log = { info: logAt('info'), warn: logAt('warn') };
  const about = { hostname: hostname().replaceAll(/[^\w.-]/g, '-'), version: packageVersion };
  const agent = new Agent({
    server,
    tokenFile,
    caFile,
    client,
    namespace,
    about,
    log,
    env: io.env,
    clock: systemClock,
  });
  const probes = createServer((_, response) => response.writeHead(agent.isReady ? 200 : 503).end());
  if (listen) await once(probes.listen(listen), 'listening');
  try {
    await agent.run(io.signal);
  } finally {
    probes.close().closeAllConnections();
    plugins.close();
    await client.transport.close();
  }
  log.info('stopped');
};
