import { wholeNumber } from '../../arguments.ts';
import { type Define, fleetOption } from '../../define.ts';

const reading = () => import('./read.ts');

export function defineReadCommands(define: Define): void {
  define('status [change]', {
    description: 'Show the progress of each rollout, by stage and cluster',
    example: 'status addon/policy -o json',
    load: async () => (await reading()).statusHandler,
  }).addOption(fleetOption());
  define('tree', {
    description: 'Show each fleet as a tree, with the number and health of its clusters',
    example: 'tree --fleet retail/Critical',
    load: async () => (await reading()).treeHandler,
  }).addOption(fleetOption());
  define('addons [cluster]', {
    description: "Show every addon on every cluster, or the resources and dependencies of one cluster's addons",
    example: 'addons ope-1',
    load: async () => (await import('./addons.ts')).addonsHandler,
  })
    .addOption(fleetOption())
    .option('--behind', "list only the clusters that have yet to get an addon's newest revision");
  define('outdated [addon]', {
    description: 'List the charts that have newer versions, and the clusters that are behind their addons',
    example: 'outdated',
    load: async () => (await import('./outdated.ts')).outdatedHandler,
  });
  define('why <cluster>', {
    description: 'Explain what a cluster is waiting for',
    example: 'why ope-1',
    load: async () => (await reading()).whyHandler,
  });
  define('get <kind> [name]', {
    description: 'List the resources of a kind, such as clusters, addons, meshmigrations, rollouts or secrets',
    example: 'get clusters -l environment=Dev',
    load: async () => (await reading()).getHandler,
  })
    .option('-l, --selector <labels>', 'select by label, as in kubectl: a=b,c!=d,e in (f,g)')
    .addOption(fleetOption());
  define('history [change]', {
    description: 'Show revisions and the audit log: who did what, when and why',
    example: 'history addon/policy --since 12h',
    load: async () => (await reading()).historyHandler,
  })
    .option('--cluster <name>', 'show every event about this cluster')
    .option('--actor <name>', 'show only what this person or token did')
    .option('--since <time>', 'start at a duration ago such as 12h, a date in UTC, or an RFC 3339 time')
    .option('--until <time>', 'end at such a time')
    .option('--all', "show the routine steps of clusters and stages too, besides people's actions and turning points")
    .option('--limit <count>', 'how many of the newest events to show', wholeNumber(1), 200);
}
