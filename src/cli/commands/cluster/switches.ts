import { InvalidInput } from '../../../model/reporting/errors.ts';
import type { SwitchReport } from '../../../operations/controls/cluster.ts';
import { hintAtDriving, withBackend } from '../../backends/backend.ts';
import { confirm } from '../../confirm.ts';
import type { Handler, Invocation } from '../../invocation.ts';
import { painterFor, print, printFindings } from '../../output.ts';
import { dryRunNotice, printWarnings, withHint } from '../controls/controls-view.ts';
import { resumptionText } from './resume-view.ts';

interface Options {
  readonly reason?: string;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
}

const switchText = (report: SwitchReport): string =>
  `${report.cluster}: ${withHint(report)}\n${dryRunNotice(report.dryRun)}`;

const requestOf = ({ args: [cluster = ''], options: { reason } }: Invocation<Options>) => ({ cluster, reason });

export const clusterPauseHandler: Handler<Options & { for?: string }> = async (invocation) => {
  const { for: length, dryRun } = invocation.options;
  const request = { ...requestOf(invocation), for: length, dryRun };
  await print(invocation, await withBackend(invocation, (backend) => backend.pauseCluster(request)), switchText);
};

const switching =
  (operation: 'disableAddon' | 'enableAddon'): Handler<Options & { now?: boolean }> =>
  (invocation) =>
    withBackend(invocation, async (backend) => {
      const { io, args, options } = invocation;
      const request = { ...requestOf(invocation), addon: args[1] ?? '', now: options.now };
      const preview = await backend[operation]({ ...request, dryRun: true });
      printWarnings(io, [preview]);
      if (options.dryRun) return print(invocation, preview, switchText);
      if (operation === 'disableAddon' && preview.warnings?.length)
        await confirm(invocation, `Disable ${request.addon} on ${request.cluster}?`, 'the addon stays enabled');
      await print(invocation, await backend[operation](request), switchText);
      await hintAtDriving(backend, io);
    });

export const clusterDisableHandler = switching('disableAddon');
export const clusterEnableHandler = switching('enableAddon');

interface EditOptions extends Options {
  readonly label?: Record<string, string>;
  readonly removeLabel?: string[];
  readonly maintenancePolicy?: string | false;
}

export const clusterEditHandler: Handler<EditOptions> = async (invocation) => {
  const { label = {}, removeLabel = [], maintenancePolicy: policy, reason } = invocation.options;
  const both = removeLabel.find((key) => Object.hasOwn(label, key));
  if (both) throw new InvalidInput(`the label ${both} cannot be both set and removed`);
  const labels = { ...label, ...Object.fromEntries(removeLabel.map((key) => [key, null])) };
  const request = { labels, maintenancePolicy: policy === false ? null : policy, reason };
  const report = await withBackend(invocation, (backend) => backend.editCluster(invocation.args[0] ?? '', request));
  printFindings(invocation.io, report.findings);
  await print(invocation, report, switchText);
};

export const clusterResumeHandler: Handler<Options> = async (invocation) => {
  const { io, options } = invocation;
  const request = requestOf(invocation);
  await withBackend(invocation, async (backend) => {
    const preview = await backend.previewResumption(request.cluster);
    if (options.output === 'table') io.stdout.write(resumptionText(preview, painterFor(io.stdout, io.env)));
    printFindings(io, preview.findings);
    if (options.dryRun) return print(invocation, preview, () => '');
    const hasEffect = preview.steps.length + preview.differences.length > 0;
    if (hasEffect) await confirm(invocation, `Resume ${request.cluster}?`, 'the cluster stays paused');
    const resumed = await backend.resumeCluster(request);
    await print(invocation, { ...preview, ...resumed }, switchText);
    if (hasEffect) await hintAtDriving(backend, io);
  });
};
