import pLimit from 'p-limit';
import { earlierRevisionsOf } from '../../controller/revisions/earlier.ts';
import { resolveRevision } from '../../controller/revisions/resolve.ts';
import { fingerprintOf } from '../../engine/kind/definition.ts';
import type { LoadedResource } from '../../load/bundle.ts';
import { InvalidInput, type Problem } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { type Change, type ChangeSpec, changeId } from '../../model/resources/change.ts';
import type { Resource } from '../../model/resources/resource.ts';
import { labelOfChange, rolloutType } from '../../model/resources/rollout.ts';
import { titleOf } from '../../model/validation/consistency.ts';
import { DryRunStore } from '../../store/dry-run.ts';
import { openDrivers } from '../runtime/drivers.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { ValidatedBundle } from './validate.ts';

export interface ResolvedChanges {
  /** The digest of each resolved revision, by the title of its change, such as `Addon/policy`. */
  readonly digests: ReadonlyMap<string, string>;
  /** The bundle's content, with all that resolving has fetched and made. */
  readonly content: ReadonlyMap<string, Buffer>;
  readonly findings: readonly Finding[];
}

/** What resolving one resource has given. It is empty for a resource that is no edited change. */
interface ChangeOutcome {
  readonly digest?: readonly [title: string, digest: string];
  readonly findings?: readonly Finding[];
  readonly problems?: readonly Problem[];
}

/**
 * Resolves each change whose content or clusters differ from what is stored, and runs its preflight. Nothing is stored.
 * Throws InvalidInput with the problems of all changes. By default it takes one change at a time, since a server's
 * memory limit leaves no room for more helm processes.
 */
export async function resolveEditedChanges(
  runtime: Runtime,
  { bundle, existing, set }: ValidatedBundle,
  { concurrency = 1 } = {},
): Promise<ResolvedChanges> {
  const { signal } = runtime;
  // The drivers must see the bundle's content and Secrets, which may not be stored before every change is accepted.
  const store = new DryRunStore(runtime.store, runtime.clock);
  for (const bytes of bundle.content.values()) await store.content.put(bytes);
  for (const secret of bundle.secrets) await store.secrets.put(secret);
  const { connections, driverFor } = openDrivers(runtime, store);
  const stored = new Map(existing.resources.map((each) => [titleOf(each), each as Change]));
  const resolve = async (each: LoadedResource): Promise<ChangeOutcome> => {
    const kind = runtime.kinds.find(({ type }) => type === each.type);
    const change = each.resource as Resource<ChangeSpec>;
    const before = stored.get(titleOf(change));
    if (!kind || (before && fingerprintOf(kind, before) === fingerprintOf(kind, change))) return {};
    const options = { kind, driver: await driverFor(kind), content: store.content, signal };
    const rollouts = before ? await runtime.store.list(rolloutType, labelOfChange(changeId(kind.prefix, change))) : [];
    const earlier = await earlierRevisionsOf(rollouts, store.content);
    return resolveRevision(change, set.members(), options, earlier).then(
      ({ digest, findings }) => ({ digest: [titleOf(change), digest], findings }),
      (error) => ({ problems: locateProblems(error, each) }),
    );
  };
  const outcomes = await mapConcurrently(bundle.resources, concurrency, resolve).finally(() => connections.close());
  const problems = outcomes.flatMap((each) => each.problems ?? []);
  if (problems.length > 0) throw new InvalidInput(problems);
  return {
    digests: new Map(outcomes.flatMap(({ digest }) => (digest ? [digest] : []))),
    content: store.addedContent,
    findings: outcomes.flatMap((each) => each.findings ?? []),
  };
}

/** After an error this begins nothing more, and throws only once the calls under way, and their helm, have ended. */
async function mapConcurrently<Item, Result>(
  items: readonly Item[],
  concurrency: number,
  map: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const errors: unknown[] = [];
  await pLimit(concurrency).map(items, async (item, index) => {
    try {
      if (errors.length === 0) results[index] = await map(item);
    } catch (error) {
      errors.push(error);
    }
  });
  if (errors.length > 0) throw errors[0];
  return results;
}

/** A driver's problems name only a field. This adds the file and the line. */
function locateProblems(error: unknown, { problemAt }: LoadedResource): Problem[] {
  if (!(error instanceof InvalidInput)) throw error;
  return error.problems.map(({ field = 'spec', message }) => {
    const path = (field.match(/[\w-]+/g) ?? []).map((key) => (/^\d+$/.test(key) ? Number(key) : key));
    return problemAt({ path, message });
  });
}
