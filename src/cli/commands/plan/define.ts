import { wholeNumber } from '../../arguments.ts';
import { type Define, fileOption, recursiveOption } from '../../define.ts';

export function definePlan(define: Define): void {
  define('plan', {
    description: 'Preview what applying files would change, what would block it, and when each stage would run',
    example: 'plan -f addons/ -o markdown',
    hasMarkdown: true,
    load: async () => (await import('./plan.ts')).planHandler,
  })
    .addOption(fileOption().makeOptionMandatory())
    .addOption(recursiveOption())
    .option('--full', 'fold nothing, compare every cluster, and include the changes that the files leave as they are')
    .option('--offline', 'do not contact any cluster or chart repository')
    .option('--now <time>', 'plan as if the files were applied at this RFC 3339 time')
    .option('--assume <duration>', 'assume that the work on each cluster takes this long')
    .option('--set <name>', 'plan as if the files were applied as this set, for use with --prune')
    .option('--prune', 'also show the resources of the --set that would be deleted');
}

export function defineDiff(define: Define): void {
  define('diff <change>', {
    description: 'Show what differs between two revisions of a change, by default the newest and the one before',
    example: 'diff addon/policy --from 1 --to 2',
    hasMarkdown: true,
    load: async () => (await import('./diff.ts')).diffHandler,
  })
    .option('--from <revision>', 'the earlier revision (default: the one before --to)', wholeNumber(1))
    .option('--to <revision>', 'the later revision (default: the newest)', wholeNumber(1))
    .option('--cluster <name>', 'only this cluster')
    .option('--full', 'fold nothing, and compare every cluster');
}
