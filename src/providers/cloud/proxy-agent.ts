import { type ClientRequest, Agent as HttpAgent } from 'node:http';
import { type AgentOptions, Agent as HttpsAgent } from 'node:https';
import { Agent, type AgentConnectOpts } from 'agent-base';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { hasProxy, proxyFor } from '../../system/network/proxy-rules.ts';
import { urlHost } from '../../system/network/url-host.ts';

/** Passes each request to an agent for its origin, which connects directly or through the environment's proxy. */
class EnvProxyAgent extends Agent {
  readonly #env: NodeJS.ProcessEnv;
  readonly #agents = new Map<string, HttpAgent>();

  constructor(env: NodeJS.ProcessEnv, tls?: AgentOptions) {
    super(tls);
    this.#env = env;
  }

  override connect(_: ClientRequest, { secureEndpoint, host = '', port }: AgentConnectOpts): HttpAgent {
    const origin = `${secureEndpoint ? 'https' : 'http'}://${urlHost(host)}:${port}`;
    const agent = this.#agents.get(origin) ?? agentOf(secureEndpoint, proxyFor(new URL(origin), this.#env));
    this.#agents.set(origin, agent);
    return agent;
  }
}

function agentOf(isSecure: boolean, proxy: URL | undefined): HttpAgent {
  const options = { keepAlive: true };
  if (!proxy) return isSecure ? new HttpsAgent(options) : new HttpAgent(options);
  return isSecure ? new HttpsProxyAgent(proxy, options) : new HttpProxyAgent(proxy);
}

/**
 * Returns the agent for a cloud's SDK, or undefined if no proxy is set. By themselves, AWS's and GKE's SDKs use no proxy,
 * and Azure's reads NO_PROXY in its own way and drops `tls` behind a proxy.
 */
export const proxyAgentOf = (env: NodeJS.ProcessEnv, tls?: AgentOptions): HttpAgent | undefined =>
  hasProxy(env) ? new EnvProxyAgent(env, tls) : undefined;
