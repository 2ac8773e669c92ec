import { appendFileSync } from 'node:fs';
import { guard } from './loopback-only.js';

const log = process.env.SLUICE_TEST_GUARD_LOG;
guard((error) => log && appendFileSync(log, `${process.argv.slice(1).join(' ')}: ${error.message}\n`));
