import { type Command, Option } from 'commander';
import { collect, label } from '../../arguments.ts';
import { type Define, fileOption, group, reasonOption, recursiveOption } from '../../define.ts';

const registration = () => import('./register.ts');

export function defineCluster(define: Define, program: Command): void {
  const under = group(program, 'cluster', {
    does: 'Act on one cluster',
    example: 'cluster register --context dev-1',
  });
  define('register [name]', {
    under,
    does: 'Give Sluice a limited account in a cluster, store its credential, and add the Cluster',
    example: 'cluster register --context dev-1 --label environment=Dev',
    load: async () => (await registration()).register,
  })
    .option('--context <name>', "an administrator's; also the default for the cluster's name")
    .addOption(
      new Option('--all', 'update the role in every cluster that has an account').conflicts([
        'context',
        'label',
        'fleet',
        'maintenancePolicy',
      ]),
    )
    .option('--print-rbac', 'print what would be created, and write nothing')
    .addOption(fileOption())
    .addOption(recursiveOption())
    .option('-l, --label <key=value>', 'a label for the Cluster; repeats', label)
    .option('--fleet <name>', 'the Fleet that it joins')
    .option('--maintenance-policy <name>', 'its MaintenancePolicy')
    .option('--account <name>', 'names the namespace, service account and role (default: sluice-NAME)')
    .option('--token-lifetime <duration>', 'a token is renewed when half of this has passed (default: 30d)')
    .option('--allow-escalation', 'grant even rules with which Sluice could widen its own role')
    .option('--no-allow-escalation', 'take those away again')
    .addOption(reasonOption())
    .addHelpText('after', '\nWith -f, the role also covers those files. They are not applied.');
  define('deregister <name>', {
    under,
    does: "Withdraw its addons, then remove Sluice's account, the credential and the Cluster",
    example: 'cluster deregister dev-1',
    load: async () => (await registration()).deregister,
  })
    .option('--keep-addons', 'leave them running')
    .option('--timeout <duration>', 'after this, stop waiting and list what is left behind', '5m')
    .addOption(reasonOption());
  defineSwitches(define, under);
}

const switches = () => import('./switches.ts');

function defineSwitches(define: Define, under: Command): void {
  define('edit <cluster>', {
    does: "Set a cluster's labels and maintenance policy",
    example: 'cluster edit ope-1 --label tier=gold --maintenance-policy paris-nights',
    load: async () => (await switches()).edit,
    under,
  })
    .option('-l, --label <key=value>', 'set a label; repeats', label)
    .option('--remove-label <key>', 'take one off; repeats', collect)
    .option('--maintenance-policy <name>', 'its own MaintenancePolicy')
    .option('--no-maintenance-policy', "follow its fleet's again")
    .addOption(reasonOption());
  define('pause <cluster>', {
    does: 'Stop all writes to a cluster',
    example: 'cluster pause ope-1 --for 30m --reason "incident 4711"',
    load: async () => (await switches()).pause,
    under,
  })
    .option('--for <duration>', 'end the pause by itself after this long')
    .addOption(reasonOption());
  define('resume <cluster>', {
    does: 'Show what will change on a paused cluster, and let it',
    example: 'cluster resume ope-1',
    load: async () => (await switches()).resume,
    under,
  })
    .option('--dry-run', 'only show what would change')
    .option('-y, --yes', 'do not ask, even at a terminal')
    .addOption(reasonOption());
  define('disable-addon <cluster> <addon>', {
    does: 'Withdraw one addon from one cluster at once',
    example: 'cluster disable-addon ope-1 telemetry --reason "it floods the log"',
    load: async () => (await switches()).disable,
    under,
  }).addOption(reasonOption());
  define('enable-addon <cluster> <addon>', {
    does: 'Take that switch off again',
    example: 'cluster enable-addon ope-1 telemetry',
    load: async () => (await switches()).enable,
    under,
  }).addOption(reasonOption());
}
