import { spawn } from 'node:child_process';

/**
 * Has the process `pid` killed if this one dies first, even by SIGKILL. A shell waits on a pipe from us,
 * which the kernel closes when we go. Call the result as soon as `pid` has exited.
 */
export function tether(pid: number): () => Promise<void> {
  const watchdog = spawn('/bin/sh', ['-c', 'read -r _ || kill -9 "$0"', String(pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  // Without a shell the process is only untethered. No guarantee about a cluster rests on this.
  const ended = new Promise<unknown>((resolve) => watchdog.once('exit', resolve).once('error', resolve));
  watchdog.stdin.on('error', () => {});
  return async () => {
    watchdog.stdin.end('\n');
    await ended;
  };
}
