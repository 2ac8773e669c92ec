// Tries the writes of a revision on one cluster as dry runs, and turns what the API server says into findings.
import pLimit from 'p-limit';
import { hasStatus } from '../../../../kube/client/client.ts';
import type { KubeSession } from '../../../../kube/connections.ts';
import { isDefinitionKind } from '../../../../kube/crds/definition.ts';
import { isCustomGroup } from '../../../../model/kubernetes/objects.ts';
import { messageOf } from '../../../../model/reporting/errors.ts';
import { listNames } from '../../../../model/reporting/wording.ts';
import { withheld } from '../../../../model/resources/secret.ts';
import type { RenderedObject } from '../../../manifest.ts';
import { definedKindOf } from '../../../objects/diff/definitions.ts';
import { isChanged } from '../../../objects/diff/diff.ts';
import { liveSidesOf } from '../../../objects/diff/live.ts';
import type { ObjectPair } from '../../../objects/diff/pair.ts';
import { type DryRunOutcome, dryRunWrite, type PlannedWrite } from '../../../objects/dry-run.ts';
import { locateObject, readObject } from '../../../objects/read.ts';
import { objectNameOf } from '../../../objects/spec/manifest.ts';
import { objectTitleOf, qualifiedKind } from '../../../objects/spec/names.ts';
import type { ComparisonFinding } from '../request.ts';

/** How a pair's `after` would be written. */
export interface PairWrite extends Omit<PlannedWrite, 'object' | 'served' | 'live'> {
  /** The object is deleted and created anew, as a hook is. */
  readonly replaces?: boolean;
  /** Returns the action if the object turns out to exist, although the pair has no `before`. */
  actionOn?(live: RenderedObject): ObjectPair['action'];
}

export interface TriedPair {
  /** The pair as the cluster has shown it to be. */
  readonly pair: ObjectPair;
  readonly outcome?: DryRunOutcome | { readonly is: 'NotServed' };
}

/** Sends each pair for which `writeOf` has a write. */
export const tryWrites = (
  pairs: readonly ObjectPair[],
  writeOf: (pair: ObjectPair) => PairWrite | undefined,
  session: KubeSession,
): Promise<TriedPair[]> =>
  pLimit(8).map(pairs, (pair) => {
    const write = writeOf(pair);
    // Without the key of an encrypted file, a plan has only stand-ins for its values, which the server might refuse.
    if (!write || JSON.stringify(write.manifest).includes(withheld)) return { pair };
    return tryWrite(pair, write, session).catch((error): TriedPair => {
      if (!hasStatus(error, 403)) throw error;
      return { pair, outcome: { is: 'Unknown', message: messageOf(error) } };
    });
  });

async function tryWrite(planned: ObjectPair, write: PairWrite, session: KubeSession): Promise<TriedPair> {
  const located = await locateObject(objectNameOf(write.manifest), session);
  const { object, served } = located;
  if (served?.apiVersion !== object.apiVersion) return { pair: planned, outcome: { is: 'NotServed' } };
  const live = write.replaces ? undefined : ((await readObject(located, session)) as RenderedObject | undefined);
  const outcome = await dryRunWrite({ ...write, object, served, live }, session);
  const result = outcome.is === 'Accepted' ? outcome.result : undefined;
  const pair = { ...planned, name: object };
  if (!live) return { pair, outcome };
  if (pair.before) return { pair: { ...pair, dryRun: result && { live, result } }, outcome };
  const action = write.actionOn?.(live) ?? 'Update';
  return { pair: { ...pair, action, ...liveSidesOf(write.manifest, live, result) }, outcome };
}

/** The server may quote a whole pod template. */
const longestQuote = 600;

/** Says what the API server would refuse, and what it could not judge. `mask` hides the secrets in what it said. */
export function dryRunFindings(tried: readonly TriedPair[], mask: (text: string) => string): ComparisonFinding[] {
  const redefined = new Set(
    tried.flatMap(({ pair }) => (isDefinitionKind(pair.name) && isChanged(pair) ? definedKindOf(pair.after) : [])),
  );
  // The server would judge such an object by the CRD that it has today.
  const judged = tried.filter(({ pair }) => !redefined.has(qualifiedKind(pair.name)));
  const quote = (message: string): string =>
    mask(message).replace(new RegExp(`^(.{${longestQuote - 200}}).{10,}(.{200})$`, 's'), '$1 … $2');
  const findings = judged.flatMap(({ pair: { name }, outcome }): ComparisonFinding[] => {
    const [title, customKind] = [objectTitleOf(name), isCustomGroup(name.apiVersion) ? qualifiedKind(name) : undefined];
    switch (outcome?.is) {
      case 'Refused': {
        const message = `The API server would refuse ${title}: ${quote(outcome.message)}`;
        return [{ severity: 'Blocker', code: 'DryRunRefused', message, customKind }];
      }
      case 'RefusedElsewhere': {
        const message = `The API server may refuse ${title}. Its namespace does not exist yet, and in the namespace default the server says: ${quote(outcome.message)}`;
        return [{ severity: 'Warning', code: 'DryRunRefused', message, customKind }];
      }
      case 'NotServed': {
        const message = `The cluster does not serve ${name.apiVersion} ${name.kind}. Delivery fails unless something installs that API first.`;
        return [{ severity: 'Warning', code: 'KindNotServed', message, customKind }];
      }
      default:
        return [];
    }
  });
  const unknown = judged.flatMap(({ pair, outcome }) => (outcome?.is === 'Unknown' ? { ...pair, ...outcome } : []));
  const [first] = unknown;
  if (!first) return findings;
  const titles = unknown.map(({ name }) => objectTitleOf(name));
  const message = `The API server did not judge ${listNames(titles, titles.length, 3)} in a dry run: ${quote(first.message)}`;
  return [...findings, { severity: 'Warning', code: 'DryRunFailed', message }];
}
