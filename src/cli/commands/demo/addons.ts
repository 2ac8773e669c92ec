import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { status } from '../../../operations/status/status.ts';
import type { Sandbox } from '../../../sandbox/sandbox.ts';
import { packageRoot } from '../../../system/process/package.ts';
import { exitStatus } from '../../invocation.ts';
import { table } from '../../output.ts';
import { withRuntime } from '../../runtime.ts';
import type { DemoRepository } from './repository.ts';
import { type Commands, type DemoTerminal, heading, invocationIn, runCommands } from './terminal.ts';

interface DemoStep {
  readonly title: string;
  readonly chart: { version: string; imageTag: string };
  /** The subject of a commit that is made before the commands run. */
  readonly commit?: string;
  readonly commands: Commands;
  /** The chart version that every cluster must have afterwards. */
  readonly leaves: string;
}

const throughApproval = (file: string): Commands => [
  [`run -f ${file}`, exitStatus.waiting],
  ['approve addon/hello --stage ope', exitStatus.fine],
  ['run', exitStatus.fine],
];

const steps: readonly DemoStep[] = [
  {
    title: 'Addon rollout: version 1 passes stages dev and int, waits for an approval, then reaches stage ope.',
    chart: { version: '1.0.0', imageTag: '1.0.0' },
    commands: throughApproval('fleet'),
    leaves: '1.0.0',
  },
  {
    title: 'Automatic rollback: version 2 crash-loops in dev, so the rollout halts before int and ope.',
    chart: { version: '2.0.0', imageTag: 'broken' },
    commands: [
      ['run -f fleet', exitStatus.failed],
      ['why ope-1', exitStatus.fine],
    ],
    leaves: '1.0.0',
  },
  {
    title: 'Delivery from Git: a Source reads a commit that fixes the crash, and version 3 reaches every cluster.',
    chart: { version: '3.0.0', imageTag: '3.0.0' },
    commit: 'Fix the crash',
    commands: throughApproval('source.yaml'),
    leaves: '3.0.0',
  },
];

export async function demoAddon(
  io: DemoTerminal,
  folder: string,
  sandbox: Sandbox,
  repository: DemoRepository,
): Promise<void> {
  const fleet = join(folder, 'fleet');
  for (const step of steps) {
    heading(io, step.title);
    await editChart(fleet, step.chart);
    if (step.commit) await repository.commit(step.commit);
    await runCommands(step.commands, io, { fleet, 'source.yaml': repository.sourceFile });
    await compare(step, io, sandbox);
  }
}

async function editChart(fleet: string, chart: DemoStep['chart']): Promise<void> {
  const chartFile = join(fleet, 'chart', 'Chart.yaml');
  const edited = (await readFile(chartFile, 'utf8'))
    .replace(/^version: .*/m, `version: ${chart.version}`)
    .replace(/^appVersion: .*/m, `appVersion: "${chart.imageTag}"`);
  await writeFile(chartFile, edited);
}

export async function leaveUnderWay(io: DemoTerminal, folder: string, repository: DemoRepository): Promise<void> {
  heading(
    io,
    'Work in progress: version 4, three more addons and a fleet-wide upgrade, to watch and control in the dashboard.',
  );
  const fleet = join(folder, 'fleet');
  await editChart(fleet, { version: '4.0.0', imageTag: '4.0.0' });
  await repository.commit('Release version 4');
  const commands = [
    'source sync platform',
    'apply -f under-way',
    'cluster edit ope-2 --maintenance-policy paris-nights',
  ];
  await runCommands(
    commands.map((command) => [command, exitStatus.fine]),
    io,
    { 'under-way': join(packageRoot, 'examples', 'under-way') },
  );
}

/** Prints what helm and kubectl see beside what Sluice reports. Throws if they disagree. */
async function compare({ leaves }: DemoStep, io: DemoTerminal, { bin, kubeconfig }: Sandbox): Promise<void> {
  const ask = async (program: string, ...args: string[]) =>
    JSON.parse(
      (await execa(join(bin, program), [...args, `--kubeconfig=${kubeconfig}`, '--namespace=hello', '--output=json']))
        .stdout,
    );
  const { rollouts } = await withRuntime(invocationIn(io), { creates: false }, (runtime) => status(runtime));
  const rows = [['CLUSTER', 'sluice status', 'helm list', 'kubectl get deployment']];
  let agree = true;
  for (const { name, units } of rollouts.flatMap(({ stages }) => stages).flatMap(({ clusters }) => clusters)) {
    const [release] = await ask('helm', 'list', `--kube-context=${name}`);
    const { spec, status: seen } = await ask('kubectl', 'get', 'deployment', 'hello', `--context=${name}`);
    const { image } = spec.template.spec.containers[0];
    const said = units[0]?.version ?? '';
    rows.push([
      name,
      said,
      `${release.chart}, ${release.status} (Helm revision ${release.revision})`,
      `${image}, ${seen.availableReplicas}/${spec.replicas} available`,
    ]);
    agree &&=
      said === `hello-${leaves}` &&
      release.chart === said &&
      image.endsWith(`:${leaves}`) &&
      seen.availableReplicas === spec.replicas;
  }
  io.stdout.write(`\nWhat each cluster runs now, according to Sluice, helm and kubectl:\n${table(rows)}`);
  if (!agree) throw new Error(`every cluster should have version ${leaves} now`);
}
