import { InvalidArgumentError, Option } from 'commander';
import type { Address } from '../../../server/server.ts';
import { collect, wholeNumber } from '../../arguments.ts';
import type { Define } from '../../define.ts';

function address(text: string): Address {
  const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(text) ?? [];
  const host = bracketed ?? plain;
  if (host && Number(port) <= 65_535) return { host, port: Number(port) };
  throw new InvalidArgumentError('It must be HOST:PORT, such as 127.0.0.1:8080.');
}

export function defineServe(define: Define): void {
  define('serve', {
    description: 'Drive for good; of several processes on one state, one drives and the others stand by',
    example: 'serve --hub management',
    load: async () => (await import('./serve.ts')).serveHandler,
  })
    .addOption(
      new Option('--listen <host:port>', 'for the API, /healthz and /readyz')
        .argParser(address)
        .default(address('127.0.0.1:8080'), '127.0.0.1:8080'),
    )
    .option('--allow-host <name>', 'a DNS name under which the API is reached; repeats', collect)
    .option('--tls-cert-file <file>', 'serve https with this certificate, in PEM; a renewed one is picked up')
    .option('--tls-key-file <file>', 'its key')
    .option('--tls-self-signed', "in a hub, serve https with a certificate from Sluice's own authority")
    .option('--plain-http', 'serve without TLS beyond loopback, behind a proxy or in a mesh that encrypts')
    .option('--oidc-issuer <url>', 'take the ID tokens of this OIDC provider')
    .option('--oidc-client-id <id>', 'the client that they must be issued to')
    .option('--oidc-role <group=role>', 'viewer, member:FLEET or operator for a group; repeats', collect)
    .option('--oidc-groups-claim <claim>', 'the claim that has the groups (default: groups)')
    .option('--oidc-username-claim <claim>', 'the claim that names the actor (default: sub)')
    .option('--oidc-scopes <scopes>', 'what the dashboard asks for beside openid (default: profile,email)')
    .option('--webhook-listen <host:port>', "answer the hub's admission reviews here", address)
    .option(
      '--parallel <count>',
      'how many clusters are written to at once, over all changes; kill switches and rollbacks may add a quarter',
      wholeNumber(1, 512),
      16,
    )
    .option(
      '--plan-memory <MiB>',
      'for the process of each plan through the API (default: 1024)',
      wholeNumber(256, 2 ** 20),
    )
    .option('--lease-duration <duration>', 'in a hub, how long a leader that has died goes unreplaced', '15s')
    .addOption(new Option('--log-level <level>', 'the least that is logged').choices(['info', 'warn']).default('info'));
}
