import { type Command, InvalidArgumentError, Option } from 'commander';
import { collect } from '../../arguments.ts';
import { type Define, fileOption, fleetOption, group, recursiveOption } from '../../define.ts';

const commands = () => import('./check.ts');

const compatibilityOption = (): Option =>
  new Option('--compatibility <set>', 'the rule set of the new control plane')
    .choices(['istio', 'traffic-director'])
    .default('istio');

const rulesOption = (): Option =>
  new Option('--rules <path>', 'rules that add to the set or change it; repeats').argParser(collect);

function revision(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError('It must be a revision, such as 1-30-2, or default for an install without one.');
}

function istioVersion(text: string): string {
  if (/^v?1\.\d+(\.\d+([-+][\w.+-]+)?)?$/.test(text)) return text;
  throw new InvalidArgumentError('It must be a version of Istio, such as 1.30.2.');
}

export function defineMesh(define: Define, program: Command): void {
  const under = group(program, 'mesh', {
    description: 'Move a service mesh to a new control plane',
    example: 'mesh check --context dev-1 --to-version 1.30.2',
  });
  define('check', {
    under,
    description: 'Find what would break or hold up a move to a new control plane, and change nothing',
    example: 'mesh check --context dev-1 --from old --to new --to-version 1.30.2',
    load: async () => (await commands()).meshCheckHandler,
  })
    .option('--context <name>', 'a context in the kubeconfig; repeats, for a fleet (default: the current one)', collect)
    .addOption(fileOption().conflicts('context'))
    .addOption(recursiveOption())
    .option('--from <revision>', 'the revision to leave (default: every one but --to)', revision)
    .option('--to <revision>', 'the revision to move to, which need not be installed', revision)
    .option('--to-version <version>', "its version of Istio (default: that of its istiod's image)", istioVersion)
    .addOption(
      new Option('--restart <kinds...>', 'the kinds that the migration restarts')
        .choices(['Deployment', 'StatefulSet', 'DaemonSet'])
        .default(['Deployment'], 'Deployment'),
    )
    .addOption(compatibilityOption())
    .addOption(rulesOption());
  define('describe [name]', {
    under,
    description: "Show each fleet's and cluster's conditions, its waves, and what is left for you to restart",
    example: 'mesh describe istio',
    load: async () => (await import('./describe.ts')).meshDescribeHandler,
  }).addOption(fleetOption());
  define('rules', {
    under,
    description: 'Print the rules that a check applies',
    example: 'mesh rules --compatibility traffic-director -o yaml',
    load: async () => (await commands()).meshRulesHandler,
  })
    .addOption(compatibilityOption())
    .addOption(rulesOption());
}
