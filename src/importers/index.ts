import type { DocumentConverter } from '../load/converter.ts';
import { argocdImporter } from './argocd/importer.ts';
import { fluxImporter } from './flux/importer.ts';
import { gkeImporter } from './gke/importer.ts';
import { helmImporter } from './helm/importer.ts';
import { helmfileImporter } from './helmfile/importer.ts';
import type { Importer } from './importer.ts';
import { sveltosImporter } from './sveltos/importer.ts';

/** Every importer, in the order of the help. A new one is a folder beside this file and an entry here. */
export const importers: readonly Importer[] = [
  fluxImporter,
  argocdImporter,
  helmfileImporter,
  sveltosImporter,
  gkeImporter,
  helmImporter,
];

export const documentConverters: readonly DocumentConverter[] = importers.flatMap(({ converter }) => converter ?? []);
