import { fileImporter } from '../file-importer.ts';
import type { HelmfileOptions } from './convert.ts';

export const helmfileImporter = fileImporter<HelmfileOptions>({
  name: 'helmfile',
  description: 'Convert the releases of a helmfile, as helmfile builds them',
  example: 'import helmfile -f helmfile.yaml --output-dir sluice',
  readsFiles: { recursive: false },
  flags: [
    {
      usage: '-e, --environment <name>',
      description: 'an environment to convert; by default, all that the file declares',
      repeats: true,
    },
    { usage: '--state-values-file <file>', description: 'passed on to helmfile', repeats: true },
    { usage: '--state-values-set <key=value>', description: 'passed on to helmfile', repeats: true },
  ],
  convert: async (context, options) => (await import('./convert.ts')).convertHelmfiles(context, options),
});
