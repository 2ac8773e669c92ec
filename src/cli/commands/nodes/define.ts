import { type Command, InvalidArgumentError, Option } from 'commander';
import { collect } from '../../arguments.ts';
import type { Define } from '../../define.ts';
import { group } from '../../define.ts';
import { withKubectlSwitches } from './kubectl-switches.ts';

const taints = () => import('./taint.ts');

const contextOption = (otherwise = 'the current one'): Option =>
  new Option('--context <name>', `a context in the kubeconfig (default: ${otherwise})`);

const snapshotOption = (): Option =>
  new Option('-f, --filename <path>', 'read a snapshot from kubectl get -o yaml instead; - is standard input; repeats')
    .argParser(collect)
    .conflicts('context');

const selectorOption = (): Option =>
  new Option('-l, --selector <labels>', 'which nodes, as in kubectl: a=b,c in (d,e)');

/** As in kubectl, a negative number means that the default holds. */
function seconds(text: string): number {
  if (/^-?\d{1,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number of seconds.');
}

export function defineNodes(define: Define, program: Command): void {
  const drain = define('drain [nodes...]', {
    description: 'Cordon nodes and evict their pods, as fast as their budgets allow',
    example: 'drain --context dev-1 -l pool=blue --ignore-daemonsets --timeout 30m',
    load: async () => (await import('./drain.ts')).drainHandler,
  })
    .addOption(contextOption())
    .addOption(selectorOption())
    .option('--pod-selector <labels>', 'evict only the pods with these labels')
    .option('--ignore-daemonsets', 'leave the pods of DaemonSets running')
    .option('--delete-emptydir-data', 'evict pods with emptyDir volumes, whose data is lost')
    .option('--force', 'evict pods that no controller would replace')
    .option('--disable-eviction', 'delete pods instead, which ignores their budgets')
    .option('--grace-period <seconds>', "how long each pod has to shut down (default: the pod's own)", seconds)
    .option('--skip-wait-for-delete-timeout <seconds>', 'do not wait for pods whose deletion is this overdue', seconds)
    .option('--timeout <duration>', 'how long to wait (default: for good)')
    .addOption(
      new Option(
        '--after-timeout <action>',
        'evict also takes pods marked not to be disturbed; delete ignores budgets too',
      )
        .choices(['stop', 'evict', 'delete'])
        .default('stop'),
    )
    .option('--dry-run', 'say what would be evicted and what would stand in the way, and change nothing');
  withKubectlSwitches(drain);

  const under = group(program, 'taint', {
    description: 'See what a taint would do, and what taints have piled up',
    example: 'taint check team=blue:NoExecute -l pool=blue --context dev-1',
  });
  define('check <taints...>', {
    under,
    description: 'Say what adding (KEY[=VALUE]:EFFECT) or removing (KEY[:EFFECT]-) taints would do, and change nothing',
    example: 'taint check team=blue:NoExecute -l pool=blue --context dev-1',
    load: async () => (await taints()).taintCheckHandler,
  })
    .addOption(selectorOption())
    .option('--node <name>', 'this node instead; repeats (default: every node)', collect)
    .addOption(contextOption())
    .addOption(snapshotOption());
  define('audit', {
    under,
    description: 'Find drift from policy, taints that nobody owns, needless tolerations and idle nodes',
    example: 'taint audit -o markdown',
    hasMarkdown: true,
    load: async () => (await taints()).taintAuditHandler,
  })
    .addOption(contextOption('every registered cluster'))
    .addOption(snapshotOption());

  define('explain-pod <namespace/name>', {
    description: 'Say what keeps a pod off each node, and the smallest fix',
    example: 'explain-pod shop/web-5d9c7-x2x4k --context dev-1',
    load: async () => (await taints()).explainPodHandler,
  })
    .addOption(contextOption())
    .addOption(snapshotOption());
}
