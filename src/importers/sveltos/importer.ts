import { fileImporter } from '../file-importer.ts';
import type { SveltosOptions } from './import.ts';
import { isOfSveltos } from './recognize.ts';

export const sveltosImporter = fileImporter<SveltosOptions>({
  name: 'sveltos',
  description: 'Convert ClusterProfiles, Profiles, ClusterPromotions and SveltosClusters',
  example: 'import sveltos -f profiles/ > addons.yaml',
  readsFiles: { recursive: true },
  flags: [
    {
      usage: '--checkout <name=folder>',
      description: 'the folder that holds the files of a Flux source, such as a clone of a GitRepository',
      repeats: true,
    },
  ],
  converter: {
    recognizes: isOfSveltos,
    convert: async (documents, context) => (await import('./convert.ts')).convertSveltos(documents, context),
  },
  convert: async (context, options) => (await import('./import.ts')).importSveltos(context, options),
});
