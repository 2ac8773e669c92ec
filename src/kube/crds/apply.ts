import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject } from '../../model/kubernetes/objects.ts';
import { ApiError, type KubeClient } from '../client/client.ts';
import { type Definition, definitionPath } from './definition.ts';

const establishTimeoutMs = 30_000;

const isEstablished = ({ status }: Definition): boolean =>
  status?.conditions?.some(({ type, status }) => type === 'Established' && status === 'True') ?? false;

/** Applies CustomResourceDefinitions and waits until objects of their kinds can be created. */
export async function applyDefinitions(client: KubeClient, definitions: readonly KubeObject[], signal: AbortSignal) {
  const applied: Definition[] = [];
  for (const definition of definitions)
    applied.push(await client.apply(definitionPath(definition), definition, signal));
  await awaitEstablished(client, applied, signal);
}

/** Waits until objects of these CRDs' kinds can be created. Throws ApiError if the server refuses the names of one. */
export async function awaitEstablished(client: KubeClient, applied: readonly Definition[], signal: AbortSignal) {
  const deadline = performance.now() + establishTimeoutMs;
  for (let definition of applied) {
    while (!isEstablished(definition)) {
      if (performance.now() > deadline) throw failureOf(definition);
      await sleep(100, undefined, { signal });
      definition = await client.call('GET', definitionPath(definition), { signal });
    }
  }
}

/** A CRD that is not established either has names that clash with another CRD's, or the API server is slow. */
function failureOf({ metadata, status }: Definition): Error {
  const clash = status?.conditions?.find(({ type, status }) => type === 'NamesAccepted' && status === 'False');
  const message = `the CRD ${metadata.name} was not established`;
  return clash ? new ApiError(422, `${message}: ${clash.message}`) : new Error(`${message} in time`);
}
