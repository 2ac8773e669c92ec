import { changeKinds } from '../../changes/index.ts';
import { type Rendered, render as renderInputs, withoutNulls } from '../../operations/apply/render.ts';
import { toYaml } from '../../yaml/index.ts';
import type { Handler, Invocation } from '../invocation.ts';
import { print, printFindings } from '../output.ts';
import { type FileOptions, inputsOf } from './file-options.ts';

export const render: Handler<FileOptions & { secrets?: boolean; namespace: string }> = async (invocation) => {
  const { secrets, namespace } = invocation.options;
  const inputs = inputsOf(invocation);
  await printResources(invocation, await renderInputs(changeKinds, { inputs, secrets, namespace }));
};

export async function printResources(invocation: Invocation, rendered: Rendered): Promise<void> {
  const items = rendered.items.map(withoutNulls);
  printFindings(invocation.io, rendered.findings);
  await print(invocation, { apiVersion: 'v1', kind: 'List', items }, () => items.map(toYaml).join('---\n'));
}
