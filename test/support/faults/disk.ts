import { once } from 'node:events';
import { appendFileSync, mkdtempSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { packageRoot } from '../../../src/system/package.ts';

const emptyLog = `new (require('libsql'))(process.argv[1]).exec('PRAGMA busy_timeout = 15000; PRAGMA wal_checkpoint(TRUNCATE)')`;

/** A tmpfs of 16 MiB, in a user namespace of the test's own. Only what runs through `launcher` sees it at `path`. */
export async function smallDisk() {
  const path = mkdtempSync(join(tmpdir(), 'sluice-disk-'));
  const script = 'mount -t tmpfs -o size=16m tmpfs "$0" && echo mounted && read -r _';
  const holder = execa('unshare', ['--user', '--map-root-user', '--mount', 'sh', '-c', script, path], {
    reject: false,
  });
  onTestFinished(async () => {
    holder.stdin.end();
    await holder;
    rmSync(path, { recursive: true });
  });
  const refusal = await Promise.race([once(holder.stdout, 'data').then(() => undefined), holder]);
  if (refusal) throw new Error(`this test needs user namespaces that may mount a tmpfs: ${refusal.message}`);
  const launcher = ['nsenter', `--target=${holder.pid}`, '--user', '--mount', '--preserve-credentials'];
  const fromOutside = `/proc/${holder.pid}/root${path}`;
  const ballast = join(fromOutside, 'ballast');
  return {
    path,
    fromOutside,
    /** For a folder, since entering the namespace loses the current one. */
    launcher: (folder) => [...launcher, 'env', `--chdir=${folder}`],
    /** Takes all the room but that much. */
    fill(spareKiB = 0) {
      const { bavail, bsize } = statfsSync(fromOutside);
      appendFileSync(ballast, Buffer.alloc(Math.max(0, bavail * bsize - spareKiB * 1024)));
    },
    free: () => writeFileSync(ballast, ''),
    /** SQLite writes over its old log first, which needs no room. After this, its next write does. */
    emptyLog: (database) =>
      execa(launcher[0], [
        ...launcher.slice(1),
        'env',
        `--chdir=${packageRoot}`,
        process.execPath,
        '-e',
        emptyLog,
        database,
      ]),
  };
}
