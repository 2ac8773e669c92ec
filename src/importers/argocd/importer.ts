import { fileImporter } from '../file-importer.ts';
import { needsImport } from '../needs-import.ts';
import type { ArgoCDOptions } from './convert.ts';

export const argocdImporter = fileImporter<ArgoCDOptions>({
  name: 'argocd',
  description: "Convert Argo CD's Applications, ApplicationSets and cluster Secrets",
  example: 'import argocd -R -f argocd/ > addons.yaml',
  readsFiles: { recursive: true },
  flags: [
    {
      usage: '--checkout <url=folder>',
      description: 'the folder in which another repository is checked out; URL#REVISION=FOLDER for one revision',
      repeats: true,
    },
    { usage: '--in-cluster <name>', description: "the name in Sluice of Argo CD's own cluster, by default in-cluster" },
    {
      usage: '--keep-annotation <key>',
      description: 'this annotation of the clusters is no credential, though it looks like one',
      repeats: true,
    },
    { usage: '--include-argocd', description: 'also convert the Applications that install Argo CD' },
  ],
  converter: needsImport('argocd', 'Argo CD', /^argoproj\.io\//),
  convert: async (context, options) => (await import('./convert.ts')).convertArgoCD(context, options),
});
