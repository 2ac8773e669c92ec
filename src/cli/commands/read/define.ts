import { wholeNumber } from '../../arguments.ts';
import { type Define, fleetOption } from '../../define.ts';

const reading = () => import('./read.ts');

export function defineReading(define: Define): void {
  define('status [change]', {
    does: 'Show where each rollout is',
    example: 'status addon/policy -o json',
    load: async () => (await reading()).status,
  }).addOption(fleetOption());
  define('tree', {
    does: 'Draw each fleet level by level, with the number and health of its clusters',
    example: 'tree --fleet retail/Critical',
    load: async () => (await reading()).tree,
  }).addOption(fleetOption());
  define('addons [cluster]', {
    does: 'Show every addon on every cluster, or the resources and dependencies on one',
    example: 'addons ope-1',
    load: async () => (await import('./addons.ts')).addons,
  }).addOption(fleetOption());
  define('why <cluster>', {
    does: 'Say what a cluster is waiting for',
    example: 'why ope-1',
    load: async () => (await reading()).why,
  });
  define('get <kind> [name]', {
    does: 'List the resources of a kind, such as clusters, addons, meshmigrations, rollouts or secrets',
    example: 'get clusters -l environment=Dev',
    load: async () => (await reading()).get,
  })
    .option('-l, --selector <labels>', 'as in kubectl: a=b,c!=d,e in (f,g)')
    .addOption(fleetOption());
  define('history [change]', {
    does: 'Show revisions, and who did what, when and why',
    example: 'history addon/policy',
    load: async () => (await reading()).history,
  }).option('--limit <count>', 'how many of the newest events to show', wholeNumber(1), 200);
}
