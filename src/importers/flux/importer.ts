import { fileImporter } from '../file-importer.ts';
import { needsImport } from '../needs-import.ts';
import type { FluxOptions } from './options.ts';

export const fluxImporter = fileImporter<FluxOptions>({
  name: 'flux',
  description: "Convert Flux's HelmReleases and Kustomizations; each folder is an environment",
  example: 'import flux -f clusters/staging -f clusters/production --output-dir fleet',
  readsFiles: { recursive: false },
  flags: [
    { usage: '--checkout <name=folder>', description: "the folder that has the files of Flux's source", repeats: true },
    { usage: '--cluster-var <name>', description: 'make this postBuild variable a placeholder', repeats: true },
    { usage: '-n, --namespace <name>', description: 'the namespace of those objects in -f that give none' },
    { usage: '--include-flux', description: "also convert Flux's own installation" },
  ],
  converter: needsImport('flux', 'Flux', /\.toolkit\.fluxcd\.io\//),
  convert: async (context, options) => (await import('./convert.ts')).convertFlux(context, options),
});
