import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach } from 'vitest';
import { guard } from './loopback-only.js';

/** This process and those that it starts note their refusals here. */
const log = join(tmpdir(), `sluice-guard-${randomUUID()}`);
process.env.SLUICE_TEST_GUARD_LOG = log;
guard((error) => appendFileSync(log, `${error.stack}\n`));

function failOnRefusals() {
  if (!existsSync(log)) return;
  const refusals = readFileSync(log, 'utf8');
  rmSync(log);
  throw new Error(refusals);
}
afterEach(failOnRefusals);
afterAll(failOnRefusals);
