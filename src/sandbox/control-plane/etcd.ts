import { join } from 'node:path';
import { request } from 'undici';
import type { ControlPlaneOptions } from './options.ts';
import { freePort, loopback, retryIfPortTaken } from './ports.ts';

/** Starts the one etcd that serves every cluster, and returns its URL. */
export function startEtcd({ processes, programs, root }: ControlPlaneOptions): Promise<string> {
  return retryIfPortTaken(async () => {
    const [url, peerUrl] = [`http://${loopback}:${await freePort()}`, `http://${loopback}:${await freePort()}`];
    const args = [
      `--data-dir=${join(root, 'etcd')}`,
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      '--unsafe-no-fsync',
      // Without this flag, a watch that names no resourceVersion ends with "Too large resource version".
      '--experimental-watch-progress-notify-interval=1s',
    ];
    await processes.start(programs.etcd ?? '', args, join(root, 'etcd.log')).untilReady(async () => {
      const { body } = await request(`${url}/health`, { signal: AbortSignal.timeout(2000), reset: true });
      return (await body.text()).includes('true');
    });
    return url;
  });
}
