import { once } from 'node:events';
import { appendFileSync, mkdtempSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { packageRoot } from '../../../src/system/process/package.ts';

const open = `const db = new (require('libsql'))(process.argv[1]); db.exec('PRAGMA busy_timeout = 15000');`;
const emptyLog = `db.exec('PRAGMA wal_checkpoint(TRUNCATE)')`;
/** This script rewrites one page unchanged, again and again. */
const fillLog = `const { user_version } = db.prepare('SELECT * FROM pragma_user_version').get();
  try { for (;;) db.exec('PRAGMA user_version = ' + user_version); }
  catch (error) { if (error.code !== 'SQLITE_FULL') throw error; }`;

/**
 * Mounts a tmpfs of 16 MiB in a user namespace of the test's own. Only what runs through `launcher` sees it at `path`.
 */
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
  const onDatabase = (database, code) => {
    const [program, ...args] = [...launcher, 'env', `--chdir=${packageRoot}`, process.execPath];
    return execa(program, [...args, '-e', open + code, database]);
  };
  return {
    path,
    fromOutside,
    /** The launcher takes a working folder, because entering the namespace loses the current one. */
    launcher: (folder) => [...launcher, 'env', `--chdir=${folder}`],
    /** Fills the disk except for `spareKiB`. */
    fill(spareKiB = 0) {
      const { bavail, bsize } = statfsSync(fromOutside);
      try {
        appendFileSync(ballast, Buffer.alloc(Math.max(0, bavail * bsize - spareKiB * 1024)));
      } catch (error) {
        // A running process may have taken some of the space first.
        if (error.code !== 'ENOSPC') throw error;
      }
    },
    free: () => writeFileSync(ballast, ''),
    /** Empties SQLite's log, so that its next write needs space. SQLite would otherwise overwrite the old log. */
    emptyLog: (database) => onDatabase(database, emptyLog),
    /**
     * Takes the space that a refused write left at the end of the log on a full disk, where a smaller write would fit.
     */
    fillLog: (database) => onDatabase(database, fillLog),
  };
}
