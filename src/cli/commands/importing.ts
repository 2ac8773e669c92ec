import { changeKinds } from '../../changes/index.ts';
import { importGke } from '../../importers/gke/operation.ts';
import { render } from '../../operations/apply/render.ts';
import type { Handler } from '../invocation.ts';
import { type FileOptions, inputsOf } from './file-options.ts';
import { printResources } from './render.ts';

/** The loader converts whatever it is given, so this prints what `apply` would make of the same files. */
export const sveltos: Handler<FileOptions & { secrets?: boolean }> = async (invocation) => {
  const inputs = inputsOf(invocation);
  await printResources(invocation, await render(changeKinds, { inputs, secrets: invocation.options.secrets }));
};

export const gke: Handler<FileOptions & { name?: string }> = async (invocation) => {
  const inputs = inputsOf(invocation);
  await printResources(invocation, await importGke(inputs, invocation.options.name));
};
