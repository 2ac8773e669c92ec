import { changeKinds } from '../../changes/index.ts';
import { render as renderInputs } from '../../operations/render.ts';
import { toYaml } from '../../system/yaml.ts';
import type { Handler } from '../invocation.ts';
import { print, printFindings } from '../output.ts';
import { applyRequestOf, type FileOptions } from './files.ts';

export const render: Handler<FileOptions & { secrets?: boolean; namespace: string }> = async (invocation) => {
  const { secrets, namespace } = invocation.options;
  const { inputs } = applyRequestOf(invocation);
  const { items, findings } = await renderInputs(changeKinds, { inputs, secretsFor: secrets ? namespace : undefined });
  printFindings(invocation.io, findings);
  await print(invocation, { apiVersion: 'v1', kind: 'List', items }, () => items.map(toYaml).join('---\n'));
};
