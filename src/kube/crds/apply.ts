import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError, type KubeClient } from '../client.ts';
import type { KubeObject } from '../objects.ts';
import { type Definition, definitionPath } from './definition.ts';

const establishTimeoutMs = 30_000;

const isEstablished = ({ status }: Definition): boolean =>
  status?.conditions?.some(({ type, status }) => type === 'Established' && status === 'True') ?? false;

/** Applies CustomResourceDefinitions and waits until objects of their kinds can be created. */
export async function applyDefinitions(client: KubeClient, definitions: readonly KubeObject[], signal: AbortSignal) {
  const applied: Definition[] = [];
  for (const definition of definitions)
    applied.push(await client.apply(definitionPath(definition), definition, signal));
  const deadline = performance.now() + establishTimeoutMs;
  for (let definition of applied) {
    while (!isEstablished(definition)) {
      if (performance.now() > deadline)
        throw new ApiError(409, `the CRD ${definition.metadata.name} was not established`);
      await sleep(100, undefined, { signal });
      definition = await client.call('GET', definitionPath(definition), { signal });
    }
  }
}
