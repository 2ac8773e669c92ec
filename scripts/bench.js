// Runs every benchmark in turn, or those that are named. Exits with 1 if any misses its target.
import { readdirSync, rmSync } from 'node:fs';
import { cpus, loadavg, totalmem } from 'node:os';
import { build } from 'esbuild';
import { execaSync } from 'execa';

const known = readdirSync('bench').flatMap((file) => /^(.+)\.js$/.exec(file)?.[1] ?? []);
const names = process.argv.length > 2 ? process.argv.slice(2) : known;
const unknown = names.find((name) => !known.includes(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${known.join(', ')}`);
  process.exit(2);
}

// Some benchmarks import the TypeScript source, which Node 20 cannot load, so they are bundled first.
const outdir = 'dist/bench';
await build({
  entryPoints: names.map((name) => `bench/${name}.js`),
  outdir,
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
});
console.log(`${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`);
try {
  for (const name of names) {
    console.log(`\n${name} (load ${loadavg()[0].toFixed(1)})`);
    if (execaSync(process.execPath, [`${outdir}/${name}.js`], { stdio: 'inherit', reject: false }).failed)
      process.exitCode = 1;
  }
} finally {
  rmSync(outdir, { recursive: true });
}
