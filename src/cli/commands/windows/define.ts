import { Option } from 'commander';
import { wholeNumber } from '../../arguments.ts';
import { type Define, fileOption, recursiveOption } from '../../define.ts';

export function defineWindows(define: Define): void {
  define('windows <policy>', {
    description: 'Show when a maintenance policy is open, or print it for another system',
    example: 'windows paris-nights -f fleet.yaml --as karpenter',
    load: async () => (await import('./windows.ts')).windowsHandler,
  })
    .addOption(fileOption())
    .addOption(recursiveOption())
    .option('--from <time>', "a date in the policy's time zone, or an RFC 3339 time (default: now)")
    .option('--count <count>', 'how many openings to show', wholeNumber(1, 10_000), 10)
    .addOption(
      new Option('--as <system>', 'print the policy in the form of that system')
        .choices(['gke', 'aks', 'sveltos', 'karpenter', 'cron'])
        .conflicts('count'),
    );
}
