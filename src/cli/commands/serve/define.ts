import { InvalidArgumentError, Option } from 'commander';
import type { Address } from '../../../server/server.ts';
import { collect, wholeNumber } from '../../arguments.ts';
import type { Define } from '../../define.ts';

export function address(text: string): Address {
  const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})$/i.exec(text) ?? [];
  const host = bracketed ?? plain;
  if (host && Number(port) <= 65_535) return { host, port: Number(port) };
  throw new InvalidArgumentError('It must be HOST:PORT, such as 127.0.0.1:8080.');
}

export function defineServe(define: Define): void {
  define('serve', {
    description:
      'Run the controller, the API and the dashboard until stopped; in a hub, the replicas share the clusters',
    example: 'serve --hub management',
    load: async () => (await import('./serve.ts')).serveHandler,
  })
    .addOption(
      new Option('--listen <host:port>', 'the address of the API, the dashboard, /healthz and /readyz')
        .argParser(address)
        .default(address('127.0.0.1:8080'), '127.0.0.1:8080'),
    )
    .option('--allow-host <name>', 'a DNS name by which clients reach the API; repeatable', collect)
    .option('--tls-cert-file <file>', 'serve HTTPS with this PEM certificate, which is reloaded when it is renewed')
    .option('--tls-key-file <file>', 'the private key for --tls-cert-file')
    .option('--tls-self-signed', 'serve HTTPS with a certificate that Sluice issues itself (requires --hub)')
    .option(
      '--plain-http',
      'allow plain HTTP on addresses other than loopback, when a proxy or a mesh encrypts the traffic',
    )
    .option('--oidc-issuer <url>', 'accept ID tokens from this OIDC provider')
    .option('--oidc-client-id <id>', 'the client ID that ID tokens must be issued to')
    .option('--oidc-client-secret-file <file>', 'the file with the client secret, if the OIDC provider requires one')
    .option(
      '--oidc-role <group=role>',
      'give an OIDC group the role viewer, member:FLEET or operator; repeatable',
      collect,
    )
    .option('--oidc-groups-claim <claim>', "the ID token claim that lists the user's groups (default: groups)")
    .option('--oidc-username-claim <claim>', 'the ID token claim that names the user in the audit log (default: sub)')
    .option(
      '--oidc-scopes <scopes>',
      'the OIDC scopes that the dashboard requests besides openid (default: profile, email, and groups if the provider offers it)',
    )
    .option('--webhook-listen <host:port>', "serve the hub's validating admission webhook at this address", address)
    .option(
      '--peer-listen <host:port>',
      'the address at which other replicas connect to this one, and at which its tunnels to agents are used (default: a free port on loopback, or in a hub on the host of --listen)',
      address,
    )
    .option(
      '--advertise-address <host>',
      "the address by which other replicas reach --peer-listen (default: its host, or for 0.0.0.0 this machine's name)",
    )
    .option(
      '--parallel <count>',
      'how many clusters this replica writes to at once, across all changes; kill switches and rollbacks may exceed this by a quarter',
      wholeNumber(1, 512),
      16,
    )
    .option(
      '--plan-memory <MiB>',
      'the memory limit of each plan that is requested through the API; its helm process may use half as much again (default: 1024)',
      wholeNumber(256, 2 ** 20),
    )
    .option(
      '--lease-duration <duration>',
      'in a hub, how long the other replicas wait before they take over from one that has died',
      '15s',
    )
    .addOption(new Option('--log-level <level>', 'the lowest level to log').choices(['info', 'warn']).default('info'));
}
