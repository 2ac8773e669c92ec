import type { Command } from 'commander';
import { collect, label } from '../arguments.ts';
import { type Define, reasonOption } from './define.ts';

const switches = () => import('../commands/switches.ts');

export function defineSwitches(define: Define, under: Command): void {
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
