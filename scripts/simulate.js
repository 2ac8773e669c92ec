// Plays generated fleets under faults, one seed after another, and prints what was done. See docs/internals/simulation.md.
import { Command, Option } from 'commander';
import { importBundled } from './bundled.js';
import { wholeNumber } from './whole-number.js';

const { seed, runs, minutes, trace, hub } = new Command('npm run simulate --')
  .option('--runs <count>', 'how many seeds to play (default: 20)', wholeNumber(1))
  .addOption(new Option('--minutes <count>', 'play for this long').argParser(wholeNumber(1)).conflicts('runs'))
  .option('--seed <number>', 'the first seed', wholeNumber(0), 1)
  .option('--hub', 'play the replicas of a hub, in place of one process')
  .option('--trace', 'print every write, fault and control')
  .parse()
  .opts();

const { SeedRunner, Failure } = await importBundled('test/support/simulation/fleet/seed-runner.ts');
const runner = new SeedRunner();
const start = Date.now();
const failed = [];
let next = seed;

while (minutes ? Date.now() - start < minutes * 60_000 : next < seed + (runs ?? 20)) {
  try {
    const lines = await runner.play(next, { onHub: hub });
    if (trace) console.log(lines.join('\n'));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (trace) console.log(error.trace.join('\n'));
    console.error(error.cause.rule ? error.message : `${error.message}\n${error.cause.stack}`);
    failed.push(next);
  }
  next++;
}

const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);
const table = (counts) =>
  Object.entries(counts)
    .map(([name, count]) => `${String(count).padStart(9)}  ${name}`)
    .join('\n');
const { injected, checks, writes, explained } = runner;

console.log(`Faults that struck\n${table(injected)}\n\nRules put to the test\n${table(checks)}\n`);
console.log(
  `Seeds ${seed} to ${next - 1} in ${Math.round((Date.now() - start) / 1000)} s: ${runner.runs} passed, ${failed.length} failed${failed.length > 0 ? ` (${failed.join(', ')})` : ''}.`,
);
console.log(
  `${total(injected)} faults, ${total(checks)} checks, ${writes.store ?? 0} writes to the store and ${writes.cluster ?? 0} to clusters.`,
);
console.log(`${explained} changes were held or halted when the faults stopped, and said why.`);
if (failed.length > 0) process.exitCode = 1;
