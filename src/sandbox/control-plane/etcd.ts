import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Agent, request } from 'undici';
import { selfSignedCertificate } from './certificate.ts';
import type { ControlPlaneOptions } from './options.ts';
import { freePort, loopback, retryIfPortTaken } from './ports.ts';

export interface Etcd {
  readonly url: string;
  /** The files of the one certificate that etcd serves with, and demands of its clients. */
  readonly certFile: string;
  readonly keyFile: string;
}

/** Starts the one etcd that serves every cluster. It demands a certificate, since any local user can reach its ports. */
export async function startEtcd({ processes, programs, root }: ControlPlaneOptions): Promise<Etcd> {
  const { cert, key } = await selfSignedCertificate(loopback);
  const [certFile, keyFile] = [join(root, 'etcd.crt'), join(root, 'etcd.key')];
  await writeFile(certFile, cert);
  await writeFile(keyFile, key);
  const dispatcher = new Agent({ connect: { ca: cert, cert, key } });
  const tlsFlags = ['--', '--peer-'].flatMap((prefix) => [
    `${prefix}cert-file=${certFile}`,
    `${prefix}key-file=${keyFile}`,
    `${prefix}trusted-ca-file=${certFile}`,
    `${prefix}client-cert-auth`,
  ]);
  return retryIfPortTaken(async () => {
    const [url, peerUrl] = [`https://${loopback}:${await freePort()}`, `https://${loopback}:${await freePort()}`];
    const args = [
      `--data-dir=${join(root, 'etcd')}`,
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      ...tlsFlags,
      '--unsafe-no-fsync',
      // Without this flag, a watch that names no resourceVersion ends with "Too large resource version".
      '--experimental-watch-progress-notify-interval=1s',
    ];
    await processes.start(programs.etcd ?? '', args, join(root, 'etcd.log')).untilReady(async () => {
      const { body } = await request(`${url}/health`, { dispatcher, signal: AbortSignal.timeout(2000), reset: true });
      return (await body.text()).includes('true');
    });
    return { url, certFile, keyFile };
  });
}
