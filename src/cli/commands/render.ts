import { changeKinds } from '../../changes/index.ts';
import { type RenderedResources, render as renderInputs, withoutNulls } from '../../operations/files/render.ts';
import { toYaml } from '../../yaml/index.ts';
import type { Handler, Invocation } from '../invocation.ts';
import { print, printFindings } from '../output.ts';
import { type FileOptions, loadFiles } from './file-options.ts';

export const render: Handler<FileOptions & { secrets?: boolean; namespace: string }> = async (invocation) => {
  const { secrets, namespace } = invocation.options;
  const bundle = await loadFiles(invocation);
  await printResources(invocation, await renderInputs(changeKinds, { bundle, secrets, namespace }));
};

export async function printResources(invocation: Invocation, rendered: RenderedResources): Promise<void> {
  const items = rendered.items.map(withoutNulls);
  printFindings(invocation.io, rendered.findings);
  await print(invocation, { apiVersion: 'v1', kind: 'List', items }, () => items.map(toYaml).join('---\n'));
}
