import type { LoadedBundle } from '../../../load/bundle.ts';
import { withBackend } from '../../backends/backend.ts';
import { type FileOptions, loadFiles } from '../../file-options.ts';
import { exitStatus, type Handler } from '../../invocation.ts';
import { print } from '../../output.ts';
import { type HandoverScope, handoverReportOf } from './report.ts';
import { handoverText } from './view.ts';

const noFiles: LoadedBundle = { resources: [], secrets: [], content: new Map(), problems: [], findings: [] };

/** A handover is a view of the full plan, so it writes nothing and needs no more rights than a plan. */
export const handoverHandler: Handler<FileOptions & HandoverScope> = async (invocation) => {
  const bundle = invocation.options.filename ? await loadFiles(invocation) : noFiles;
  const plan = await withBackend(invocation, (backend) => backend.plan({ bundle, full: true }), { runsPrograms: true });
  const report = handoverReportOf(plan, invocation.options);
  await print(invocation, report, handoverText);
  return report.clusters.every(({ obstacles }) => obstacles.length === 0) ? exitStatus.fine : exitStatus.failed;
};
