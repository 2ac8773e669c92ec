import { InvalidInput } from '../../../model/reporting/errors.ts';
import { inScope } from '../../../model/resources/rollout.ts';
import type { ControlReport, ControlRequest } from '../../../operations/controls/control.ts';
import type { ControlName } from '../../../operations/controls/send.ts';
import { hintAtDriving, withBackend } from '../../backends/backend.ts';
import type { Backend } from '../../backends/local.ts';
import { type Handler, ownOptions } from '../../invocation.ts';
import { print } from '../../output.ts';

type Options = Omit<ControlRequest, 'change'> & { readonly all?: boolean };

const controlText = ({ change, rollouts }: ControlReport): string =>
  rollouts
    .map(({ revision, scope, message }) => `${change} revision ${revision}${inScope(scope)}: ${message}\n`)
    .join('');

export function handlerFor(name: ControlName): Handler<Options> {
  return async (invocation) => {
    const [change] = invocation.args;
    const { all = false, ...request } = ownOptions(invocation);
    if (all === (change !== undefined))
      throw new InvalidInput(`${name} takes either a change, such as addon/policy, or --all`);
    const send = async (backend: Backend): Promise<void> => {
      if (change === undefined) {
        const result = await (name === 'pause' ? backend.pauseAll : backend.resumeAll)(request.reason);
        await print(invocation, result, ({ message }) => `${message}\n`);
        return;
      }
      await print(invocation, await backend.sendControl(name, { ...request, change }), controlText);
      const hasEffectOnlyWhenDriven = name !== 'pause' && name !== 'cancel';
      if (hasEffectOnlyWhenDriven) await hintAtDriving(backend, invocation.io);
    };
    // `pause --all` must also hold what is applied later, so it creates the state if there is none.
    await withBackend(invocation, send, { creates: all && name === 'pause' });
  };
}
