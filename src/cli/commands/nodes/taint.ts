import type { ClusterSource } from '../../../operations/nodes/source.ts';
import { fromDirectory } from '../../../sources/directory/directory.ts';
import { exitStatus, failsOnBlocker, type Handler, type Invocation, variadic } from '../../invocation.ts';
import { print } from '../../output.ts';
import { contextRuntimeOf, withRuntime } from '../../runtime.ts';
import { auditMarkdown, auditText, checkText, explanationText } from './taint-view.ts';

interface SourceOptions {
  readonly context?: string;
  readonly filename?: string[];
}

const sourceOf = ({ io, options: { context, filename } }: Invocation<SourceOptions>): ClusterSource => ({
  context,
  inputs: filename && fromDirectory({ paths: filename, stdin: io.stdin }),
});

export const taintCheckHandler: Handler<SourceOptions & { selector?: string; node?: string[] }> = async (
  invocation,
) => {
  const { checkTaint } = await import('../../../changes/taint/operations/check.ts');
  const { selector, node: names } = invocation.options;
  const request = { ...sourceOf(invocation), selector, names, taints: variadic(invocation) };
  const report = await checkTaint(contextRuntimeOf(invocation), request);
  await print(invocation, report, checkText);
  return failsOnBlocker(report.findings);
};

export const taintAuditHandler: Handler<SourceOptions> = async (invocation) => {
  const { auditTaints } = await import('../../../changes/taint/operations/audit.ts');
  const report = await withRuntime(invocation, { creates: false }, (runtime) =>
    auditTaints(runtime, sourceOf(invocation)),
  );
  await print(invocation, report, invocation.options.output === 'markdown' ? auditMarkdown : auditText);
  return report.findings.length > 0 ? exitStatus.failed : exitStatus.fine;
};

export const explainPodHandler: Handler<SourceOptions> = async (invocation) => {
  const { explain } = await import('../../../operations/nodes/explain.ts');
  const request = { ...sourceOf(invocation), pod: invocation.args[0] ?? '' };
  await print(invocation, await explain(contextRuntimeOf(invocation), request), explanationText);
};
