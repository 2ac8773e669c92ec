import { type Command, Option } from 'commander';
import type { ControlName } from '../../../operations/controls/send.ts';
import { wholeNumber } from '../../arguments.ts';
import { type Define, reasonOption } from '../../define.ts';

const controls = () => import('./controls.ts');

export function defineControls(define: Define): void {
  const control = (usage: `${ControlName} ${string}`, description: string, example: string): Command =>
    define(usage, {
      description,
      example,
      load: async () => (await controls()).handlerFor(usage.split(' ')[0] as ControlName),
    })
      .addOption(reasonOption())
      .option('--revision <number>', 'only this revision; refuse unless it is under way', wholeNumber(1))
      .option('--scope <name>', 'only this scope of a change that has several');
  const stage = (description: string): Option => new Option('--stage <name>', description);
  const cluster = (description: string): Option => new Option('--cluster <name>', description);

  control(
    'approve <change>',
    'Let one revision into a stage that asks for approval',
    'approve addon/policy --stage ope',
  )
    .addOption(stage('default: the next that asks'))
    .option('--removals', 'approve instead its removal from the clusters that were relabelled')
    .addOption(cluster('approve its removal from this one only'));
  control(
    'pause [change]',
    'Stop a rollout at its next safe point',
    'pause addon/policy --reason "incident 4711"',
  ).option('--all', 'stop every change, and every write to any cluster');
  control('resume [change]', 'Go on after a pause', 'resume addon/policy').option('--all', 'end a pause --all');
  control(
    'complete <change>',
    "End the rest of a soak: a pool's, or else the stage's",
    'complete addon/policy --stage dev',
  )
    .addOption(stage('refuse unless this is the open stage'))
    .addOption(cluster('end only the batch or final soak of this cluster'))
    .option('--force', 'also skip the clusters that are not finished');
  control(
    'expedite <change>',
    'Let one urgent revision ignore maintenance windows; needs --reason',
    'expedite addon/policy --reason "security fix" --soak 10m',
  )
    .option('--ignore-exclusions', 'ignore exclusions too')
    .option('--soak <duration>', 'soak no stage for longer than this')
    .option('--from <stage>', 'start at this stage; those before it catch up beside it');
  control('skip <change>', 'Let a stage pass without a cluster', 'skip addon/policy --cluster int-2')
    .addOption(cluster('the cluster'))
    .addOption(stage('every unfinished cluster of this stage'));
  control('retry <change>', 'Try failed clusters again, and lift a halt or a cancellation', 'retry addon/policy')
    .addOption(cluster('only this cluster'))
    .addOption(stage('only the clusters of this stage'));
  control('cancel <change>', 'End a rollout; clusters keep what they have', 'cancel addon/policy');
  control(
    'rollback <change>',
    'Take a revision back, last stage first, even after it is done',
    'rollback addon/policy --to 4',
  )
    .option('--to <revision>', 'default: what each cluster had before', wholeNumber(1))
    .option('--force', 'even if that revision never passed a stage that it now goes to');
}
