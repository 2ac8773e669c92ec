import type { SyncReport } from '../../../operations/sources/sync-now.ts';
import { hintAtDriving, withBackend } from '../../backends/backend.ts';
import { exitStatus, type Handler } from '../../invocation.ts';
import { plain, print } from '../../output.ts';
import { missingState } from '../../runtime.ts';

function syncText({ source, status: { state, message = '', applied } }: SyncReport): string {
  const details =
    state === 'Ready' && applied
      ? [applied.summary, ...(applied.warnings ?? []).map((each) => `warning: ${each}`)]
      : [];
  return `source/${source}: ${[...message.split('\n'), ...details].map(plain).join('\n  ')}\n`;
}

export const sourceSyncHandler: Handler = async (invocation) => {
  const name = (invocation.args[0] ?? '').replace(/^source\//, '');
  // Without a state there is no Source to read, so none is created.
  const creates = !(await missingState(invocation));
  return withBackend(
    invocation,
    async (backend) => {
      const report = await backend.syncSource(name);
      await print(invocation, report, syncText);
      if (report.status.state !== 'Ready') return exitStatus.failed;
      await hintAtDriving(backend, invocation.io);
      return exitStatus.fine;
    },
    { creates },
  );
};
