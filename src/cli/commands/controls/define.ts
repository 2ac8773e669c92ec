import { type Command, Option } from 'commander';
import type { ControlName } from '../../../operations/controls/send.ts';
import { wholeNumber } from '../../arguments.ts';
import { type Define, dryRunOption, reasonOption, yesOption } from '../../define.ts';

const handlerOf = async (name: ControlName) =>
  name === 'approve' ? (await import('./approve.ts')).approveHandler : (await import('./controls.ts')).handlerFor(name);

export function defineControls(define: Define): void {
  const control = (usage: `${ControlName} ${string}`, description: string, example: string): Command =>
    define(usage, {
      description,
      example,
      load: () => handlerOf(usage.split(' ')[0] as ControlName),
    })
      .addOption(reasonOption())
      .addOption(dryRunOption())
      .option(
        '--revision <number>',
        'act only on this revision, and refuse if it is not the current one',
        wholeNumber(1),
      )
      .option('--scope <name>', "act only on this fleet's rollout (a mesh migration has one for each fleet)");
  const stage = (description: string): Option => new Option('--stage <name>', description);
  const cluster = (description: string): Option => new Option('--cluster <name>', description);

  control(
    'approve [changes...]',
    'Approve revisions for a stage that requires approval; addon/web@4 names one revision',
    'approve addon/policy --stage ope',
  )
    .addOption(stage('the stage to approve (default: the next stage that requires approval)'))
    .option('--all', 'approve everything that awaits approval, or with --stage all that awaits it there')
    .addOption(yesOption())
    .option('--removals', 'instead, approve removing the change from clusters whose labels no longer match')
    .addOption(cluster('approve removing the change from this cluster only'));
  control(
    'pause [change]',
    'Stop a rollout at its next safe point',
    'pause addon/policy --reason "incident 4711"',
  ).option('--all', 'pause every rollout, and stop all writes to all clusters');
  control('resume [change]', 'Resume a paused rollout', 'resume addon/policy').option(
    '--all',
    'end the pause that pause --all started',
  );
  control(
    'complete <change>',
    "End a soak early: those of node pools or waves if any are soaking, otherwise the stage's",
    'complete addon/policy --stage dev',
  )
    .addOption(stage('refuse unless this is the stage in progress'))
    .addOption(cluster("end only the soak of this cluster's node pool or wave"))
    .option('--force', 'also skip the clusters that are unfinished or unhealthy');
  control(
    'expedite <change>',
    'Let an urgent revision ignore maintenance windows (requires --reason)',
    'expedite addon/policy --reason "security fix" --soak 10m',
  )
    .option('--ignore-exclusions', 'also ignore the exclusions of maintenance policies')
    .option('--soak <duration>', "limit each stage's soak to this long")
    .option('--from <stage>', 'start at this stage; earlier stages get the revision in parallel');
  control('skip <change>', 'Let a stage pass without waiting for a cluster', 'skip addon/policy --cluster int-2')
    .addOption(cluster('skip this cluster'))
    .addOption(stage('skip every unfinished cluster of this stage'))
    .addOption(yesOption());
  control('retry <change>', 'Retry failed clusters, and continue a halted or cancelled rollout', 'retry addon/policy')
    .addOption(cluster('retry only this cluster'))
    .addOption(stage('retry only the clusters of this stage'));
  control('cancel <change>', 'Cancel a rollout; each cluster keeps the revision that it has', 'cancel addon/policy');
  control(
    'rollback <change>',
    'Roll back a revision, last stage first, even after its rollout is done',
    'rollback addon/policy --to 4',
  )
    .option(
      '--to <revision>',
      'the revision to go back to (default: the last good revision of each cluster)',
      wholeNumber(1),
    )
    .option('--force', 'roll back even to stages that the --to revision never passed');
}
