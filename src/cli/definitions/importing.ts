import type { Command } from 'commander';
import { collect } from '../arguments.ts';
import { type Define, fileOption, group, recursiveOption } from './define.ts';

const importing = () => import('../commands/importing.ts');

export function defineImporting(define: Define, program: Command): void {
  const under = group(program, 'import', {
    does: 'Print Sluice resources for what another tool has',
    example: 'import sveltos -f profiles/',
  });
  define('sveltos', {
    under,
    does: 'Convert ClusterProfiles, Profiles, ClusterPromotions and SveltosClusters',
    example: 'import sveltos -f profiles/ > addons.yaml',
    load: async () => (await importing()).sveltos,
  })
    .addOption(fileOption().makeOptionMandatory())
    .addOption(recursiveOption())
    .option('--secrets', 'print the Secrets among the files too, unencrypted');
  define('gke', {
    under,
    does: 'Convert the stage file of a GKE rollout sequence into a Sequence',
    example: 'import gke -f stages.yaml --name standard',
    load: async () => (await importing()).gke,
  })
    .addOption(fileOption().makeOptionMandatory())
    .option('--name <name>', "of the Sequence (default: the file's)");
  define('helm', {
    under,
    does: 'Print Addons for the Helm releases that the registered clusters already have',
    example: 'import helm --repository https://charts.example.com --sequence standard > addons.yaml',
    load: async () => (await import('../commands/import-helm.ts')).importHelm,
  })
    .option('-l, --selector <labels>', 'read only these clusters, as in kubectl: a=b,c!=d')
    .option('-n, --namespace <name>', 'only the releases in this namespace; repeats', collect)
    .option('--repository <url>', 'where charts may have come from; repeats', collect)
    .option('--sequence <name>', 'the Sequence that later changes follow')
    .option('--secrets', 'print the Secrets too, with the values that look secret');
}
