import { changeKinds } from '../../../changes/index.ts';
import { render } from '../../../operations/files/render.ts';
import { type FileOptions, loadFilesToPrint } from '../../file-options.ts';
import type { Handler } from '../../invocation.ts';
import { printResources } from '../../print-resources.ts';

export const renderHandler: Handler<FileOptions & { secrets?: boolean; namespace: string }> = async (invocation) => {
  const { secrets, namespace } = invocation.options;
  const bundle = await loadFilesToPrint(invocation);
  await printResources(invocation, await render(changeKinds, { bundle, secrets, namespace }));
};
