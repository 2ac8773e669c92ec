import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sandboxDown } from '../../../sandbox/sandbox.ts';
import { packageRoot } from '../../../system/process/package.ts';
import type { Handler, RunCommand } from '../../invocation.ts';
import { upWithProgress } from '../sandbox/sandbox.ts';
import { demoAddon, leaveUnderWay } from './addons.ts';
import { showDashboard } from './dashboard.ts';
import { demoMigration } from './mesh.ts';
import { type DemoRepository, startRepository } from './repository.ts';
import { type DemoTerminal, heading } from './terminal.ts';
import { demoUpgrade, upgrade } from './upgrade.ts';

/** Runs the real commands against a temporary sandbox. The demo fails if a command ends with an unexpected status. */
export const demoHandler =
  (sluice: RunCommand): Handler =>
  async (invocation) => {
    const folder = await mkdtemp(join(tmpdir(), 'sluice-demo-'));
    const state = join(folder, 'state');
    let repository: DemoRepository | undefined;
    try {
      heading(
        invocation.io,
        'Sandbox: four real Kubernetes control planes start on this machine. Kubelets, machines and istiod are simulated.',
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
      const terminal: DemoTerminal = { ...invocation.io, env: { ...invocation.io.env, ...own }, sluice };
      repository = await startRepository(terminal, folder);
      await demoAddon(terminal, folder, sandbox, repository);
      await demoUpgrade(terminal, folder, sandbox);
      await demoMigration(terminal, sandbox);
      await leaveUnderWay(terminal, folder, repository);
      heading(
        invocation.io,
        'Next: "sluice sandbox up" starts a fleet that stays up, and "sluice init" starts with your own clusters.',
      );
      await showDashboard(terminal);
    } finally {
      await repository?.close();
      await sandboxDown(state);
      await rm(folder, { recursive: true, force: true });
    }
  };
