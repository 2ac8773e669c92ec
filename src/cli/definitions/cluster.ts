import { type Command, Option } from 'commander';
import { label } from '../arguments.ts';
import { type Define, fileOption, group, reasonOption, recursiveOption } from './define.ts';
import { defineSwitches } from './switches.ts';

const onboarding = () => import('../commands/onboarding.ts');

export function defineCluster(define: Define, program: Command): void {
  const under = group(program, 'cluster', {
    does: 'Act on one cluster',
    example: 'cluster register --context dev-1',
  });
  define('register [name]', {
    under,
    does: 'Give Sluice a limited account in a cluster, store its credential, and add the Cluster',
    example: 'cluster register --context dev-1 --label environment=Dev',
    load: async () => (await onboarding()).register,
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
    load: async () => (await onboarding()).deregister,
  })
    .option('--keep-addons', 'leave them running')
    .option('--timeout <duration>', 'after this, stop waiting and list what is left behind', '5m')
    .addOption(reasonOption());
  defineSwitches(define, under);
}
