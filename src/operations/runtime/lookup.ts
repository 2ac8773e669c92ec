import { coreTypes } from '../../engine/cache/cache.ts';
import { InvalidInput, NotFound } from '../../model/reporting/errors.ts';
import { suggest } from '../../model/reporting/wording.ts';
import type { ResourceType, Stored } from '../../model/resources/resource.ts';
import type { Secret } from '../../model/resources/secret.ts';
import type { Runtime } from './runtime.ts';

/** Returns the type for a kind as people write it: `Cluster`, `clusters`, or the prefix of a change. */
export function typeNamed({ kinds }: Runtime, word: string): ResourceType | 'Secret' {
  const wanted = word.toLowerCase();
  if (wanted === 'secret' || wanted === 'secrets') return 'Secret';
  const types = [...coreTypes, ...kinds.map(({ type }) => type)];
  const type =
    types.find(({ kind, plural }) => kind.toLowerCase() === wanted || plural === wanted) ??
    kinds.find(({ prefix }) => prefix === wanted)?.type;
  if (type) return type;
  throw new InvalidInput(`unknown kind "${word}"; ${suggest(word, [...types.map(({ plural }) => plural), 'secrets'])}`);
}

export const notFound = (kind: string, name: string, known: readonly string[]): NotFound =>
  new NotFound(`there is no ${kind} "${name}"; ${suggest(name, known)}`);

/** Returns the stored resource, or throws NotFound with the nearest name. */
export async function requireStored<Spec, Status>(
  { store }: Runtime,
  type: ResourceType<Spec, Status>,
  name: string,
): Promise<Stored<Spec, Status>> {
  const found = await store.get(type, name);
  if (found) return found;
  const names = (await store.list(type)).map(({ metadata }) => metadata.name);
  throw notFound(type.kind, name, names);
}

export async function requireSecret({ store }: Pick<Runtime, 'store'>, { name }: { name: string }): Promise<Secret> {
  const secret = await store.secrets.get(name);
  if (!secret) throw new NotFound(`there is no Secret "${name}"`);
  return secret;
}
