import { checkCompatibility, effectiveRules, type RulesRequest } from '../../../changes/mesh/operations/check.ts';
import type { MeshCheckOptions } from '../../../changes/mesh/spec/rules/schema.ts';
import { fromDirectory } from '../../../sources/directory/directory.ts';
import { exitStatus, type Handler, type Invocation } from '../../invocation.ts';
import { print } from '../../output.ts';
import { contextRuntimeOf } from '../../runtime.ts';
import { meshCheckText, meshRulesText } from './check-view.ts';

interface RulesOptions extends Pick<MeshCheckOptions, 'compatibility'> {
  readonly rules?: string[];
}

interface CheckOptions extends RulesOptions, Omit<MeshCheckOptions, 'rules'> {
  readonly context?: string[];
  readonly filename?: string[];
  readonly recursive?: boolean;
}

const rulesRequestOf = ({ io, options }: Invocation<RulesOptions>): RulesRequest => ({
  compatibility: options.compatibility,
  ruleFiles: options.rules && fromDirectory({ paths: options.rules, stdin: io.stdin }),
});

export const meshCheckHandler: Handler<CheckOptions> = async (invocation) => {
  const { from, to, toVersion, restart, context: contexts, filename, recursive } = invocation.options;
  const inputs = filename && fromDirectory({ paths: filename, recursive, stdin: invocation.io.stdin });
  const request = { ...rulesRequestOf(invocation), from, to, toVersion, restart, contexts, inputs };
  const report = await checkCompatibility(contextRuntimeOf(invocation), request);
  await print(invocation, report, meshCheckText);
  return report.compatible ? exitStatus.fine : exitStatus.failed;
};

export const meshRulesHandler: Handler<RulesOptions> = async (invocation) =>
  print(invocation, await effectiveRules(rulesRequestOf(invocation)), meshRulesText);
