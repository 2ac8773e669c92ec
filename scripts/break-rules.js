// Shows that the simulation can fail. Each breakage is made in a bundle of its own, and never on disk.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { breakages } from './breakages.js';
import { importBundled } from './bundled.js';

const entry = 'test/support/simulation/fleet/play.ts';
const maxSeeds = 60;

const applies = ({ file, from }) => readFileSync(file, 'utf8').split(from).length === 2;

const breakagePlugin = ({ file, from, to }) => ({
  name: 'breakage',
  setup: (build) =>
    build.onLoad({ filter: /\.ts$/ }, ({ path }) =>
      path === resolve(file)
        ? { contents: readFileSync(path, 'utf8').replace(from, () => to), loader: 'ts' }
        : undefined,
    ),
});

/** Returns the first seed that catches the breakage. That seed must also pass on the unbroken source. */
async function seedThatCatches(breakage, unbroken) {
  const { onHub, firstSeed = 1 } = breakage;
  const broken = await importBundled(entry, [breakagePlugin(breakage)]);
  for (let seed = firstSeed; seed < firstSeed + maxSeeds; seed++) {
    const rule = await broken.play(seed, { onHub }).then(
      () => undefined,
      (error) => error.cause?.rule,
    );
    if (rule === breakage.rule) return unbroken.play(seed, { onHub }).then(() => seed);
  }
  return undefined;
}

const outdated = breakages.filter((each) => !applies(each));
for (const { file, from } of outdated)
  console.error(`${file} no longer has exactly one "${from}". Update scripts/breakages.js.`);
if (outdated.length > 0) process.exit(1);

const unbroken = await importBundled(entry);
const [only = ''] = process.argv.slice(2);
const chosen = breakages.filter(({ file }) => file.includes(only));
if (chosen.length === 0) throw new Error(`no breakage is in a file whose path has "${only}"`);
for (const breakage of chosen) {
  const seed = await seedThatCatches(breakage, unbroken);
  console.log(
    `${breakage.what}: ${seed ? `caught by seed ${seed}` : `NOT CAUGHT by ${maxSeeds} seeds`}, as "${breakage.rule}"`,
  );
  if (!seed) process.exitCode = 1;
}
