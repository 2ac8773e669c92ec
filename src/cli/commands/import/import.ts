import { changeKinds } from '../../../changes/index.ts';
import type { ImportContext, Importer } from '../../../importers/importer.ts';
import { type FileOptions, loadFilesToPrint, sourceFilesOf } from '../../file-options.ts';
import { failsOnBlocker, type Handler, ownOptions } from '../../invocation.ts';
import { printResources } from '../../print-resources.ts';
import { withReadingRuntime } from '../../runtime.ts';

export const importHandler =
  (importer: Importer): Handler<FileOptions> =>
  async (invocation) => {
    const context: ImportContext = {
      kinds: changeKinds,
      files: sourceFilesOf(invocation),
      loadFiles: () => loadFilesToPrint(invocation),
      withRuntime: (use) => withReadingRuntime(invocation, use),
    };
    const imported = await importer.run(context, ownOptions(invocation));
    await printResources(invocation, imported);
    return failsOnBlocker(imported.findings);
  };
