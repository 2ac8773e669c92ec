import { type RenderedResources, withoutNulls } from '../operations/files/render.ts';
import { toYaml } from '../yaml/index.ts';
import type { Invocation } from './invocation.ts';
import { print, printFindings } from './output.ts';

/** Prints resources as YAML documents or as one List, and their findings to standard error. */
export async function printResources(invocation: Invocation, rendered: RenderedResources): Promise<void> {
  const items = rendered.items.map(withoutNulls);
  printFindings(invocation.io, rendered.findings);
  await print(invocation, { apiVersion: 'v1', kind: 'List', items }, () => items.map(toYaml).join('---\n'));
}
