import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:https';
import { type AddressInfo, connect, isIPv4 } from 'node:net';
import { join } from 'node:path';
import { type Duplex, pipeline } from 'node:stream';
import { selfSignedCertificate } from './certificate.ts';

/**
 * Returns a function that accepts a connection to the address, or undefined if the router does not serve that address.
 */
export type ServiceRouter = (host: string, port: number) => Promise<((socket: Duplex) => void) | undefined>;

/**
 * This proxy is a cluster's network, as its API server sees it. The API server reaches Services through the proxy, as
 * it does through Konnectivity in a managed cluster, so a simulated program can answer at a real ClusterIP and port.
 */
export class ClusterNetwork {
  #router: ServiceRouter | undefined;

  /** Starts the proxy, and returns the path for the API server's `--egress-selector-config-file`. */
  async start(folder: string): Promise<string> {
    // The proxy and the API server share one certificate, and neither accepts any other.
    const { cert, key } = await selfSignedCertificate('127.0.0.1');
    const server = createServer({ cert, key, ca: cert, requestCert: true });
    server.on('connect', ({ url = '' }, socket) => {
      socket.on('error', () => {});
      this.#dial(url, socket).catch(() => socket.end('HTTP/1.1 502 Connection refused\r\n\r\n'));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');

    const at = (extension: string): string => join(folder, `network.${extension}`);
    const tcp = {
      url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
      tlsConfig: { caBundle: at('crt'), clientCert: at('crt'), clientKey: at('key') },
    };
    const configuration = {
      apiVersion: 'apiserver.k8s.io/v1beta1',
      kind: 'EgressSelectorConfiguration',
      egressSelections: [{ name: 'cluster', connection: { proxyProtocol: 'HTTPConnect', transport: { tcp } } }],
    };
    await writeFile(at('crt'), cert);
    await writeFile(at('key'), key);
    await writeFile(at('json'), JSON.stringify(configuration));
    return at('json');
  }

  setRouter(router: ServiceRouter): void {
    this.#router = router;
  }

  async #dial(address: string, socket: Duplex): Promise<void> {
    const [host = '', port] = address.split(':');
    const accept = (await this.#router?.(host, Number(port))) ?? (await connectOverLoopback(host, Number(port)));
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    accept(socket);
  }
}

async function connectOverLoopback(host: string, port: number): Promise<(socket: Duplex) => void> {
  if (host !== 'localhost' && !(isIPv4(host) && host.startsWith('127.'))) throw new Error(`${host} is not on loopback`);
  const peer = connect(port, host);
  await once(peer, 'connect');
  return (socket) => pipeline(socket, peer, socket, () => {});
}
