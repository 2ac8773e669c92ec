import { InvalidInput } from '../../model/errors.ts';
import type { ControlReport, ControlRequest } from '../../operations/controls/control.ts';
import { type ControlName, pauseAll, resumeAll, sendControl } from '../../operations/controls/send.ts';
import type { Handler } from '../invocation.ts';
import { print } from '../output.ts';
import { withRuntime } from '../runtime.ts';

type Options = Omit<ControlRequest, 'change'> & { readonly all?: boolean };

const controlText = ({ change, rollouts }: ControlReport): string =>
  rollouts
    .map(
      ({ revision, scope, message }) =>
        `${change} revision ${revision}${scope === 'all' ? '' : ` in ${scope}`}: ${message}\n`,
    )
    .join('');

export function handlerFor(name: ControlName): Handler<Options> {
  return async (invocation) => {
    const {
      io,
      options,
      args: [change],
    } = invocation;
    const { all = false, reason } = options;
    if (all === (change !== undefined))
      throw new InvalidInput(`${name} takes either a change, such as addon/policy, or --all`);
    // A pause on everything must also hold what is applied after it, so it needs a state to be kept in.
    await withRuntime(invocation, { creates: all && name === 'pause' }, async (runtime) => {
      if (change === undefined) {
        const result = await (name === 'pause' ? pauseAll : resumeAll)(runtime, reason);
        await print(invocation, result, ({ message }) => `${message}\n`);
        return;
      }
      const report = await sendControl(runtime, name, { ...options, change });
      await print(invocation, report, controlText);
      const hasEffectOnlyWhenDriven = name !== 'pause' && name !== 'cancel';
      if (hasEffectOnlyWhenDriven && !(await runtime.store.lockHolder()))
        io.stderr.write('Nothing is driving. To go on: sluice run\n');
    });
  };
}
