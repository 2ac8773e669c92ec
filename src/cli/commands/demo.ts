import { cp, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { status } from '../../operations/status.ts';
import { type Sandbox, sandboxDown } from '../../sandbox/sandbox.ts';
import { packageRoot } from '../../system/package.ts';
import { type ExitStatus, exitStatus, type Handler, type Invocation, type Io } from '../invocation.ts';
import { painterFor, table } from '../output.ts';
import { sluice } from '../program.ts';
import { withRuntime } from '../runtime.ts';
import { showDashboard } from './demo-dashboard.ts';
import { upWithProgress } from './sandbox.ts';

interface Scene {
  readonly title: string;
  readonly chart: { version: string; imageTag: string };
  /** Each with the exit status that it must end with. */
  readonly commands: readonly (readonly [string, ExitStatus])[];
  /** The chart version that every cluster must have afterwards. */
  readonly leaves: string;
}

const throughApproval: Scene['commands'] = [
  ['run -f fleet', exitStatus.waiting],
  ['approve addon/hello --stage ope', exitStatus.fine],
  ['run', exitStatus.fine],
];

const scenes: readonly Scene[] = [
  {
    title: 'Version 1 goes through dev and int, waits for approval, and reaches ope.',
    chart: { version: '1.0.0', imageTag: '1.0.0' },
    commands: throughApproval,
    leaves: '1.0.0',
  },
  {
    title: 'Version 2 crash-loops. It halts in dev and is rolled back there; int and ope never see it.',
    chart: { version: '2.0.0', imageTag: 'broken' },
    commands: [
      ['run -f fleet', exitStatus.failed],
      ['why ope-1', exitStatus.fine],
    ],
    leaves: '1.0.0',
  },
  {
    title: 'Version 3 is the fix. It takes the place of the halted rollout and goes through.',
    chart: { version: '3.0.0', imageTag: '3.0.0' },
    commands: throughApproval,
    leaves: '3.0.0',
  },
];

const upgrade = { from: '1.33.4', to: '1.34.3', cluster: 'dev-1' };

const meshCluster = 'int-1';

/** Runs the real commands against a sandbox that lasts as long as the demo, and fails if any ends otherwise. */
export const demo: Handler = async (invocation) => {
  const folder = await mkdtemp(join(tmpdir(), 'sluice-demo-'));
  const state = join(folder, 'state');
  try {
    heading(
      invocation.io,
      'Starting four Kubernetes control planes on this machine. Only kubelets and machines are simulated.',
    );
    const sandbox = await upWithProgress(invocation.io, {
      stateDirectory: state,
      clusters: 4,
      version: upgrade.from,
      attached: true,
    });
    await cp(join(packageRoot, 'examples', 'demo'), join(folder, 'fleet'), { recursive: true });
    await cp(sandbox.resources, join(folder, 'fleet', 'clusters.yaml'));
    const own = { SLUICE_STATE: state, KUBECONFIG: sandbox.kubeconfig, SLUICE_HELM: join(sandbox.bin, 'helm') };
    const stage: Invocation = {
      io: { ...invocation.io, env: { ...invocation.io.env, ...own } },
      args: [],
      options: { output: 'table' },
    };
    for (const scene of scenes) {
      await play(scene, stage.io, join(folder, 'fleet'));
      await compare(scene, stage, sandbox);
    }
    await playUpgrade(stage.io, folder, sandbox);
    await playMigration(stage.io, sandbox);
    await leaveUnderWay(stage.io, folder);
    heading(
      invocation.io,
      'That was the demo. For a fleet that stays up, run "sluice sandbox up"; for your own, "sluice init".',
    );
    await showDashboard(stage);
  } finally {
    await sandboxDown(state);
    await rm(folder, { recursive: true, force: true });
  }
};

function heading({ stdout, env }: Io, text: string): void {
  stdout.write(`\n${painterFor(stdout, env)('bold', `== ${text}`)}\n`);
}

async function play({ title, chart, commands }: Scene, io: Io, fleet: string): Promise<void> {
  heading(io, title);
  await editChart(fleet, chart);
  await perform(commands, io, { fleet });
}

async function editChart(fleet: string, chart: Scene['chart']): Promise<void> {
  const chartFile = join(fleet, 'chart', 'Chart.yaml');
  const edited = (await readFile(chartFile, 'utf8'))
    .replace(/^version: .*/m, `version: ${chart.version}`)
    .replace(/^appVersion: .*/m, `appVersion: "${chart.imageTag}"`);
  await writeFile(chartFile, edited);
}

/** `paths` are the words of a command that stand for a file or a folder. */
async function perform(commands: Scene['commands'], io: Io, paths: Record<string, string>): Promise<void> {
  for (const [command, expected] of commands) {
    io.stdout.write(`\n$ sluice ${command}\n`);
    const actual = await sluice(
      command.split(' ').map((word) => paths[word] ?? word),
      io,
    );
    io.signal.throwIfAborted();
    if (actual !== expected) throw new Error(`"sluice ${command}" ended with status ${actual}, not ${expected}`);
  }
}

async function playUpgrade(io: Io, folder: string, { bin, kubeconfig }: Sandbox): Promise<void> {
  heading(io, `${upgrade.cluster} goes to ${upgrade.to}: its control plane, one pool in place, and one blue-green.`);
  await cp(join(packageRoot, 'examples', 'upgrade.yaml'), join(folder, 'upgrade.yaml'));
  const commands = ['plan -f upgrade.yaml', 'run -f upgrade.yaml'].map(
    (command) => [command, exitStatus.fine] as const,
  );
  await perform(commands, io, { 'upgrade.yaml': join(folder, 'upgrade.yaml') });
  const args = ['get', 'nodes', `--context=${upgrade.cluster}`];
  const { stdout } = await execa(join(bin, 'kubectl'), [...args, `--kubeconfig=${kubeconfig}`, '--no-headers']);
  io.stdout.write(`\n$ kubectl ${args.join(' ')}\n${stdout}\n`);
  if (!stdout.split('\n').every((line) => line.endsWith(upgrade.to)))
    throw new Error(`every node should have ${upgrade.to} now`);
}

async function playMigration(io: Io, { bin, kubeconfig }: Sandbox): Promise<void> {
  heading(io, `The mesh of ${meshCluster} moves to a new istiod, which is simulated: prepare, waves, soak, finalize.`);
  const examples = join(packageRoot, 'examples');
  const run = (program: string, ...args: string[]) =>
    execa(join(bin, program), [...args, `--kubeconfig=${kubeconfig}`]);
  const kubectl = (...args: string[]) => run('kubectl', `--context=${meshCluster}`, '--namespace=hello', ...args);
  const old = ['istiod-old', join(examples, 'istiod'), '--set=revision=old,tag=1.29.5', '--namespace=istio-system'];
  await run('helm', 'install', ...old, '--create-namespace', '--wait', `--kube-context=${meshCluster}`);
  await kubectl(
    'wait',
    '--for=jsonpath={.webhooks[0].clientConfig.caBundle}',
    'mutatingwebhookconfiguration/istio-sidecar-injector-old',
  );
  await kubectl('label', 'namespace', 'hello', 'istio.io/rev=old');
  for (const name of ['cart', 'search']) await kubectl('create', 'deployment', name, '--image=example.com/shop:1');
  await kubectl('wait', '--for=condition=Available', 'deployments', '--all');
  const commands = [
    `mesh check --context ${meshCluster} --from old --to-version 1.30.2`,
    'run -f mesh.yaml',
    'mesh describe',
  ];
  await perform(
    commands.map((command) => [command, exitStatus.fine]),
    io,
    { 'mesh.yaml': join(examples, 'mesh.yaml') },
  );
  const args = [
    'get',
    'pods',
    '-l',
    'app in (cart,search)',
    '--no-headers',
    '-o',
    'custom-columns=:metadata.name,:metadata.annotations.istio\\.io/rev',
  ];
  const { stdout } = await kubectl(...args);
  io.stdout.write(`\nThe revision of each pod's proxy, as kubectl shows it:\n${stdout}\n`);
  if (!stdout.split('\n').every((line) => line.endsWith(' new')))
    throw new Error('every proxy should be on revision new now');
}

async function leaveUnderWay(io: Io, folder: string): Promise<void> {
  heading(
    io,
    'Version 4, three more addons and the rest of the upgrade are left under way, for you to watch and steer.',
  );
  const fleet = join(folder, 'fleet');
  await editChart(fleet, { version: '4.0.0', imageTag: '4.0.0' });
  await cp(join(packageRoot, 'examples', 'under-way'), fleet, { recursive: true });
  const commands = ['apply -f fleet', 'cluster edit ope-2 --maintenance-policy paris-nights'];
  await perform(
    commands.map((command) => [command, exitStatus.fine]),
    io,
    { fleet },
  );
}

/** Shows what helm and kubectl see beside what Sluice says. */
async function compare({ leaves }: Scene, stage: Invocation, { bin, kubeconfig }: Sandbox): Promise<void> {
  const ask = async (program: string, ...args: string[]) =>
    JSON.parse(
      (await execa(join(bin, program), [...args, `--kubeconfig=${kubeconfig}`, '--namespace=hello', '--output=json']))
        .stdout,
    );
  const { rollouts } = await withRuntime(stage, { creates: false }, (runtime) => status(runtime));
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
      `${release.chart}, ${release.status} (helm revision ${release.revision})`,
      `${image}, ${seen.availableReplicas}/${spec.replicas} available`,
    ]);
    agree &&=
      said === `hello-${leaves}` &&
      release.chart === said &&
      image.endsWith(`:${leaves}`) &&
      seen.availableReplicas === spec.replicas;
  }
  stage.io.stdout.write(`\n${table(rows)}`);
  if (!agree) throw new Error(`every cluster should have version ${leaves} now`);
}
