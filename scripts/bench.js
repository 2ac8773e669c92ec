// Runs every benchmark in turn, or those that are named. Exits with 1 if any misses its limit.
import { readdirSync } from 'node:fs';
import { execaSync } from 'execa';

const named = process.argv.slice(2).map((name) => `${name}.js`);
for (const file of named.length > 0 ? named : readdirSync('bench').filter((name) => name.endsWith('.js'))) {
  if (execaSync(process.execPath, [`bench/${file}`], { stdio: 'inherit', reject: false }).failed) process.exitCode = 1;
}
