import { changeKinds } from '../../../changes/index.ts';
import type { ImportContext, Importer } from '../../../importers/importer.ts';
import { formatProblem } from '../../../model/reporting/errors.ts';
import { type FileOptions, sourceFilesOf } from '../../file-options.ts';
import { exitStatus, failsOnBlocker, type Handler, ownOptions } from '../../invocation.ts';
import { printResources } from '../../print-resources.ts';
import { withReadingRuntime } from '../../runtime.ts';

export const importHandler =
  (importer: Importer): Handler<FileOptions> =>
  async (invocation) => {
    const context: ImportContext = {
      kinds: changeKinds,
      env: invocation.io.env,
      signal: invocation.io.signal,
      files: sourceFilesOf(invocation),
      withRuntime: (use) => withReadingRuntime(invocation, use),
    };
    const imported = await importer.run(context, ownOptions(invocation));
    await printResources(invocation, imported);
    const { problems = [], findings } = imported;
    for (const problem of problems) invocation.io.stderr.write(`not converted: ${formatProblem(problem)}\n`);
    return problems.length > 0 ? exitStatus.failed : failsOnBlocker(findings);
  };
