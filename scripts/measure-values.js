// Measures the warnings of ignored values on a folder of packaged charts. See docs/reference/ignored-values.md#accuracy.
import { resolve } from 'node:path';
import { Command } from 'commander';
import { importBundled } from './bundled.js';

const command = new Command('npm run measure:values --')
  .argument('<folder>', 'as for test:charts; files in NAME-VERSION/ are checked as values for that chart')
  .argument('[charts...]', 'measure only the charts of these names')
  .parse();

const [folder, ...charts] = command.args;
const { measureIgnoredValues } = await importBundled('test/support/charts/ignored-values.ts');
await measureIgnoredValues(resolve(process.env.INIT_CWD ?? '.', folder), charts);
