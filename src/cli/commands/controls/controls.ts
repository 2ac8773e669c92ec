import { InvalidInput } from '../../../model/reporting/errors.ts';
import type { ControlRequest, DryRunRequest } from '../../../operations/controls/control.ts';
import type { ControlName } from '../../../operations/controls/send.ts';
import { hintAtDriving, withBackend } from '../../backends/backend.ts';
import type { Backend } from '../../backends/local.ts';
import { confirm } from '../../confirm.ts';
import { type Handler, type Invocation, ownOptions } from '../../invocation.ts';
import { print } from '../../output.ts';
import { controlText, dryRunNotice, printWarnings, withHint } from './controls-view.ts';

export type ControlOptions = Omit<ControlRequest, 'change'> & DryRunRequest & { all?: boolean; yes?: boolean };

export async function controlChange(
  invocation: Invocation<ControlOptions>,
  backend: Backend,
  name: ControlName,
  request: ControlRequest & DryRunRequest,
): Promise<void> {
  const { io } = invocation;
  const warnsFirst = name === 'skip' && !request.dryRun;
  if (warnsFirst) {
    const { rollouts } = await backend.submitControl(name, { ...request, dryRun: true });
    printWarnings(io, rollouts);
    if (rollouts.some(({ warnings }) => warnings?.length))
      await confirm(invocation, 'Skip anyway?', 'nothing was skipped');
  }
  const report = await backend.submitControl(name, request);
  await print(invocation, report, controlText);
  if (!warnsFirst) printWarnings(io, report.rollouts);
  const hasEffectOnlyWhenDriven = name !== 'pause' && name !== 'cancel';
  if (hasEffectOnlyWhenDriven && !request.dryRun) await hintAtDriving(backend, io);
}

export function handlerFor(name: ControlName): Handler<ControlOptions> {
  return async (invocation) => {
    const [change] = invocation.args;
    const { all = false, yes: _, ...request } = ownOptions(invocation);
    const { reason, dryRun } = request;
    if (all === (change !== undefined))
      throw new InvalidInput(`${name} takes either a change, such as addon/policy, or --all`);
    const send = async (backend: Backend): Promise<void> => {
      if (change !== undefined) return controlChange(invocation, backend, name, { ...request, change });
      const report = await backend.submitFleetWide(name === 'pause' ? 'pause' : 'resume', { reason, dryRun });
      await print(invocation, report, () => `${withHint(report)}\n${dryRunNotice(dryRun)}`);
      printWarnings(invocation.io, [report]);
    };
    // `pause --all` must also hold what is applied later, so it creates the state if there is none.
    await withBackend(invocation, send, { creates: all && name === 'pause' && !dryRun });
  };
}
