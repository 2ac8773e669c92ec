import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import type { Sandbox } from '../../../sandbox/sandbox.ts';
import { packageRoot } from '../../../system/process/package.ts';
import { exitStatus } from '../../invocation.ts';
import { type DemoTerminal, heading, runCommands } from './terminal.ts';

export const upgrade = { from: '1.33.4', to: '1.34.3', cluster: 'dev-1' };

export async function demoUpgrade(io: DemoTerminal, folder: string, { bin, kubeconfig }: Sandbox): Promise<void> {
  heading(io, `${upgrade.cluster} goes to ${upgrade.to}: its control plane, one pool in place, and one blue-green.`);
  await cp(join(packageRoot, 'examples', 'upgrade.yaml'), join(folder, 'upgrade.yaml'));
  const commands = ['plan -f upgrade.yaml', 'run -f upgrade.yaml'].map(
    (command) => [command, exitStatus.fine] as const,
  );
  await runCommands(commands, io, { 'upgrade.yaml': join(folder, 'upgrade.yaml') });
  const args = ['get', 'nodes', `--context=${upgrade.cluster}`];
  const { stdout } = await execa(join(bin, 'kubectl'), [...args, `--kubeconfig=${kubeconfig}`, '--no-headers']);
  io.stdout.write(`\n$ kubectl ${args.join(' ')}\n${stdout}\n`);
  if (!stdout.split('\n').every((line) => line.endsWith(upgrade.to)))
    throw new Error(`every node should have ${upgrade.to} now`);
}
